"""Inputs, file writers and assertions that tests of several packages use."""

import importlib
import subprocess
import sys
from itertools import batched

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from numpy.testing import assert_allclose

import stellarnn as snn
from stellarnn.tables.table_file import TableFile

FLAM = u.Unit("erg / (s cm2 Angstrom)")
# The wavelengths of the power-law spectrum, and the samples that tests mask in it.
ANGSTROM = np.arange(4000.0, 8000, 40)
BAD_INDICES = list(range(10, 15))


def compute_power_law(angstrom):
    """Return the flux, in FLAM, of the spectrum that the tests of the readers write."""
    return 1e-15 * (5000 / angstrom) ** 2


def assert_power_law(spectra, star_count=1, error=0.02, masked=(), ends=(4000, 7960)):
    """Assert that the n-th of `spectra` is n times the power law.

    `error` is the relative error, or None for no errors. `masked` has the indices of the first
    star's masked samples, and `ends` the first and last wavelength in Å.
    """
    angstrom = spectra.wavelength.to_value(u.AA, u.spectral())
    flux = spectra.flux.to_value(FLAM, u.spectral_density(spectra.wavelength))
    expected = np.outer(1 + np.arange(star_count), compute_power_law(angstrom))
    is_valid = ~spectra.mask
    assert_allclose([angstrom.min(), angstrom.max()], ends, atol=0.06)
    assert_allclose(flux[is_valid], expected[is_valid], rtol=1e-3)
    assert np.flatnonzero(spectra.mask[0]).tolist() == list(masked)
    if error is None:
        assert spectra.error is None
        return
    # The error is smaller where arms overlap, so only its median and its maximum are checked.
    relative_error = (spectra.error[is_valid] / spectra.flux[is_valid]).to_value(u.one)
    assert_allclose([np.median(relative_error), relative_error.max()], error, rtol=1e-3)


def assert_same_table(actual, expected, rtol=0):
    """Assert equal column names, floats that agree within `rtol`, and equal text otherwise."""
    assert actual.colnames == expected.colnames
    for name in actual.colnames:
        actual_values = np.asarray(actual[name])
        if actual_values.dtype.kind == "f":
            assert_allclose(actual_values, np.asarray(expected[name]), rtol=rtol, atol=rtol)
        else:
            assert list(map(str, actual[name].tolist())) == list(map(str, expected[name].tolist()))


def _copy_unaligned(array):
    buffer = np.empty(array.nbytes + 1, np.uint8)
    copy = buffer[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _copy_read_only(array):
    copy = array.copy()
    copy.flags.writeable = False
    return copy


# Conversions to other memory layouts and types. Each keeps the values of whole numbers in float32.
ARRAY_LAYOUTS = {
    "big-endian": lambda array: array.astype(">f4"),
    "big-endian double": lambda array: array.astype(">f8"),
    "double": lambda array: array.astype(np.float64),
    "unaligned": _copy_unaligned,
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "fortran": np.asfortranarray,
    "read-only": _copy_read_only,
    "integers": lambda array: array.astype(np.int32),
    "list": lambda array: array.tolist(),
    "masked, none bad": lambda array: np.ma.array(array, mask=np.zeros(array.shape, bool)),
}


def import_optional(library):
    """Import `library`. Only on Python 3.15 may it be missing, in which case the test skips."""
    if sys.version_info < (3, 15):
        return importlib.import_module(library)
    return pytest.importorskip(library, reason=f"{library} cannot be installed on Python 3.15 yet")


def run_python(code, **options):
    """Run `code` in a new interpreter, and return its output. `options` go to `subprocess.run`."""
    command = [sys.executable, "-c", code]
    process = subprocess.run(command, capture_output=True, text=True, timeout=60, **options)
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


def make_toy_spectra(count, seed=0, sample_count=40, noise=0.01):
    """Return spectra labelled by a `slope`, a line `depth` and `kind`, the sign of the slope."""
    rng = np.random.default_rng(seed)
    position = np.linspace(-1, 1, sample_count)
    slope = rng.uniform(-1, 1, count)
    depth = rng.uniform(0.1, 0.6, count)
    line_profile = np.exp(-((position / 0.2) ** 2))
    flux = np.exp(np.outer(slope, position)) * (1 - np.outer(depth, line_profile))
    flux += rng.normal(0, noise, flux.shape)
    meta = {"slope": slope * u.K, "depth": depth, "kind": np.where(slope > 0, "red", "blue")}
    error = noise * u.Jy if noise else None
    return snn.Spectra((600 + 200 * position) * u.nm, flux * u.Jy, error, meta=meta)


def compute_flagged_fraction(table):
    """Return the fraction of the rows that are flagged `UNFAMILIAR` or `UNUSABLE`."""
    return np.mean(table["flags"] & (snn.Flag.UNFAMILIAR | snn.Flag.UNUSABLE) > 0)


def read_table(path):
    with TableFile(path).open() as file:
        return file.table


def write_calspec(path, angstrom, flux, name="STAR", units=("ANGSTROMS", "FLAM")):
    """Write one spectrum in the layout of CALSPEC."""
    wavelength_unit, flux_unit = units
    columns = [
        fits.Column("WAVELENGTH", "D", wavelength_unit, array=angstrom),
        fits.Column("FLUX", "E", flux_unit, array=flux),
        fits.Column("STATERROR", "E", flux_unit, array=np.abs(flux) / 100),
        fits.Column("DATAQUAL", "I", "NONE", array=np.arange(len(flux)) % 2),
    ]
    primary = fits.PrimaryHDU(header=fits.Header({"TARGETID": name}))
    fits.HDUList([primary, fits.BinTableHDU.from_columns(columns, name="SCI")]).writeto(path)
    return path


def _format_fortran(value):
    """Format `value` as Fortran's E11.4 does, which omits the E of a three-digit exponent."""
    exponent = int(np.floor(np.log10(value))) + 1 if value else 0
    exponent_letter = "E" if exponent > -100 else ""
    return f" {value / 10.0**exponent:.4f}{exponent_letter}{exponent:+03d}"


def _wrap_fields(fields, fields_per_line):
    return ["".join(line) for line in batched(fields, fields_per_line, strict=False)]


def write_basel(path, nm, models):
    """Write a BaSeL file. `models` holds tuples of Teff, log g, [M/H] and the Eddington flux."""
    lines = _wrap_fields((f"{value:10.1f}" for value in nm), 8)
    for number, (teff, logg, mh, flux) in enumerate(models, 1):
        lines.append(f"{number:6d}{teff:6.0f}{logg:6.2f}{mh:6.2f}  2.00  0.00")
        lines += _wrap_fields(map(_format_fortran, flux), 7)
    path.write_text("\n".join(lines) + "\n")
    return path


def write_kurucz(path, angstrom, flux_by_logg):
    """Write one file of a Kurucz atlas. A log g that `flux_by_logg` lacks gets zeros."""
    columns = [fits.Column("WAVELENGTH", "E", "ANGSTROMS", array=angstrom)]
    for tenths in range(0, 55, 5):
        flux = flux_by_logg.get(tenths / 10, np.zeros(len(angstrom)))
        columns.append(fits.Column(f"g{tenths:02d}", "E", "FLAM", array=flux))
    path.parent.mkdir(exist_ok=True)
    fits.BinTableHDU.from_columns(columns).writeto(path)
    return path


def write_atlas(directory, models):
    """Write `models` as a Kurucz atlas, in the directory layout of STScI."""
    directory.mkdir()
    for teff, mh in set(models.meta.iterrows("teff", "mh")):
        file_models = models[(models.meta["teff"] == teff) & (models.meta["mh"] == mh)]
        prefix = f"k{'m' if mh < 0 else 'p'}{abs(round(10 * mh)):02d}"
        flux_per_angstrom = file_models.flux.value / 10
        flux_by_logg = dict(zip(file_models.meta["logg"], flux_per_angstrom, strict=True))
        path = directory / prefix / f"{prefix}_{teff:.0f}.fits"
        write_kurucz(path, file_models.grid.nm * 10, flux_by_logg)
    return directory


def write_coefficients(path):
    """Write one star in the layout of Gaia DR3's XP_CONTINUOUS."""
    photometer_cells = {
        "degrees_of_freedom": 1000,
        "n_parameters": 55,
        "n_measurements": 1055,
        "n_rejected_measurements": 0,
        "standard_deviation": 1.0,
        "chi_squared": 1e3,
        "n_relevant_bases": 55,
        "relative_shrinking": 1.0,
        "coefficients": str((3000.0, *[0.0] * 54)),
        "coefficient_errors": str((1.0,) * 55),
        "coefficient_correlations": str((0.0,) * 1485),
    }
    row = {"source_id": 5853498713190525696, "solution_id": 4545469030156206080}
    for photometer, basis_id in (("bp", 56), ("rp", 57)):
        for name, value in photometer_cells.items():
            row[f"{photometer}_{name}"] = value
        row[f"{photometer}_basis_function_id"] = basis_id
    Table([row]).write(path)
