"""Tests of `Spectra.plot`."""

import astropy.units as u
import numpy as np
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import stellarnn as snn


def plot_flat_spectra(names):
    flux = np.ones((len(names), 3)) * u.Jy
    spectra = snn.Spectra([600, 400, 500] * u.nm, flux, 0.1 * u.Jy, meta={"name": names})
    return spectra.plot(Figure().subplots())


def test_plot_few_spectra_shows_legend_and_errors():
    ax = plot_flat_spectra(["_a", "$b"])
    assert ax.lines[0].get_xdata().tolist() == [400, 500, 600]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [" _a", r" \$b"]
    assert len(ax.collections) == 2


def test_plot_many_spectra_shows_first_hundred():
    ax = plot_flat_spectra([f"star {number}" for number in range(101)])
    assert len(ax.lines) == 100
    assert ax.get_title() == "The first 100 of 101 spectra"
    assert ax.get_legend() is None


def test_plot_draws_one_line_per_star(xp_spectra):
    axes = xp_spectra[:3].plot(Figure().subplots())
    assert len(axes.lines) == 3
    assert axes.get_xlabel() == "Wavelength (nm)"
    assert_allclose(axes.lines[2].get_ydata(), xp_spectra.flux.value[2])
