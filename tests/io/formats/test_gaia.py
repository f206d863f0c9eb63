"""Tests of Gaia's sampled XP spectra, from the archive and from GaiaXPy."""

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from format_helpers import GAIAXPY_WARNINGS, LONG_SOURCE_IDS
from numpy.testing import assert_allclose, assert_array_equal
from support import import_optional, write_coefficients

import stellarnn as snn

SOURCE_IDS = [1296023600093494016, 3219643068609305472, 1456763988095382528]
STAR_COUNT_BY_FILE = {
    "gaia-three-tables.xml": 3,
    "gaia-individual.fits": 1,
    "gaia-individual.xml": 1,
    "gaia-individual.ecsv": 1,
    "gaia-individual.csv": 1,
    "gaia-datalink.zip": 2,
    "gaia-bulk": 3,
    "gaiaxpy-correlation.csv.gz": 1,
    "gaiaxpy-correlation.ecsv.gz": 1,
    "gaiaxpy-folder": 1,
    "gaiaxpy-np-float64.csv": 1,
}
SUFFIXES = ["csv", "ecsv", "fits", "xml", "parquet"]


@pytest.fixture(scope="module")
def reference_stars(data_directory):
    """Real XP spectra. The sample files hold the first three."""
    return snn.read(data_directory / "gaia/xp-apogee.fits.gz")


@pytest.mark.parametrize(("name", "star_count"), STAR_COUNT_BY_FILE.items())
def test_read_and_predict_gaia_file(faults_directory, reference_stars, run_cli, name, star_count):
    stars = snn.read(faults_directory / name)
    assert stars.meta["source_id"].tolist() == SOURCE_IDS[:star_count]
    assert u.allclose(stars.flux, reference_stars.flux[:star_count], rtol=1e-4)
    assert u.allclose(stars.error, reference_stars.error[:star_count], rtol=1e-4)

    status, stdout, _ = run_cli("predict", "gaia-xp", faults_directory / name)
    assert status == 0
    printed_ids = [source_id for source_id in SOURCE_IDS if str(source_id) in stdout]
    assert printed_ids == SOURCE_IDS[:star_count]


def test_read_real_downloads_agree_across_file_types(data_directory):
    first, *others = [snn.read(path) for path in data_directory.glob("gaia/XP_*")]
    assert len(others) == 3
    for other in others:
        assert_allclose(other.flux, first.flux, rtol=1e-6)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_read_star_rows_uses_archive_wavelengths(tmp_path, xp_spectra, suffix):
    path = tmp_path / f"xp.{suffix}"
    table = Table({"source_id": LONG_SOURCE_IDS[:2]})
    for name, values in (("flux", xp_spectra.flux[:2]), ("flux_error", xp_spectra.error[:2])):
        if suffix == "csv":
            table[name] = [str(tuple(row)) for row in values.value.tolist()]
        else:
            table[name] = values
    table.write(path, format="votable" if suffix == "xml" else None)
    stars = snn.read(path)
    assert_array_equal(stars.wavelength, xp_spectra.wavelength)
    assert_array_equal(stars.error, xp_spectra.error[:2])
    assert list(stars.meta["source_id"]) == list(LONG_SOURCE_IDS[:2])


@pytest.mark.filterwarnings(*GAIAXPY_WARNINGS)
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_read_gaiaxpy_output_uses_stored_sampling(tmp_path, suffix):
    gaiaxpy = import_optional("gaiaxpy")
    input_path = tmp_path / "in.csv"
    write_coefficients(input_path)
    options = {"output_path": tmp_path, "output_format": suffix}

    expected, _ = gaiaxpy.calibrate(input_path, output_file="a", **options)
    actual = snn.read(tmp_path / f"a.{suffix}")
    assert_allclose(actual.flux.value[0], expected["flux"][0], rtol=1e-5)

    custom_nm = np.arange(400.0, 743)  # as many samples as the archive's grid has
    gaiaxpy.calibrate(input_path, custom_nm, output_file="b", **options)
    assert_allclose(snn.read(tmp_path / f"b.{suffix}").grid.nm, custom_nm)


@pytest.mark.parametrize("zeroed_nm", [[336], [432, 434]])
def test_predict_treats_zero_filled_samples_as_missing(reference_stars, zeroed_nm):
    stars = reference_stars[:1000]
    model = snn.load("gaia-xp")
    is_good = ~np.isin(stars.grid.nm.round(), zeroed_nm)
    zeroed = snn.Spectra(stars.wavelength, stars.flux * is_good, stars.error * is_good)
    expected, errors, _ = model.predict_arrays(stars)
    actual, _, flags = model.predict_arrays(zeroed)
    assert (flags & snn.Flag.INCOMPLETE).all()
    is_outlier = (abs(actual - expected) > 3 * errors).any(axis=1)
    assert is_outlier.mean() < 0.01


def test_read_rvs_spectra_raises_with_product_name(faults_directory):
    with pytest.raises(ValueError, match="2401 samples, so they are Gaia's RVS spectra"):
        snn.read(faults_directory / "open/gaia-2401-samples.csv")
