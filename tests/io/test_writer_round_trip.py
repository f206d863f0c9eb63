"""Tests that `read` returns what `Spectra.write` wrote, in every file type."""

import astropy.units as u
import numpy as np
import pytest
from astropy.table import MaskedColumn
from format_helpers import LONG_SOURCE_IDS, RAMP_ANGSTROM, RAMP_FLUX
from numpy.testing import assert_array_equal
from support import FLAM, assert_power_law, assert_same_table

import stellarnn as snn

SUFFIXES = ["fits", "fits.gz", "ecsv", "csv", "csv.gz", "tsv", "txt", "parquet", "vot", "tbl"]
# Names that resemble formulas, numbers, quoted text or missing values.
NAMES = ["=1+1", "00042+4248", "00042", 'α Lyr, "A"', "'x", "@me", "-", "NA"]


def make_annotated_spectra(unit):
    """Return spectra in `unit` with unsorted wavelengths, masked samples and varied `meta`."""
    rng = np.random.default_rng(0)
    flux = (rng.normal(size=(len(NAMES), 5)) * 1e-17).astype(np.float32)
    flux[1, 2] = np.nan
    meta = {
        "name": NAMES,
        "source_id": LONG_SOURCE_IDS,
        "Teff": rng.random(len(NAMES)) * u.K,
        "ok": LONG_SOURCE_IDS % 2 == 0,
        "logg": MaskedColumn(rng.random(len(NAMES)), mask=LONG_SOURCE_IDS % 3 == 0),
    }
    wavelength = [0.7, 0.4, 0.5, 0.5, 1 / 3] * u.um
    return snn.Spectra(wavelength, flux << unit, np.abs(flux) << unit, mask=flux > 1e-17, meta=meta)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("unit", ["erg / (s cm2 AA)", "1e-17 erg / (s cm2 AA)", "ph / (s m2 um)"])
def test_write_round_trip(tmp_path, suffix, unit):
    path = tmp_path / f"a.{suffix}"
    expected = make_annotated_spectra(u.Unit(unit))
    expected.write(path)
    actual = snn.read(path)
    assert actual.wavelength.unit == u.um
    assert actual.flux.unit == u.Unit(unit)
    for name in ("wavelength", "flux", "error", "mask"):
        assert_array_equal(getattr(actual, name), getattr(expected, name))
    assert actual.meta["Teff"].unit == u.K
    for table in (actual.meta, expected.meta):
        table["logg"] = np.ma.filled(table["logg"], np.nan)
    assert_same_table(actual.meta[expected.meta.colnames], expected.meta)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("row_count", [1, 2])
def test_write_round_trip_without_error_or_meta(tmp_path, suffix, row_count):
    path = tmp_path / f"a.{suffix}"
    flux = np.tile(RAMP_FLUX, (row_count, 1)) * FLAM
    snn.Spectra(RAMP_ANGSTROM * u.AA, flux).write(path)
    actual = snn.read(path)
    assert actual.error is None
    assert actual.meta.colnames == ["file"]
    assert_array_equal(actual.flux, flux)


def test_write_csv_escapes_formulas(tmp_path):
    path = tmp_path / "a.csv"
    snn.Spectra([1, 2] * u.um, np.ones((len(NAMES), 2)) * u.Jy, meta={"name": NAMES}).write(path)
    name_cells = [line.split(",")[1] for line in path.read_text().splitlines()]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in name_cells)
    assert "'=1+1" in name_cells


def test_read_gzipped_ecsv_from_writer(faults_directory):
    assert_power_law(snn.read(faults_directory / "own-long.ecsv.gz"), error=None)
