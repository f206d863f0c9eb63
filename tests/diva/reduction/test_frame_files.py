import numpy as np
import pytest
from astropy.io import fits
from astropy.nddata import CCDData
from numpy.testing import assert_array_equal

from stellarnn import diva


@pytest.fixture
def transposed_cube_path(tmp_path, expose_copies):
    """A FITS file of two images, with the rows before the columns, and NFRAMES = 3."""
    path = tmp_path / "a.fits"
    fits.writeto(path, expose_copies(2).mT, fits.Header({"NFRAMES": 3}))
    return path


def test_extract_transposed_file_matches_array(transposed_cube_path, expose_copies):
    expected = diva.extract(expose_copies(2), frames=3).variance
    assert_array_equal(diva.extract(transposed_cube_path).variance, expected)


def test_extract_frames_contradicting_header_raises(transposed_cube_path):
    with pytest.raises(ValueError, match="NFRAMES is 3, but frames is 1"):
        diva.extract(transposed_cube_path, frames=1)


def test_extract_file_in_adu_raises(transposed_cube_path):
    fits.setval(transposed_cube_path, "BUNIT", value="ADU")
    with pytest.raises(ValueError, match=r"a\.fits: frames must be in electrons"):
        diva.extract(transposed_cube_path)


def test_extract_applies_mask_and_skips_error_extensions(tmp_path, library):
    [image] = diva.expose(library[5000], v_mag=12)
    mask = np.zeros(image.shape, np.uint8)
    mask[50, 57] = 1
    hdus = [
        fits.PrimaryHDU(image),
        fits.ImageHDU(np.sqrt(image.clip(0)), name="ERROR"),
        fits.ImageHDU(image, name="IVAR"),
        fits.ImageHDU(mask, name="MASK"),
    ]
    fits.HDUList(hdus).writeto(tmp_path / "a.fits")

    expected = diva.extract(np.ma.masked_array(image, mask)).dispi
    assert_array_equal(diva.extract(tmp_path / "a.fits").dispi, expected)
    assert_array_equal(diva.extract(CCDData(image, unit="electron", mask=mask)).dispi, expected)
