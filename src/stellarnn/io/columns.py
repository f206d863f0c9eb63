"""`Columns`, which finds a table's columns by their role and converts them to numbers.

A *role* is a key of `ROLES`: wavelength, flux, error, mask and so on. A *native* table is one that
`Spectra.write` wrote. Its first column is INDEX_COLUMN, and its other column names are exact.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping

import astropy.units as u
import numpy as np
from astropy.table import Column, Table
from numpy.typing import ArrayLike

from .._utils.validation import Array, as_real_array
from ..spectra.container import Spectra
from ..tables.column_names import compact_name, normalize_name, split_name_and_unit
from ..tables.table_file import TableFile
from ..tables.text_cells import is_number, normalize_cell, parse_floats, quote_cell
from .column_roles import ROLE_NAMES, ROLES, UCDS, UNCERTAINTIES
from .unit_aliases import parse_unit

# The cells of an array column: a 2-D array, or a list of 1-D arrays if their lengths differ.
type ArrayRows = Array | list[Array]

INDEX_COLUMN = "spectrum"  # numbers the spectra in a native table
NATIVE_COLUMN_NAMES = {
    "wavelength": "wavelength",
    "flux": "flux",
    "error": "flux_error",
    "mask": "mask",
}
# The roles in each group are alternative forms of one quantity, so a spectrum uses only one.
EXCLUSIVE_ROLE_GROUPS = set(UNCERTAINTIES), {"wavelength", "loglam"}

# The start of an array in a text cell: a bracket, a number or a missing value, and a separator.
_ARRAY_TEXT = re.compile(
    r"[(\[]\s*([-+.\d][^,\s]*|nan|null|inf\w*|np\.float\S*)[,\s]", re.IGNORECASE
)
_NUMPY_SCALAR_TYPE = re.compile(r"np\.float\d+")  # as in NumPy 2's repr, "np.float64(1.5)"
_PUNCTUATION_TO_SPACES = str.maketrans("()[],", "     ")
_ELLIPSIS = "..."  # NumPy and pandas print it in place of the middle of a long array
_BOOLEAN_CELLS = {"true": "1", "false": "0"}
_TEXT_OR_OBJECT_KINDS = "UO"
_ROWS_SEARCHED_FOR_ARRAYS = 100


def get_base_name(column_name: str) -> str:
    """Return `column_name` without its unit, case or separators: "fluxerr" for "Flux_Err (Jy)"."""
    name, _ = split_name_and_unit(column_name, ROLE_NAMES)
    return compact_name(name)


class Columns:
    """The columns of `table`, which was read from `file`. Invalid rows are reported to `file`.

    `role_columns` maps roles to column names, and overrides the standard names of those roles.
    """

    def __init__(
        self, table: Table, file: TableFile, role_columns: Mapping[str, str] | None = None
    ) -> None:
        self.table = table
        self.role_columns = role_columns or {}
        self.is_native = INDEX_COLUMN in table.colnames and table[INDEX_COLUMN].dtype.kind == "i"
        self._file = file
        self._invalid_rows: set[int] = set()
        self._find_cache: dict[str, str | None] = {}
        self._names_by_base_name: dict[str, list[str]] = {}
        for name, column in table.columns.items():
            if not isinstance(column, np.ndarray):  # an Astropy mixin, such as Time or SkyCoord
                raise ValueError(
                    f"the column {name} has the unsupported type {type(column).__name__}; "
                    "convert it to numbers or text"
                )
            self._names_by_base_name.setdefault(get_base_name(name), []).append(name)

    def find(self, role: str) -> str | None:
        """Return the name of the column for `role`, or None if there is none.

        A `role` that is not in `ROLES` is looked up as a column name, by `get_base_name`. Raise
        ValueError if several columns match, except for the wavelength, where the first is used.
        """
        if role not in self._find_cache:
            names = self._find_candidates(role)
            if len(names) > 1 and role != "wavelength":
                raise ValueError(
                    f"both {quote_cell(names[0])} and {quote_cell(names[1])} could be the {role} "
                    f"column; choose with columns= or --column {role}=NAME"
                )
            self._find_cache[role] = names[0] if names else None
        return self._find_cache[role]

    def get_unit(self, name: str) -> str | None:
        """Return the unparsed unit of the column `name`, from its metadata or from its name."""
        _, unit_in_name = split_name_and_unit(name, ROLE_NAMES)
        return str(self.table[name].unit or "") or unit_in_name

    def contains_arrays(self, name: str) -> bool:
        """Return whether the cells of the column `name` are arrays, or text that spells arrays."""
        column = self.table[name]
        if column.dtype.kind not in _TEXT_OR_OBJECT_KINDS:
            return column.ndim > 1
        cells = np.asarray(column[:_ROWS_SEARCHED_FOR_ARRAYS]).tolist()
        return any(
            _ARRAY_TEXT.match(cell) if isinstance(cell, str) else np.ndim(cell) > 0
            for cell in cells
        )

    def read_numbers(self, name: str) -> Array:
        """Return the column `name` as (n_rows,) numbers, with NaN for missing or invalid cells."""
        column = self.table[name]
        if math.prod(column.shape[1:]) != 1:
            raise ValueError(
                f"the column {name} must have one value per row, not the shape {column.shape[1:]}"
            )
        if column.dtype.kind not in _TEXT_OR_OBJECT_KINDS:
            return _as_numbers(name, column).reshape(len(column))
        cells = [normalize_cell(str(cell)).strip() for cell in np.ma.filled(column, "nan").tolist()]
        for row, cell in enumerate(cells):
            if is_number(cell):
                continue
            if cell.lower() not in _BOOLEAN_CELLS:
                self.report_row_error(row, f"{name.strip()} is {quote_cell(cell)}, not a number")
            cells[row] = _BOOLEAN_CELLS.get(cell.lower(), "nan")
        return np.array(parse_floats(cells))

    def read_arrays(self, name: str, allow_elided: bool = False) -> ArrayRows:
        """Return one array per row of the column `name`.

        If the arrays have one length, the result is 2-D, and the rows of missing cells are NaN.
        Otherwise it is a list, in which missing cells are empty. With `allow_elided`, text that
        was shortened with "..." counts as missing, and not as invalid.
        """
        column = self.table[name]
        if column.ndim > 1:
            return _as_numbers(name, column).reshape(len(column), math.prod(column.shape[1:]))
        cells = column.tolist()
        if allow_elided:
            cells = [None if _is_elided(cell) else cell for cell in cells]
        are_all_arrays = all(type(cell) is np.ndarray for cell in cells)
        if are_all_arrays and len({cell.shape for cell in cells}) == 1:  # skips the loop below
            return _as_numbers(name, np.concatenate(cells, axis=None)).reshape(len(cells), -1)
        rows = [self._parse_array_cell(name, row, cell) for row, cell in enumerate(cells)]
        lengths = {len(values) for values in rows} - {0}
        if len(lengths) > 1:
            return rows
        return self.stack_rows(name, rows, max(lengths, default=0))

    def stack_rows(self, name: str, rows: ArrayRows, length: int) -> Array:
        """Return `rows`, the cells of the column `name`, as an array of shape (n_rows, length).

        An empty row becomes NaN. So does a row of another length, which is reported.
        """
        if not isinstance(rows, list):
            row_count, actual_length = rows.shape
            if actual_length == 0:
                return np.full((row_count, length), np.nan)
            if actual_length == length:
                return rows
            is_missing = np.isnan(rows).all(axis=1)
            if np.count_nonzero(~is_missing) != 1:
                raise ValueError(
                    f"the column {name} has {actual_length} values in a row, not {length}"
                )
            # A single row, such as the last chunk of a file may hold, is invalid by itself.
            rows = [np.empty(0) if is_missing[row] else values for row, values in enumerate(rows)]
        for row, values in enumerate(rows):
            if len(values) not in (0, length) and row not in self._invalid_rows:
                self.report_row_error(row, f"{name} has {len(values)} values, not {length}")
        missing = np.full(length, np.nan, np.float32)
        filled_rows = [values if len(values) == length else missing for values in rows]
        return np.array(filled_rows).reshape(len(rows), length)

    def build_meta(self, exclude: Collection[str | None] = ()) -> Table:
        """Return a copy of the columns that describe the stars, without those in `exclude`.

        A native table keeps its columns and their names. Other tables keep only their scalar
        columns, with lower-case names. Columns whose new names would collide keep the old ones.
        """
        parse_name = _parse_native_name if self.is_native else _parse_non_native_name
        parsed_names = {}
        for name in self.table.colnames:
            is_excluded = name in exclude or normalize_name(name) == INDEX_COLUMN
            if not is_excluded and (self.is_native or not self.contains_arrays(name)):
                parsed_names[name] = parse_name(name)

        name_counts = Counter(new_name for new_name, _ in parsed_names.values())
        meta_columns = {}
        for name, (new_name, unit) in parsed_names.items():
            column = self.table[name]
            dtype = str if _is_object_text(column) else column.dtype.newbyteorder("=")
            column = column.astype(dtype)
            column.unit = column.unit or unit
            meta_columns[new_name if name_counts[new_name] == 1 else name] = column
        return Table(meta_columns, copy=False)

    def describe_row(self, row: int | np.integer) -> str:
        """Return the location in the file of the index `row`: "line 12" in text, or "row 9"."""
        line_numbers = self.table.meta.get("lines")
        if line_numbers is not None:
            return f"line {line_numbers[row]}"
        return f"row {self._file.chunk.first_row + row + 1}"

    def report_row_error(self, row: int | np.integer, message: str) -> None:
        """Report `message` for the index `row` to the file, which raises or records it."""
        self._file.report_row_error(f"{self.describe_row(row)}: {message}")
        self._invalid_rows.add(int(row))

    def drop_invalid_rows(self, spectra: Spectra) -> Spectra:
        """Return `spectra`, which has one spectrum per table row, without the reported rows."""
        if not self._invalid_rows:
            return spectra
        return spectra[np.delete(np.arange(len(spectra)), list(self._invalid_rows))]

    def _find_candidates(self, role: str) -> list[str]:
        """Return the names of the columns that match `role` best."""
        explicit_name = self.role_columns.get(role)
        if not explicit_name and self.is_native:
            explicit_name = NATIVE_COLUMN_NAMES.get(role)
        if explicit_name is not None and explicit_name in self.table.colnames:
            return [explicit_name]
        if role in self.role_columns or role not in ROLES:
            return self._names_by_base_name.get(get_base_name(explicit_name or role), [])
        if is_role_overridden(role, self.role_columns):
            return []

        flux_name = None if role in ("flux", "wavelength", "loglam") else self.find("flux")
        base_names = self._list_base_names(role, flux_name)
        candidate_groups = [self._names_by_base_name.get(base_name) for base_name in base_names]
        candidate_groups += [[name] for name in self._find_by_ucd(role)]
        for names in filter(None, candidate_groups):  # in order of preference
            # An error or a mask has the layout of the flux. Beside arrays of flux, a scalar
            # column of that name describes the star.
            if not flux_name or self.contains_arrays(flux_name) == self.contains_arrays(names[0]):
                return [name for name in names if name not in self.role_columns.values()]
        return []

    def _list_base_names(self, role: str, flux_name: str | None) -> list[str]:
        """Return the base names that a column for `role` may have, in order of preference."""
        if self.is_native and self._has_native_layout():
            # Another standard name, such as "err", is a column of `meta` here.
            return [compact_name(NATIVE_COLUMN_NAMES[role])] if role in NATIVE_COLUMN_NAMES else []
        standard_names = ROLES[role].split()
        flux_base_name = get_base_name(flux_name) if flux_name else "flux"
        if role not in UNCERTAINTIES or flux_base_name == "flux":
            return standard_names
        # Prefer names that derive from the flux's: FLUX_REDUCED_ERR and ERR_REDUCED.
        flux_suffix = flux_base_name.removeprefix("flux")
        derived_names = []
        for name in standard_names:
            if "flux" not in name:
                derived_names += [flux_base_name + name, name + flux_suffix]
        return derived_names + standard_names

    def _find_by_ucd(self, role: str) -> list[str]:
        """Return the columns whose IVOA UCD matches `role`, those marked meta.main first."""
        if role not in UCDS:
            return []
        ucds = {
            name: str((column.info.meta or {}).get("ucd", "")).lower()
            for name, column in self.table.columns.items()
        }
        names = [name for name, ucd in ucds.items() if ucd.startswith(UCDS[role])]
        return sorted(names, key=lambda name: "meta.main" not in ucds[name])

    def _has_native_layout(self) -> bool:
        """Return whether the column order is native; other writers may have INDEX_COLUMN too."""
        names = [name.partition(" [")[0] for name in self.table.colnames]
        return names[0] == INDEX_COLUMN and names[-1] in ("flux", "flux_error", "mask")

    def _parse_array_cell(self, name: str, row: int, cell: ArrayLike | None) -> Array:
        """Return `cell`, from `row` of the column `name`, as a 1-D array; empty if missing."""
        if cell is None or cell is np.ma.masked or (isinstance(cell, float) and math.isnan(cell)):
            return np.empty(0)
        if not isinstance(cell, str):
            return _as_numbers(name, cell).ravel()
        # The substring test is much faster than the regular expression on a long cell.
        text = _NUMPY_SCALAR_TYPE.sub("", cell) if "np" in cell else cell
        text = text.translate(_PUNCTUATION_TO_SPACES)
        words = text.replace("null", "nan").replace("None", "nan").split()
        if words == ["nan"]:
            return np.empty(0)
        try:
            return np.array(words, float)
        except ValueError:
            invalid_word = next((word for word in words if not is_number(word)), None)
        if invalid_word is not None:
            self.report_row_error(row, f"{name} holds {quote_cell(invalid_word)}, not a number")
        return np.array(parse_floats(words))


def is_role_overridden(role: str, role_columns: Mapping[str, str]) -> bool:
    """Return whether `role_columns` assigns `role`, or an alternative to it (ivar for error)."""
    if role in role_columns:
        return True
    return any(
        role in group and not group.isdisjoint(role_columns) for group in EXCLUSIVE_ROLE_GROUPS
    )


def _as_numbers(name: str, values: ArrayLike) -> Array:
    """Return `values` of the column `name` as real numbers. A wrong dtype is a content error."""
    try:
        return as_real_array(f"the column {name}", values)
    except TypeError as error:
        raise ValueError(str(error)) from None


def _is_elided(cell: object) -> bool:
    return isinstance(cell, str) and _ELLIPSIS in cell


def _is_object_text(column: Column) -> bool:
    """Return whether `column` has the dtype object, but holds only strings."""
    return column.dtype.kind == "O" and all(isinstance(cell, str) for cell in np.asarray(column))


def _parse_non_native_name(column_name: str) -> tuple[str, u.UnitBase | None]:
    """Return `column_name` in lower case and without a valid unit, and that unit or None."""
    name, unit_text = split_name_and_unit(column_name, ROLE_NAMES)
    unit = parse_unit(unit_text) if unit_text else None
    if unit is None:
        return column_name.strip().lower(), None
    return name.lower(), unit


def _parse_native_name(column_name: str) -> tuple[str, u.UnitBase | None]:
    """Split "name [unit]", which `Spectra.write` uses in formats that cannot store units."""
    name, bracket, rest = column_name.rpartition(" [")
    unit = parse_unit(rest.removesuffix("]")) if bracket and rest.endswith("]") else None
    if unit is None:
        return column_name.strip(), None
    return name, unit
