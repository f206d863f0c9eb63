"""Tests of the masks, units and names of each archive's tables."""

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from format_helpers import IS_BAD, POWER_LAW_FLUX, make_power_law_table, write_fits
from numpy.testing import assert_allclose, assert_array_equal
from support import ANGSTROM, BAD_INDICES, assert_power_law

import stellarnn as snn
from stellarnn.tables.writer import write_table

FLAM = u.Unit("erg / (s cm2 Angstrom)")


@pytest.mark.parametrize(
    "name", ["hst-stis_x1d.fits", "hst-cos_x1d.fits", "jwst_x1d.fits", "pypeit-coadd.fits"]
)
def test_read_archive_file(faults_directory, name):
    assert_power_law(snn.read(faults_directory / name), masked=BAD_INDICES)


def test_read_euclid_file(faults_directory):
    assert_power_law(snn.read(faults_directory / "euclid-sir.fits"), 2, masked=BAD_INDICES)


@pytest.mark.parametrize(
    ("cards", "mask_column", "bad_value", "good_value"),
    [
        ({"TELESCOP": "HST", "SDQFLAGS": 31743}, "DQ", 16, 1024),
        ({"TELESCOP": "HST"}, "DQ_WGT", 0, 1),
        ({"TELESCOP": "JWST"}, "DQ", 3, 4),
        ({"TELESCOP": "SDSS 2.5-M"}, "and_mask", 1 << 24, 1 << 22),
        ({"DMODCLS": "OneSpec"}, "mask", 0, 1),
        ({}, "QUAL", 2, 0),
        ({}, "mask", 1, 0),
    ],
)
def test_read_applies_mask_convention(tmp_path, cards, mask_column, bad_value, good_value):
    table = make_power_law_table(**{mask_column: np.where(IS_BAD, bad_value, good_value)})
    path = write_fits(tmp_path, fits.BinTableHDU(table), **cards)
    assert_power_law(snn.read(path), masked=BAD_INDICES)


def test_read_hst_text_sdqflags_raises(tmp_path):
    hdu = fits.BinTableHDU(make_power_law_table())
    with pytest.raises(ValueError, match="SDQFLAGS must be a number, not 'all'"):
        snn.read(write_fits(tmp_path, hdu, TELESCOP="HST", SDQFLAGS="all"))


def test_read_pypeit_spec1d_prefers_optimal_calibrated_flux(tmp_path):
    columns = {"BOX_WAVE": ANGSTROM, "BOX_FLAM": 0 * ANGSTROM, "OPT_COUNTS": 0 * ANGSTROM}
    columns |= {"OPT_WAVE": ANGSTROM, "OPT_FLAM": POWER_LAW_FLUX * 1e17}
    path = write_fits(tmp_path, fits.BinTableHDU(Table(columns)), DMODCLS="SpecObj")
    assert_power_law(snn.read(path), error=None)


def test_read_real_sdss_and_lamost(data_directory):
    for path in (data_directory / "optical/native").iterdir():
        star = snn.read(path)
        assert len(star) == 1
        assert 360 < star.grid.nm[0] < 385
        assert 880 < star.grid.nm[-1] < 925
        assert star.mask.mean() < 0.1
        assert 2 < np.median((star.flux / star.error)[~star.mask]) < 500


def test_read_calspec_keeps_model_samples(data_directory):
    path = data_directory / "calspec/alpha_lyr_stis_011.fits.gz"
    vega = snn.read(path)
    table = fits.getdata(path)
    assert not vega.mask.any()
    expected_error = np.where(table["STATERROR"] > 0, table["STATERROR"], table["SYSERROR"])
    assert_allclose(vega.error.value[0], expected_error)


def make_euclid_table(flux_unit, mask=0):
    columns = {"WAVELENGTH": ANGSTROM / 10 * u.nm, "SIGNAL": 2.0, "MASK": mask, "QUALITY": 1.0}
    columns |= {"VAR": 0.01, "NDITH": 4}
    table = Table({name: values * np.ones(len(ANGSTROM), int) for name, values in columns.items()})
    table["SIGNAL"].unit = flux_unit
    table["VAR"].unit = flux_unit**2
    return table


@pytest.mark.parametrize("flux_unit", [FLAM, u.Unit(1e-16 * FLAM)])
def test_read_euclid_scale_applies_once(tmp_path, flux_unit):
    hdu = fits.table_to_hdu(make_euclid_table(flux_unit))
    hdu.header["FSCALE"] = 1e-16
    star = snn.read(write_fits(tmp_path, hdu))
    assert_allclose(star.flux.to_value(FLAM), 2e-16)
    assert_allclose(star.error.to_value(FLAM), 1e-17)


@pytest.mark.parametrize("suffix", ["fits", "vot", "ecsv"])
def test_read_euclid_mask_rejects_odd_and_large_values(tmp_path, suffix):
    mask = np.resize([0, 1, 2, 3, 62, 64, 66, 128], len(ANGSTROM))
    path = tmp_path / f"star.{suffix}"
    write_table(make_euclid_table(u.Jy, mask), path)
    assert_array_equal(snn.read(path).mask[0], (mask % 2 == 1) | (mask >= 64))


@pytest.mark.parametrize(
    ("name", "masked_count"), [("euclid-mask-64.fits", 30), ("euclid-irsa.vot", 30)]
)
def test_read_euclid_q1_file_masks_bad_samples(faults_directory, name, masked_count):
    assert snn.read(faults_directory / "open" / name).mask.sum() == masked_count


def test_read_euclid_dr1_file_has_stated_flux(faults_directory):
    star = snn.read(faults_directory / "open/euclid-dr1.fits")
    assert_allclose(star.flux.to_value(FLAM), 2e-16, rtol=1e-6)
    assert_allclose(star.error.to_value(FLAM), 1e-17, rtol=1e-6)


def test_read_jwst_slitless_table_omits_absent_sources(faults_directory):
    stars = snn.read(faults_directory / "open/jwst-wfss_x1d.fits")
    assert list(stars.meta["source_id"]) == [1, 3]
    assert_allclose(stars.flux.to_value(u.Jy), np.ones((2, 50)))
    assert_allclose(stars.error.to_value(u.Jy), 0.1)


def test_iter_read_jwst_slitless_table_drops_padding(tmp_path):
    wavelength = np.array([[np.nan] * 4, [1, 2, 3, np.nan], [1, 2, 3, 4]])
    columns = {"SOURCE_ID": [1, 2, 3], "WAVELENGTH": wavelength * u.um, "FLUX": wavelength * u.Jy}
    path = write_fits(tmp_path, fits.table_to_hdu(Table(columns)), TELESCOP="JWST")
    assert [stars.flux.shape for stars in snn.iter_read(path)] == [(1, 3), (1, 4)]


@pytest.mark.parametrize("methods", [("OPT", "BOX"), ("BOX", "OPT")])
def test_read_pypeit_object_without_optimal_columns_uses_boxcar(tmp_path, methods):
    hdus = []
    for level, method in enumerate(methods, 1):
        table = Table({f"{method}_WAVE": ANGSTROM, f"{method}_FLAM": level + 0 * ANGSTROM})
        name = f"SPAT000{level}-SLIT0001-DET01"
        header = fits.Header({"DMODCLS": "SpecObj", "NAME": name})
        hdus.append(fits.BinTableHDU(table, header, name=name))
    stars = snn.read(write_fits(tmp_path, *hdus))
    assert_array_equal(stars.flux.value[:, 0], [1, 2])


def test_read_spiff_file_uses_microjansky_columns(data_directory):
    star = snn.read(data_directory / "nir/native/simp_j0136_binned.csv")
    assert star.flux.shape == (1, 102)
    assert star.meta["name"][0] == "simp_j0136_binned"
    assert_allclose(star.grid.nm[0], 744)
    assert_allclose(star.flux[0, 0].to_value(u.uJy), 102.801286)
    assert_allclose(star.error[0, 0].to_value(u.uJy), 31.430617)
