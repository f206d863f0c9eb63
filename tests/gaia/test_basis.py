from numpy.testing import assert_allclose

from stellarnn.gaia.basis import project_onto_basis


def test_project_onto_basis_real_spectra_unchanged(xp_spectra):
    flux = xp_spectra.flux.value / xp_spectra.flux.value.mean(axis=1, keepdims=True)
    assert_allclose(project_onto_basis(flux), flux, atol=0.02)
