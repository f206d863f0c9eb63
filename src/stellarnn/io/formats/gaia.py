"""Gaia's sampled XP spectra (XP_SAMPLED), as the archive and GaiaXPy write them.

Both layouts have a column source_id. Wavelengths are in nm and flux in W/m²/nm, although CSV files
do not state it.

One sample per row
    The columns are wavelength, flux and flux_error, at the archive's 343 wavelengths.
One star per row
    The cells of flux and flux_error hold arrays, and there is no wavelength column. GaiaXPy stores
    its wavelengths in the header, or in <stem>_sampling.csv beside a CSV file. Without either, they
    are the archive's for DR3 or DR4, depending on the length of the arrays.
"""

import re

import astropy.units as u
import numpy as np

from ..._utils.validation import Array
from ...spectra import xp
from ...spectra.container import Spectra
from ...tables.table_file import TableFile
from ..columns import Columns
from ..spectrum_file import NoSpectraError, SpectrumFile
from .base import TABLE_FILE_TYPES, Format
from .measurements import Conventions, Measurements
from .tabular import load_tables
from .unit_overrides import apply_unit_overrides

_DR3_WAVELENGTH = xp.get_release_wavelength("dr3")
_DR4_WAVELENGTH = xp.get_release_wavelength("dr4")
_CONVENTIONS = Conventions(wavelength_unit="nm", flux_unit="W / (m2 nm)")
_RELEASE_IN_METADATA = re.compile(r"data_release\W+(?P<release>dr\d)")
_ARRAY_PUNCTUATION = re.compile(r'np\.float\d+|[][(),"]')
_ROWS_SEARCHED_FOR_LENGTH = 20
_RVS_SAMPLE_COUNT = 2401


def identify(source: SpectrumFile) -> bool:
    """Return whether `source` has a source_id, and flux in one of the two layouts."""
    if not source.has_tables:
        return False
    columns = source.columns
    if not columns.find("source_id") or columns.is_native:
        return False
    wavelength_column = columns.find("wavelength")
    if wavelength_column:
        return _is_archive_sampling(np.ravel(columns.table[wavelength_column]))
    flux_column = columns.find("flux")
    has_wavelength_extension = source.file_type == "fits" and "WAVELENGTH" in source.hdus
    if not flux_column or has_wavelength_extension:
        return False
    return len(columns.table) == 0 or columns.contains_arrays(flux_column)


def load(source: SpectrumFile) -> list[Spectra]:
    """Return the spectra in each table of `source`. Those from DR4 say so in `meta`."""
    if source.columns.find("wavelength"):
        return load_tables(source, lambda _: _CONVENTIONS)
    if source.columns.find("xp"):
        raise ValueError(
            "the file holds BP and RP separately, from GaiaXPy's convert; use GaiaXPy's calibrate"
        )
    wavelength = _read_gaiaxpy_sampling(source)
    if wavelength is None:
        wavelength = _infer_archive_sampling(source)
    is_dr4 = _is_dr4(source, wavelength)

    batches = []
    for _ in source.iter_tables():
        measurements = Measurements(source, source.columns.read_arrays, _CONVENTIONS)
        measurements.stack_rows(len(wavelength))
        meta = source.columns.build_meta(exclude=measurements.used_columns)
        if is_dr4:
            meta[xp.RELEASE_COLUMN] = "Gaia DR4"
        spectra = measurements.build_spectra(wavelength, slice(None), meta)
        batches.append(apply_unit_overrides(source, source.columns.drop_invalid_rows(spectra)))
    return batches


def _is_archive_sampling(nm: Array) -> bool:
    """Return whether the first star in the column `nm`, or all of it, has DR3's wavelengths."""
    if nm.dtype.kind not in "fiu":
        return False
    expected = _DR3_WAVELENGTH.value
    first_star = nm[: len(expected)]
    return any(np.array_equal(np.unique(values), expected) for values in (first_star, nm))


def _is_dr4(source: SpectrumFile, wavelength: u.Quantity) -> bool:
    """Return whether GaiaXPy's metadata, or else `wavelength`, shows that the data is from DR4."""
    metadata = source.get_keyword("gaiaxpy_metadata", "GXPMETA")
    match = _RELEASE_IN_METADATA.search(str(metadata or _read_sidecar(source, "metadata")))
    if match:
        return match["release"] == "dr4"
    return np.array_equal(wavelength, _DR4_WAVELENGTH)


def _read_gaiaxpy_sampling(source: SpectrumFile) -> u.Quantity | None:
    """Return the wavelengths that GaiaXPy stored in the header or in a sidecar file, or None."""
    sampling = source.get_keyword("SAMPLING", "sampling", "positions")
    if sampling is None:
        # The sidecar has a column named "pos", with one cell that holds the array.
        _, _, sampling = _read_sidecar(source, "sampling").rpartition("pos")
        if not sampling:
            return None
    if isinstance(sampling, str):
        sampling = _ARRAY_PUNCTUATION.sub(" ", sampling).split()
    try:
        return np.array(sampling, float, ndmin=1) * u.nm
    except (TypeError, ValueError) as error:
        raise ValueError(f"GaiaXPy's sampling must be a list of wavelengths: {error}") from None


def _infer_archive_sampling(source: SpectrumFile) -> u.Quantity:
    """Return DR4's wavelengths if one of the first rows has that many samples, or else DR3's."""
    # Invalid rows are reported when they are loaded, so discard the errors of this preview.
    preview_file = TableFile(source.path)
    preview_file.row_errors = []
    first_rows = source.columns.table[:_ROWS_SEARCHED_FOR_LENGTH]
    preview = Columns(first_rows, preview_file, source.user_columns)
    lengths = {len(flux) for flux in preview.read_arrays(str(preview.find("flux")))}
    if _RVS_SAMPLE_COUNT in lengths:
        raise NoSpectraError(
            f"the rows have {_RVS_SAMPLE_COUNT} samples, so they are Gaia's RVS spectra; "
            "download XP_CONTINUOUS or XP_SAMPLED"
        )
    return _DR4_WAVELENGTH if len(_DR4_WAVELENGTH) in lengths else _DR3_WAVELENGTH


def _read_sidecar(source: SpectrumFile, suffix: str) -> str:
    """Return the text of <stem>_<suffix>.csv, which GaiaXPy writes beside a CSV file, or ""."""
    path = source.path.with_name(f"{source.stem}_{suffix}.csv")
    if not path.exists():
        return ""
    with TableFile(path).open() as sidecar:
        return " ".join(text for _, text in sidecar.lines)


FORMAT = Format(
    "gaia-xp",
    "source_id, and flux in arrays or at 343 wavelengths",
    identify,
    load,
    file_types=TABLE_FILE_TYPES,
)
