import pytest
from file_helpers import write_text
from numpy.testing import assert_allclose

import stellarnn as snn


def read_three_columns(tmp_path, flux, uncertainty, **options):
    text = "".join(f"{wavelength} {flux} {uncertainty}\n" for wavelength in (4000, 5000, 6000))
    path = write_text(tmp_path, text, "a.ascii")
    return snn.read(path, wavelength_unit="Angstrom", flux_unit="FLAM", **options)


@pytest.mark.parametrize(
    ("flux", "uncertainty", "expected_error"),
    [
        (2e-15, 1e-16, 1e-16),
        (2e-15, 1e-32, 1e-16),
        (2e-15, 1e32, 1e-16),
        (2, 1e-6, 1e-6),
        (2, 1e-12, 1e-12),
    ],
)
def test_assign_default_names_magnitude_selects_role(tmp_path, flux, uncertainty, expected_error):
    star = read_three_columns(tmp_path, flux, uncertainty)
    assert_allclose(star.error.value, expected_error, rtol=1e-6)


@pytest.mark.parametrize("name", ["col3", "error"])
def test_assign_default_names_user_role_has_precedence(tmp_path, name):
    star = read_three_columns(tmp_path, 5, 4, columns={"variance": name})
    assert_allclose(star.error.value, 2)
