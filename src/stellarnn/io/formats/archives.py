"""Tables from archives and pipelines that have a generic layout, but special conventions.

Each file has one sample or one spectrum per row (see `tabular`). The archives differ in how they
mark bad samples, in their default units, and in their column names:

=======  ==============================  =========================================================
Format   Recognised by                   Conventions
=======  ==============================  =========================================================
calspec  columns STATERROR and SYSERROR  SYSERROR replaces a STATERROR of 0
hst      TELESCOP = HST                  bad if DQ shares a bit with SDQFLAGS, or DQ_WGT is 0
jwst     TELESCOP = JWST                 bad if the lowest bit of DQ is set; rows of NaN are absent
sdss     TELESCOP = SDSS...              bad if and_mask has one of SDSS_BAD_BITS
lamost   TELESCOP = LAMOST               bad if ANDMASK is not 0; no units in the file
pypeit   DMODCLS = OneSpec or SpecObj    good if the mask is 1; no units in the file
euclid   SIGNAL, with FSCALE or NDITH    FSCALE if the unit has no factor; bad if MASK is odd, ≥ 64
spherex  lambda, det_id, flags...        bad if flags has one of BAD_BITS; see `spherex`
spiff    flux_ujy_weighted_mean          SPHEREx, binned by SPIFF; bad if ignored is not 0
=======  ==============================  =========================================================
"""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from ..._utils.validation import Array
from ..columns import Columns
from ..spectrum_file import SpectrumFile
from . import spherex
from .base import TABLE_FILE_TYPES, Format
from .fits_access import check_card_integer, check_card_number, get_telescope
from .measurements import Conventions
from .tabular import ConventionsGetter, detect_table_layout, load_tables

ALL_BITS = -1
# FULLREJECT, NODATA and COMBINEREJ. SDSS's other bits are warnings, or even mark emission lines.
SDSS_BAD_BITS = (1 << 18) | (1 << 24) | (1 << 25)
_JWST_DO_NOT_USE_BIT = 1
# The values that are odd or at least 64. Bits 1 to 5 are warnings, such as a low S/N.
_EUCLID_BAD_BITS = ~0b111110
_SPIFF_FLUX_COLUMN = "flux_ujy_weighted_mean"
# The flux unit of SDSS, which DESI and PypeIt share. LAMOST's F_λ has an arbitrary scale and no
# unit, and is given this one too.
SDSS_FLUX_UNIT = "1e-17 erg / (s cm2 Angstrom)"
# The extraction method and the flux in PypeIt's column names, in order of preference.
_PYPEIT_EXTRACTIONS = ("OPT", "FLAM"), ("OPT", "COUNTS"), ("BOX", "FLAM"), ("BOX", "COUNTS")


def has_any_bit(flags: Array, bits: int) -> Array:
    """Return whether each of `flags` has any of `bits` set."""
    return (flags.astype(np.int64) & bits) != 0


def _is_zero(flags: Array) -> Array:
    return flags == 0


def _select_mask_column(source: SpectrumFile, name: str) -> dict[str, str]:
    """Return the `role_columns` that make the column `name` the mask, if the table has it."""
    return {"mask": name} if source.columns.find(name) else {}


def _is_calspec(source: SpectrumFile) -> bool:
    columns = source.columns
    has_both_errors = bool(columns.find("staterror") and columns.find("syserror"))
    return has_both_errors and detect_table_layout(columns) == "samples"


def _get_calspec_conventions(source: SpectrumFile) -> Conventions:
    # Many CALSPEC spectra are extended by a model, whose samples have only a systematic error.
    return Conventions(fallback_error_column=source.columns.find("syserror"))


def _is_hst(source: SpectrumFile) -> bool:
    return get_telescope(source) == "HST" and not _is_calspec(source)


def _get_hst_conventions(source: SpectrumFile) -> Conventions:
    """Return the mask rule of COS or STIS. Without SDQFLAGS, every bit of DQ means bad."""
    if source.columns.find("DQ_WGT"):  # COS, whose pipeline has already applied SDQFLAGS
        return Conventions(role_columns={"mask": "DQ_WGT"}, is_bad=_is_zero)
    serious_bits = check_card_integer("SDQFLAGS", source.get_keyword("SDQFLAGS") or ALL_BITS)
    if serious_bits.bit_length() > np.iinfo(np.int64).max.bit_length():
        raise ValueError(f"the header card SDQFLAGS must fit in 64 bits, but is {serious_bits}")
    return Conventions(is_bad=partial(has_any_bit, bits=serious_bits))


def _is_jwst(source: SpectrumFile) -> bool:
    return get_telescope(source) == "JWST"


def _get_jwst_conventions(source: SpectrumFile) -> Conventions:
    # In the slitless modes, every exposure has a row for every source, observed or not.
    return Conventions(
        is_bad=partial(has_any_bit, bits=_JWST_DO_NOT_USE_BIT), has_placeholder_rows=True
    )


def _is_sdss(source: SpectrumFile) -> bool:
    return get_telescope(source).startswith("SDSS")


def _get_sdss_conventions(source: SpectrumFile) -> Conventions:
    return Conventions(
        role_columns=_select_mask_column(source, "and_mask"),
        is_bad=partial(has_any_bit, bits=SDSS_BAD_BITS),
    )


def _is_lamost(source: SpectrumFile) -> bool:
    return get_telescope(source) == "LAMOST"


def _get_lamost_conventions(source: SpectrumFile) -> Conventions | None:
    """Return None for the single exposures that a medium-resolution file holds beside its coadd."""
    if source.extension_name and not source.extension_name.startswith("COADD"):
        return None
    return Conventions(
        role_columns=_select_mask_column(source, "ANDMASK"),
        wavelength_unit="Angstrom",
        flux_unit=SDSS_FLUX_UNIT,
    )


def _is_pypeit(source: SpectrumFile) -> bool:
    return source.get_keyword("DMODCLS") in ("OneSpec", "SpecObj")


def _get_pypeit_conventions(source: SpectrumFile) -> Conventions:
    """Return the conventions of a spec1d table, with columns such as OPT_FLAM, or of a coadd."""
    for method, flux_name in _PYPEIT_EXTRACTIONS:
        if source.columns.find(f"{method}_{flux_name}"):
            role_columns = {
                "wavelength": f"{method}_WAVE",
                "flux": f"{method}_{flux_name}",
                "ivar": f"{method}_{flux_name}_IVAR",
                "mask": f"{method}_MASK",
            }
            is_calibrated = flux_name == "FLAM"
            name = source.get_keyword("ECH_NAME", "NAME")
            break
    else:  # a coadd, whose columns have the standard names
        role_columns = {}
        is_calibrated = source.get_keyword("FLUXED") is True
        name = source.get_keyword("TARGET")
    return Conventions(
        role_columns=role_columns,
        is_bad=_is_zero,
        wavelength_unit="Angstrom",
        flux_unit=SDSS_FLUX_UNIT if is_calibrated else "ct",
        identifiers={"name": name} if name else {},
    )


def _is_euclid(source: SpectrumFile) -> bool:
    columns = source.columns
    if columns.is_native or not columns.find("signal"):
        return False
    if columns.find("var") and source.get_keyword("FSCALE"):
        return True
    # IRSA's tables have no FSCALE, and DR1 deprecates it.
    has_mask_columns = columns.find("mask") and columns.find("quality") and columns.find("var")
    is_named = str(source.get_keyword("TELESCOP")).upper() == "EUCLID"
    return bool(has_mask_columns or columns.find("ndith") or is_named)


def _get_euclid_conventions(source: SpectrumFile) -> Conventions | None:
    """Return the conventions of a combined spectrum, or None for a single dither.

    For each object, the file of a tile has a META header, the combined spectrum, and the dithers.
    """
    extension_name = str(source.columns.table.meta.get("EXTNAME", ""))
    if "DITH" in extension_name:
        return None
    meta_extension_name = extension_name.replace("COMBINED1D_SIGNAL", "META")
    source_id = source.get_keyword("SOURC_ID", "OBJ_ID")
    if source_id is None and source.file_type == "fits" and meta_extension_name in source.hdus:
        source_id = source.hdus[meta_extension_name].header.get("OBJ_ID")
    identifiers = {}
    if source_id is not None:
        identifiers["source_id"] = check_card_integer("SOURC_ID or OBJ_ID", source_id)
    return Conventions(
        is_bad=partial(has_any_bit, bits=_EUCLID_BAD_BITS),
        flux_scale=check_card_number("FSCALE", source.get_keyword("FSCALE") or 1),
        identifiers=identifiers,
    )


def _is_spherex(source: SpectrumFile) -> bool:
    columns = source.columns
    return spherex.has_measurement_columns(columns) and detect_table_layout(columns) == "samples"


def _prepare_spherex_table(source: SpectrumFile) -> Conventions:
    """Drop the columns of the current table that describe exposures, and return its conventions."""
    table = spherex.select_source_columns(source.columns)
    source.columns = Columns(table, source, source.user_columns)
    return Conventions(
        role_columns=_select_mask_column(source, "flags"),
        is_bad=partial(has_any_bit, bits=spherex.BAD_BITS),
        wavelength_unit="um",
        flux_unit="uJy",
    )


def _is_spiff(source: SpectrumFile) -> bool:
    return not source.columns.is_native and bool(source.columns.find(_SPIFF_FLUX_COLUMN))


def _get_spiff_conventions(source: SpectrumFile) -> Conventions:
    """Return the columns in µJy. SPIFF's flux_flambda is not in any usual unit."""
    role_columns = _select_mask_column(source, "ignored")
    if "flux" in source.user_columns:
        return Conventions(role_columns=role_columns)
    role_columns |= {"flux": _SPIFF_FLUX_COLUMN, "error": "flux_ujy_weighted_sem"}
    return Conventions(role_columns=role_columns, flux_unit="uJy")


def _make_archive_format(
    name: str,
    requirement: str,
    is_from_archive: Callable[[SpectrumFile], bool],
    get_conventions: ConventionsGetter,
    has_standard_names: bool = True,
    file_types: Collection[str] = ("fits",),
) -> Format:
    """Return the format of the tables for which `is_from_archive` is true.

    If the archive `has_standard_names`, a table must also have a recognisable flux column.
    """

    def identify(source: SpectrumFile) -> bool:
        if not source.has_tables or not is_from_archive(source):
            return False
        return not has_standard_names or detect_table_layout(source.columns) is not None

    load = partial(load_tables, get_conventions=get_conventions)
    return Format(name, requirement, identify, load, file_types)


FORMATS = (
    _make_archive_format(
        "calspec", "columns STATERROR and SYSERROR", _is_calspec, _get_calspec_conventions
    ),
    _make_archive_format("hst", "TELESCOP = HST", _is_hst, _get_hst_conventions),
    _make_archive_format("jwst", "TELESCOP = JWST", _is_jwst, _get_jwst_conventions),
    _make_archive_format("sdss", "TELESCOP = SDSS", _is_sdss, _get_sdss_conventions),
    _make_archive_format("lamost", "TELESCOP = LAMOST", _is_lamost, _get_lamost_conventions),
    _make_archive_format(
        "pypeit",
        "DMODCLS = OneSpec or SpecObj",
        _is_pypeit,
        _get_pypeit_conventions,
        has_standard_names=False,
    ),
    _make_archive_format(
        "euclid",
        "columns SIGNAL and VAR, with FSCALE, NDITH, or MASK and QUALITY",
        _is_euclid,
        _get_euclid_conventions,
        file_types=TABLE_FILE_TYPES,
    ),
    _make_archive_format(
        "spherex",
        "columns lambda and flux, and two of det_id, lvf_id, fit_ql, lambda_width and flags",
        _is_spherex,
        _prepare_spherex_table,
        file_types=TABLE_FILE_TYPES,
    ),
    _make_archive_format(
        "spiff",
        f"a column {_SPIFF_FLUX_COLUMN}",
        _is_spiff,
        _get_spiff_conventions,
        has_standard_names=False,
        file_types=TABLE_FILE_TYPES,
    ),
)
