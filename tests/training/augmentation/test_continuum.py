import numpy as np
from numpy.testing import assert_allclose

from stellarnn.model.continuum_basis import build_legendre_basis
from stellarnn.model.inputs import InputArrays
from stellarnn.training.augmentation import flatten_continuum


def test_flatten_continuum_power_law_becomes_constant():
    wavelength_nm = np.linspace(400, 800, 100)
    rows = InputArrays(np.tile(wavelength_nm**-2, (5, 1)))
    basis = build_legendre_basis(wavelength_nm)
    assert_allclose(flatten_continuum(basis, rows, np.random.default_rng(0)).values, 1, atol=0.02)
