import numpy as np
import pytest
from numpy.testing import assert_allclose

from stellarnn._core.sim.render import render_spectra
from stellarnn.diva.simulate.tiles import OperatorBuilder


@pytest.mark.parametrize("compress", [False, True])
def test_operator_matches_dense_product(compress):
    rng = np.random.default_rng(0)
    used_samples = np.arange(3, 40)
    matrix = rng.random((19, len(used_samples)))
    band_weights = rng.random(len(used_samples))
    flux = rng.random((5, 45), np.float32)
    used_flux = flux[:, used_samples]
    expected = used_flux @ matrix.T / (used_flux @ band_weights)[:, None]

    builder = OperatorBuilder(column_count=45, used_samples=used_samples)
    sample_lines = builder.get_sample_lines(used_samples)
    lines = sample_lines
    if compress:
        [matrix], lines = builder.compress([matrix], sample_lines, tolerance=0)
    builder.add_reference(band_weights, sample_lines)
    builder.add_output(matrix, lines)
    operator = builder.build(log2_attenuation=np.zeros(45))

    ebv = np.zeros(len(flux), np.float32)
    brightness = np.ones(len(flux), np.float32)
    [actual] = render_spectra(operator, flux, ebv, brightness, 1)
    assert_allclose(actual, expected, rtol=1e-5)
