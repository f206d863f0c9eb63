"""Tests of DESI's coadd files."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from format_helpers import IS_BAD, POWER_LAW_FLUX, make_image, write_fits
from numpy.testing import assert_allclose, assert_array_equal
from support import ANGSTROM, BAD_INDICES, assert_power_law

import stellarnn as snn
from stellarnn.tables import chunks

STAR_COUNT = 30
FIRST_TARGET_ID = 10**17
ARM_SAMPLES = {"B": slice(40), "R": slice(36, 70), "Z": slice(66, None)}
BAD_ONLY_IN_B = 38  # a sample in the overlap of B and R


def make_desi_hdus():
    flux = np.outer(1 + np.arange(STAR_COUNT), POWER_LAW_FLUX * 1e17)
    fibermap = Table({"TARGETID": FIRST_TARGET_ID + np.arange(STAR_COUNT)})
    hdus = [fits.BinTableHDU(fibermap, name="FIBERMAP")]
    for arm, samples in ARM_SAMPLES.items():
        is_bad = np.tile(IS_BAD, (STAR_COUNT, 1))
        is_bad[:, BAD_ONLY_IN_B] = arm == "B"
        images = {
            "WAVELENGTH": ANGSTROM,
            "FLUX": np.where(is_bad, 1e6, flux),
            "IVAR": (50 / flux) ** 2,
            "MASK": is_bad.astype("u4"),
            "RESOLUTION": np.ones((STAR_COUNT, 11, len(ANGSTROM))),
        }
        hdus += [make_image(data[..., samples], f"{arm}_{role}") for role, data in images.items()]
    return hdus


def test_read_desi_file(faults_directory):
    path = faults_directory / "desi-coadd.fits"
    stars = snn.read(path)
    assert_power_law(stars, 3, masked=BAD_INDICES)
    assert_array_equal(stars.meta["targetid"], fits.getdata(path, "FIBERMAP")["TARGETID"])


def test_read_desi_merges_arms(tmp_path):
    stars = snn.read(write_fits(tmp_path, *make_desi_hdus()))
    assert_power_law(stars, STAR_COUNT, masked=BAD_INDICES)
    relative_error = (stars.error / stars.flux)[0]
    assert_allclose(relative_error[BAD_ONLY_IN_B - 1], 0.02 / np.sqrt(2))
    assert_allclose(relative_error[BAD_ONLY_IN_B], 0.02)


def test_iter_read_desi_chunks_match_whole_file(tmp_path, monkeypatch):
    path = write_fits(tmp_path, *make_desi_hdus())
    expected = snn.read(path)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1 << 14)
    batches = list(snn.iter_read(path))
    assert len(batches) > 2
    assert_allclose(np.vstack([batch.flux for batch in batches]), expected.flux)
    assert batches[-1].meta["targetid"][-1] == FIRST_TARGET_ID + STAR_COUNT - 1


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("B_IVAR", None, "B_IVAR must be an image"),
        ("B_IVAR", np.ones((STAR_COUNT, 3)), "must both have the shape"),
        ("FIBERMAP", np.ones(3), "FIBERMAP must be a table"),
    ],
)
def test_read_desi_malformed_extension_raises(tmp_path, name, data, message):
    hdus = [make_image(data, name) if hdu.name == name else hdu for hdu in make_desi_hdus()]
    with pytest.raises(ValueError, match=message):
        snn.read(write_fits(tmp_path, *hdus))
