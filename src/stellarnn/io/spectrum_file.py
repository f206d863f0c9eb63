"""`SpectrumFile`: the open file that every format identifies and loads."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import astropy.units as u
from astropy.io import fits
from astropy.table import Table

from .._utils.output_files import PathLike
from ..tables.column_names import compact_name
from ..tables.file_types import get_stem
from ..tables.fits_hdus import TableHDU
from ..tables.fits_tables import get_column_names
from ..tables.table_file import FileChunk, TableFile
from ..tables.text_cells import quote_cell
from .column_roles import ROLE_NAMES, ROLES, is_flux_extension, is_identifier_candidate
from .columns import Columns, get_base_name, is_role_overridden
from .default_columns import assign_default_names
from .options import ReadOptions
from .unit_aliases import parse_unit

# A FITS header, or the `meta` of a table.
type Header = fits.Header | Mapping[str, Any]

# In order of preference.
_NAME_KEYWORDS = ("TARGETID", "OBJECT", "TARGNAME", "DESIG", "OBJNAME", "SRCNAME")
_SOURCE_ID_KEYWORDS = ("SOURCEID", "SOURCE_ID", "source_id", "SOURC_ID")

_PYPEIT_FLUX_COLUMNS = ("opt_flam", "opt_counts", "box_flam", "box_counts")
_UNIT_EXAMPLES = {"wavelength": "Angstrom or nm", "flux": "FLAM, Jy, counts or normalised"}


class NoSpectraError(ValueError):
    """The file is valid, but holds something other than spectra. In a directory, it is skipped."""


class SpectrumFile(TableFile):
    """A file of spectra, together with the caller's options for reading it.

    Parameters
    ----------
    path : str or path-like
        The location of the file.
    options : ReadOptions, optional
        The caller's units, format and column names.
    display_path : Path, optional
        The name of the file in messages and in the column ``file``. By default, `path`.
    chunk : FileChunk, optional
        The part of the file to read. By default, all of it.

    Attributes
    ----------
    user_columns : dict
        The column or extension that the caller named for each of some roles.
    role_sources : dict
        The column or extension that the format used for each role, for ``stellarnn info``.
    spectral_images : list or None
        The cached result of `find_spectral_images`, which several formats call.
    """

    def __init__(
        self,
        path: PathLike,
        options: ReadOptions | None = None,
        display_path: Path | None = None,
        chunk: FileChunk | None = None,
    ) -> None:
        super().__init__(path, chunk)
        self.options = options or ReadOptions()
        self.display_path = display_path or self.path
        self.user_columns = dict(self.options.columns or {})
        self.quantities = ROLE_NAMES | {"teff", *map(compact_name, self.user_columns.values())}
        self.role_sources: dict[str, str] = {}
        # The type of the items, `SpectralImage`, is defined in a module that imports this one.
        self.spectral_images: list[Any] | None = None

    def close(self) -> None:
        self.spectral_images = None
        super().close()

    @property
    def stem(self) -> str:
        """The file name without its suffixes."""
        return get_stem(self.path)

    # Tables

    @property
    def has_tables(self) -> bool:
        return bool(self._spectral_tables)

    @cached_property
    def columns(self) -> Columns:
        """The columns of the current table: the first with spectra, until `iter_tables` is used."""
        return self._read_columns(self._spectral_tables[0] if self.has_tables else Table())

    @property
    def extension_name(self) -> str:
        """The EXTNAME of the current table if the file has several with spectra, or else ""."""
        if len(self._spectral_tables) < 2:
            return ""
        return str(self.columns.table.meta.get("EXTNAME", ""))

    def iter_tables(self) -> Iterator[None]:
        """Make each table with spectra the current one in turn, and yield once for each."""
        for index, table in enumerate(self._spectral_tables):
            if index > 0:
                self.columns = self._read_columns(table)
            yield

    def set_default_columns(self, default_columns: Mapping[str, str]) -> None:
        """Use a format's column names for the roles of the current table.

        The caller's choice of a role, or of an alternative such as ivar for error, has precedence.
        """
        defaults = {
            role: name
            for role, name in default_columns.items()
            if not is_role_overridden(role, self.user_columns)
        }
        if defaults:
            self.columns = Columns(self.columns.table, self, defaults | self.user_columns)

    @cached_property
    def _spectral_tables(self) -> list[Table | TableHDU]:
        """The first table with a flux column, and the later ones that hold similar spectra.

        FITS tables stay unread HDUs. Later ones with a non-flux name, such as SKY, are omitted.
        """
        is_fits = self.file_type == "fits" and not self.chunk.read_table
        tables = self.table_hdus if is_fits else self.tables
        if len(tables) < 2:
            return tables
        name_lists = [get_column_names(table) if is_fits else table.colnames for table in tables]
        expected_names = next(filter(self._has_flux_column, name_lists), name_lists[0])
        first, *others = [
            table
            for table, names in zip(tables, name_lists, strict=True)
            if names == expected_names or self._is_similar_table(table, names, expected_names)
        ]
        if is_fits:
            others = [hdu for hdu in others if is_flux_extension(hdu.name)]
        return [first, *others]

    def _is_similar_table(
        self, table: Table | TableHDU, column_names: list[str], expected_names: list[str]
    ) -> bool:
        """Return whether `table` holds a spectrum with more or fewer columns than expected.

        The objects of a PypeIt file may even have different extractions.
        """
        if not self._has_flux_column(column_names):
            return False
        header = table.meta if isinstance(table, Table) else table.header
        names, expected = set(column_names), set(expected_names)
        return names <= expected or names >= expected or header.get("DMODCLS") == "SpecObj"

    def _has_flux_column(self, column_names: list[str]) -> bool:
        user_name = self.user_columns.get("flux")
        nonstandard_names = [user_name] if user_name else _PYPEIT_FLUX_COLUMNS
        flux_names = {*ROLES["flux"].split(), *map(compact_name, nonstandard_names)}
        return not flux_names.isdisjoint(map(get_base_name, column_names))

    def _read_columns(self, table_or_hdu: Table | TableHDU) -> Columns:
        if isinstance(table_or_hdu, Table):
            table = table_or_hdu
        else:
            table = self.read_table_hdu(table_or_hdu)
        if table.meta.get("headerless"):
            assign_default_names(table, self.user_columns)
        return Columns(table, self, self.user_columns)

    # Keywords and units

    @cached_property
    def header(self) -> Header:
        """The primary header of a FITS file. It is empty for other file types."""
        return self.hdus[0].header if self.file_type == "fits" else {}

    def get_keyword(self, *keys: str, header: Header | None = None) -> Any:
        """Return the value of the first of `keys` that is present and not blank, or None.

        Each key is looked up in `header`, by default that of the current table, and then in the
        primary header.
        """
        if header is None:
            header = self.columns.table.meta
        for key in keys:
            for candidate in (header, self.header):
                value = candidate.get(key)
                if value is not None and str(value).strip():
                    return value
        return None

    def get_identifiers(
        self, header: Header | None = None, extension: str = ""
    ) -> dict[str, str | int]:
        """Return the "name", "source_id" and "specobjid" of the object, as far as they are known.

        `header` is as in `get_keyword`. If the headers do not identify the object, the name is
        that of the `extension` if that is suitable, and otherwise that of the file.
        """
        name = self.get_keyword(*_NAME_KEYWORDS, header=header)
        source_id = str(self.get_keyword(*_SOURCE_ID_KEYWORDS, header=header)).strip()
        identifiers: dict[str, str | int] = {}
        if source_id.isdecimal():
            if name:
                identifiers["name"] = str(name).strip()
            identifiers["source_id"] = int(source_id)
            return identifiers

        if not name:
            name = extension if is_identifier_candidate(extension) else self.stem
        identifiers["name"] = str(name).strip()
        # SDSS's identifier stays text, because it may not fit a signed 64-bit integer.
        if sdss_id := str(self.header.get("SPEC_ID", "")).strip():
            identifiers["specobjid"] = sdss_id
        return identifiers

    def resolve_unit(
        self, quantity: str, spelling: object, default: str | None = None
    ) -> u.UnitBase:
        """Return the unit of `quantity`, which is "wavelength" or "flux".

        That is the file's `spelling` of it, or else the caller's unit, or else the `default` that
        the archive documents. A unit is never guessed: `ValueError` is raised if there is none,
        and also if the file and the caller disagree without the option `override_units`.
        """
        user_unit = self.options.flux_unit if quantity == "flux" else self.options.wavelength_unit
        if isinstance(user_unit, str):
            user_unit = parse_unit(user_unit)
        spelling = "" if spelling is None else str(spelling).strip()
        if self.options.override_units and user_unit is not None:
            return u.Unit(user_unit)
        file_unit = parse_unit(spelling) if spelling else None
        if file_unit is not None and user_unit is not None and file_unit != user_unit:
            raise ValueError(
                f"the {quantity} is in {file_unit}, but {quantity}_unit says {user_unit}; "
                f"omit {quantity}_unit, or apply it with override_units=True or --override-units"
            )

        for unit in (file_unit, user_unit, default):
            if unit is not None:
                return u.Unit(unit)
        if quantity == "flux" and self.options.any_flux:
            return u.ct
        problem = f"has the unknown unit {quote_cell(spelling)}" if spelling else "has no unit"
        raise ValueError(
            f"the {quantity} {problem}; give one with {quantity}_unit or --{quantity}-unit, "
            f"such as {_UNIT_EXAMPLES[quantity]}"
        )
