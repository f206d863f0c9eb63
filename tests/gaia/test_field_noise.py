import numpy as np

from stellarnn.gaia.field_noise import FieldNoise


def test_make_faint_copies_errors_match_added_noise(data_directory, xp_spectra):
    copies = FieldNoise(data_directory / "gaia", is_test=True).make_faint_copies(
        xp_spectra, g_mag=17.5
    )
    assert (copies.error > xp_spectra.error).all()
    assert 0.7 < np.std((copies.flux - xp_spectra.flux) / copies.error) < 1.1
