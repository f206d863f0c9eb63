"""Reading many small files against specutils, and one large file against Astropy."""

import numpy as np
from astropy.io import fits
from astropy.table import Table
from numpy.testing import assert_array_equal
from specutils import Spectrum

import stellarnn as snn

SMALL_FILE_COUNT = 10_000
SMALL_FILE_CARDS = {
    "CTYPE1": "WAVE",
    "CUNIT1": "Angstrom",
    "CRVAL1": 3800.0,
    "CRPIX1": 1,
    "CDELT1": 2.0,
    "BUNIT": "erg / (s cm2 Angstrom)",
}
DESI_STAR_COUNT = 500
# The first wavelength of each arm in Å, and its sample count.
DESI_ARMS = {"B": (3600, 2751), "R": (5760, 2326), "Z": (7520, 2881)}
DESI_UNIT = "10**-17 erg/(s cm2 Angstrom)"


def test_directory_of_small_files(compare_speed, tmp_path):
    rng = np.random.default_rng(0)
    for index in range(SMALL_FILE_COUNT):
        header = fits.Header(SMALL_FILE_CARDS | {"OBJECT": f"star {index}"})
        fits.writeto(tmp_path / f"{index:05}.fits", rng.random(2000, np.float32), header)
    flux_by_reader = {}

    def run_stellarnn():
        flux_by_reader["stellarnn"] = snn.read(tmp_path).flux.value

    def run_specutils():
        spectra = (Spectrum.read(path, format="wcs1d-fits") for path in sorted(tmp_path.iterdir()))
        flux_by_reader["specutils"] = np.array([spectrum.flux.value for spectrum in spectra])

    workload = f"Reading {SMALL_FILE_COUNT:,} small FITS files"
    compare_speed(workload, run_stellarnn, {"specutils": run_specutils}, rounds=1)
    assert_array_equal(flux_by_reader["stellarnn"], flux_by_reader["specutils"])


def write_desi_coadd(path):
    rng = np.random.default_rng(0)
    fibermap = Table({"TARGETID": np.arange(DESI_STAR_COUNT)})
    for index in range(60):
        fibermap[f"C{index}"] = rng.random(DESI_STAR_COUNT)
    hdus = [fits.PrimaryHDU(), fits.BinTableHDU(fibermap, name="FIBERMAP")]
    for arm, (first_wavelength, sample_count) in DESI_ARMS.items():
        shape = (DESI_STAR_COUNT, sample_count)
        images = {
            "WAVELENGTH": (first_wavelength + 0.8 * np.arange(sample_count), "Angstrom"),
            "FLUX": (rng.random(shape, np.float32), DESI_UNIT),
            "IVAR": (1 + rng.random(shape, np.float32), ""),
            "MASK": ((rng.random(shape) < 0.001).astype(np.uint32), ""),
            "RESOLUTION": (np.ones((DESI_STAR_COUNT, 11, sample_count), np.float32), ""),
        }
        for role, (values, unit) in images.items():
            hdus.append(fits.ImageHDU(values, fits.Header({"BUNIT": unit}), f"{arm}_{role}"))
    fits.HDUList(hdus).writeto(path)


def test_desi_coadd(compare_speed, tmp_path):
    path = tmp_path / "coadd.fits"
    write_desi_coadd(path)

    def run_astropy():
        with fits.open(path) as hdus:
            return {
                hdu.name: np.array(hdu.data) for hdu in hdus[1:] if "RESOLUTION" not in hdu.name
            }

    workload = f"Reading a DESI coadd of {DESI_STAR_COUNT} stars"
    compare_speed(workload, lambda: snn.read(path), {"Astropy, bare arrays": run_astropy})
    blue_only = np.s_[:, :2000]
    assert_array_equal(snn.read(path).flux.value[blue_only], run_astropy()["B_FLUX"][blue_only])
