import numpy as np
from numpy.testing import assert_allclose

from stellarnn.iras.plots import compute_typical_spectra, plot_gallery


def test_compute_typical_spectra_returns_normalized_row_per_class():
    flux = compute_typical_spectra()
    assert flux.shape == (17, 93)
    assert_allclose(flux.mean(axis=1), 1, atol=0.15)


def test_plot_gallery_draws_panel_per_spectrum():
    flux = np.ones((5, 93))
    figure = plot_gallery(flux, ["x" * 100] * 5, reference_flux=2 * flux)
    assert len(figure.axes) == 5
    assert len(figure.axes[0].lines) == 4  # both bands of the spectrum and of the reference
    assert figure.axes[0].get_title() == "x" * 42
