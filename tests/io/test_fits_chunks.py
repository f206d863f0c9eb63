"""A FITS file gives the same spectra in chunks as it does whole."""

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from file_helpers import LINEAR_WCS, NM
from numpy.testing import assert_array_equal

import stellarnn as snn
from stellarnn.tables import chunks

NAMES = [f"S{index}" for index in range(70)]
FLUX = np.arange(1.0, len(NAMES) * len(NM) + 1).reshape(len(NAMES), len(NM))


def make_scaled_image():
    image = fits.PrimaryHDU(FLUX.copy(), fits.Header(LINEAR_WCS))
    image.scale("int16", bscale=0.5, bzero=3)
    return [image, fits.BinTableHDU(Table({"name": NAMES}))]


def make_array_table():
    table = Table({"name": NAMES, "flux": FLUX * u.Jy})
    wavelength = fits.ImageHDU(NM, fits.Header({"BUNIT": "nm"}), "WAVELENGTH")
    return [fits.PrimaryHDU(), fits.table_to_hdu(table), wavelength]


def make_sample_table():
    columns = {
        "name": np.repeat(NAMES, len(NM)),
        "wavelength": np.tile(NM, len(NAMES)) * u.nm,
        "flux": FLUX.ravel() * u.Jy,
    }
    return [fits.PrimaryHDU(), fits.table_to_hdu(Table(columns))]


def make_extension_per_star():
    extensions = [
        fits.ImageHDU(flux, fits.Header(LINEAR_WCS | {"OBJECT": name}))
        for name, flux in zip(NAMES, FLUX, strict=True)
    ]
    return [fits.PrimaryHDU(), *extensions]


@pytest.mark.parametrize("name", ["a.fits", "a.fits.gz"])
@pytest.mark.parametrize(
    "make_hdus", [make_scaled_image, make_array_table, make_sample_table, make_extension_per_star]
)
def test_iter_read_split_file_yields_each_star_once(tmp_path, monkeypatch, make_hdus, name):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 4096)
    fits.HDUList(make_hdus()).writeto(tmp_path / name)
    batches = list(snn.iter_read(tmp_path / name))
    assert len(batches) > 1
    assert [star for batch in batches for star in batch.meta["name"]] == NAMES
    assert_array_equal(np.vstack([batch.flux.value for batch in batches]), FLUX)
