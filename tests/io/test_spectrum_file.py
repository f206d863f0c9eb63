import astropy.units as u
import pytest
from astropy.io import fits
from file_helpers import CALSPEC_ANGSTROM, CALSPEC_FLUX
from format_helpers import make_power_law_table, write_fits
from support import write_calspec

import stellarnn as snn


def test_resolve_unit_missing_or_unknown_requires_argument(tmp_path):
    units = (None, "furlongs")
    path = write_calspec(tmp_path / "a.fits", CALSPEC_ANGSTROM, CALSPEC_FLUX, units=units)
    with pytest.raises(ValueError, match=r"unknown unit 'furlongs'.*flux_unit"):
        snn.read(path)
    with pytest.raises(ValueError, match=r"wavelength has no unit.*wavelength_unit"):
        snn.read(path, flux_unit="FLAM")
    assert snn.read(path, wavelength_unit="Angstrom", flux_unit=u.Jy).flux.unit == u.Jy


def test_resolve_unit_conflict_with_file_raises(tmp_path):
    path = write_calspec(tmp_path / "a.fits", CALSPEC_ANGSTROM, CALSPEC_FLUX)
    with pytest.raises(ValueError, match="is in Angstrom, but wavelength_unit says nm"):
        snn.read(path, wavelength_unit="nm")


def test_iter_read_later_table_without_error_column_kept(tmp_path):
    first = make_power_law_table()
    first.meta["OBJECT"] = "Vega"
    second = first["WAVE", "FLUX"]
    second.meta = {"OBJECT": "Deneb"}
    stars = snn.iter_read(write_fits(tmp_path, *map(fits.table_to_hdu, [first, second])))
    assert [star.meta["name"][0] for star in stars] == ["Vega", "Deneb"]
