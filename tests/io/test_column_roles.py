import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from file_helpers import LINEAR_WCS
from numpy.testing import assert_allclose

import stellarnn as snn
from stellarnn.io.column_roles import parse_extension_name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("B_IVAR", ("ivar", "b")),
        ("FLUX_ERR_2", ("error", "2")),
        ("SKY_IVAR", ("other", "")),
        ("VEGA", ("flux", "vega")),
    ],
)
def test_parse_extension_name(name, expected):
    assert parse_extension_name(name) == expected


def make_image(level, name, version=None, **cards):
    """Return an image extension of 30 samples that all equal `level`."""
    header = fits.Header(LINEAR_WCS | cards)
    return fits.ImageHDU(np.full(30, level, float), header, name, ver=version)


@pytest.mark.parametrize(
    "images",
    [
        [
            make_image(1, "VEGA"),
            make_image(0.01, "STAT"),
            make_image(2, "DENEB"),
            make_image(0.2, "ERRS"),
        ],
        [
            make_image(1, "SCI", 1),
            make_image(2, "SCI", 2),
            make_image(0.1, "ERR", 1),
            make_image(0.2, "ERR", 2),
        ],
        [
            make_image(1, "A", OBJECT="A"),
            make_image(0.1, "ERR"),
            make_image(2, "B", OBJECT="B"),
            make_image(0.2, "ERR"),
        ],
        [
            make_image(1, "FLUX1"),
            make_image(1e4, "VAR1", BUNIT="mJy2"),
            make_image(7, "SKY"),
            make_image(2, "FLUX2"),
            make_image(25, "IVAR2"),
        ],
    ],
)
def test_read_image_extensions_pairs_flux_with_errors(tmp_path, images):
    fits.HDUList([fits.PrimaryHDU(), *images]).writeto(tmp_path / "a.fits")
    spectra = snn.read(tmp_path / "a.fits")
    assert_allclose(spectra.flux[:, 0], [1, 2] * u.Jy)
    assert_allclose(spectra.error[:, 0], [0.1, 0.2] * u.Jy)
