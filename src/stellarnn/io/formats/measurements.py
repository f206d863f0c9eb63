"""The wavelength, flux, error and mask columns of a table, in any layout."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import astropy.units as u
import numpy as np

from ..._utils.validation import Array
from ...spectra.container import Spectra
from ...spectra.metadata import TableLike
from ..column_roles import UNCERTAINTIES
from ..columns import ArrayRows, get_base_name
from ..spectrum_file import SpectrumFile
from ..unit_aliases import parse_unit
from .uncertainties import resolve_uncertainty, to_error_quantity, to_sigma
from .unit_overrides import resolve_fixed_unit

# Returns the values of the column with a given name, such as `Columns.read_numbers`.
type ColumnReader = Callable[[str], ArrayRows]

# The flux units that a column's base name implies. "" is dimensionless.
_UNIT_BY_FLUX_NAME = {"counts": "ct", "adu": "adu", "normflux": "", "fluxnorm": ""}
# Text in place of an uncertainty's unit that refers to the flux: "normalized as F_lambda".
_SAME_UNIT_AS_FLUX = re.compile(r"\bsame\b|\w as \w", re.IGNORECASE)


def _is_nonzero(flags: Array) -> Array:
    return flags != 0


@dataclass(frozen=True, kw_only=True)
class Conventions:
    """The rules in an archive's documentation that its tables do not state themselves."""

    # The column name for each role that does not have a standard name.
    role_columns: Mapping[str, str] = field(default_factory=dict)
    # Maps the values of the mask column to True for bad samples.
    is_bad: Callable[[Array], Array] = _is_nonzero
    # The column that replaces errors of 0, which would otherwise mask their samples.
    fallback_error_column: str | None = None
    # The units to use if neither the file nor the user gives them.
    wavelength_unit: str | None = None
    flux_unit: str | None = None
    # Multiplies the flux and its error, unless their unit already holds a numeric factor.
    flux_scale: float = 1
    # Whether a row of arrays without any wavelength stands for a source that was not observed.
    has_placeholder_rows: bool = False
    # The object's identifiers, in place of those in the standard header cards.
    identifiers: Mapping[str, object] = field(default_factory=dict)


class Measurements:
    """The flux, uncertainty and mask in the current table of `source`.

    `read_column` determines the layout. It returns either one value per sample, or one array per
    spectrum. `conventions` are those of the archive that wrote the table.

    Attributes
    ----------
    flux : the values of the flux column, as `read_column` returns them.
    used_columns : the names of the columns that have a role, and so do not belong in `meta`.
    """

    def __init__(
        self, source: SpectrumFile, read_column: ColumnReader, conventions: Conventions
    ) -> None:
        self._source = source
        self._read_column = read_column
        self._conventions = conventions
        self._find_columns()
        self._resolve_units()
        self._record_columns()
        self.flux = read_column(self._flux_column)
        self._uncertainty = self._read_uncertainty()
        self._mask = read_column(self._mask_column) if self._mask_column else None

    def read_wavelength(
        self, read_column: ColumnReader | None = None
    ) -> tuple[ArrayRows, u.UnitBase]:
        """Return the wavelengths and their unit. `read_column` defaults to that of the flux."""
        columns = self._source.columns
        read_column = read_column or self._read_column
        if name := columns.find("wavelength"):
            default_unit = self._conventions.wavelength_unit
            unit = self._source.resolve_unit("wavelength", columns.get_unit(name), default_unit)
            return read_column(name), unit
        loglam_column = columns.find("loglam")
        if loglam_column is None:
            raise ValueError(
                "the table has no wavelengths; name their column with columns= or --column"
            )
        loglam = read_column(loglam_column)  # SDSS defines it as log10 of the wavelength in Å
        unit = resolve_fixed_unit(self._source, "wavelength", u.AA)
        if isinstance(loglam, list):
            return [10 ** row.astype(float) for row in loglam], unit
        return 10 ** loglam.astype(float), unit

    def get_header_identifiers(self) -> Mapping[str, object]:
        """Return the identifiers of the object that the whole table describes."""
        source = self._source
        return self._conventions.identifiers or source.get_identifiers(
            extension=source.extension_name
        )

    def stack_rows(self, sample_count: int) -> None:
        """Convert the array columns to (n_rows, sample_count), as by `Columns.stack_rows`."""
        columns = self._source.columns
        self.flux = columns.stack_rows(self._flux_column, self.flux, sample_count)
        if self._uncertainty_column and self._uncertainty is not None:
            self._uncertainty = columns.stack_rows(
                self._uncertainty_column, self._uncertainty, sample_count
            )
        if self._mask_column and self._mask is not None:
            self._mask = columns.stack_rows(self._mask_column, self._mask, sample_count)

    def build_spectra(
        self, wavelength: u.Quantity, rows: slice | Array, meta: TableLike | None
    ) -> Spectra:
        """Return the Spectra at `wavelength` whose values are `column[rows]` for each column.

        Samples whose wavelength is 0 or not finite are padding, and are dropped.
        """
        is_sample = np.isfinite(wavelength.value) & (wavelength.value != 0)
        error = None
        if self._uncertainty is not None:
            uncertainty = _select_samples(self._uncertainty, rows, is_sample)
            sigma = to_sigma(uncertainty, self._uncertainty_role)
            sigma = self._apply_flux_scale(sigma, self._error_unit)
            error = to_error_quantity(sigma, self._error_unit)
        mask = None
        if self._mask is not None:
            flags = np.nan_to_num(_select_samples(self._mask, rows, is_sample))
            mask = self._conventions.is_bad(flags)
        flux_values = _select_samples(self.flux, rows, is_sample)
        flux = self._apply_flux_scale(flux_values, self._flux_unit) << self._flux_unit
        return Spectra(wavelength[is_sample], flux, error, mask, meta)

    def _find_columns(self) -> None:
        """Find the flux, uncertainty and mask columns, and require those that the user named."""
        columns = self._source.columns
        for role, name in self._source.user_columns.items():
            if not columns.find(role):
                raise ValueError(f"the table has no column {name} for the {role}")
        flux_column = columns.find("flux")
        if flux_column is None:
            raise ValueError("the table has no flux column; name it with columns= or --column")
        self._flux_column = flux_column
        self._uncertainty_role = next(filter(columns.find, UNCERTAINTIES), "error")
        self._uncertainty_column = columns.find(self._uncertainty_role)
        self._mask_column = columns.find("mask")

    def _resolve_units(self) -> None:
        """Resolve the units of the flux and of σ. A squared unit makes an error a variance."""
        source = self._source
        stated_unit = source.columns.get_unit(self._flux_column) or source.get_keyword("BUNIT")
        if source.get_keyword("CONTNORM") is True:  # ESO's card for continuum-normalised flux
            default_unit: str | None = ""
        else:
            implied_unit = _UNIT_BY_FLUX_NAME.get(get_base_name(self._flux_column))
            default_unit = self._conventions.flux_unit or implied_unit
        self._flux_unit = source.resolve_unit("flux", stated_unit, default_unit)

        self._error_unit = self._flux_unit
        if self._uncertainty_column:
            self._uncertainty_role, self._error_unit = self._resolve_uncertainty(
                self._uncertainty_column, stated_unit
            )

    def _resolve_uncertainty(self, name: str, flux_spelling: str | None) -> tuple[str, u.UnitBase]:
        """Return the role of the column `name`, and the unit of its σ.

        `flux_spelling` is the unit that the file states for the flux. If the caller overrides
        that, σ keeps the ratio to the flux that the file states.
        """
        role = self._uncertainty_role
        spelling = self._source.columns.get_unit(name)
        if not spelling or spelling == flux_spelling or _SAME_UNIT_AS_FLUX.search(spelling):
            return role, self._flux_unit
        options = self._source.options
        if not options.override_units or options.flux_unit is None:
            return resolve_uncertainty(name, role, spelling, self._flux_unit)

        stated_flux_unit = parse_unit(str(flux_spelling)) if flux_spelling else None
        if stated_flux_unit is not None and parse_unit(spelling) != self._flux_unit:
            with suppress(ValueError):
                role, sigma_unit = resolve_uncertainty(name, role, spelling, stated_flux_unit)
                return role, u.Unit(sigma_unit.to(stated_flux_unit) * self._flux_unit)
        with suppress(ValueError):
            return resolve_uncertainty(name, role, spelling, self._flux_unit)
        return role, self._flux_unit

    def _record_columns(self) -> None:
        """Record the column of each role in `used_columns`, and in the file for `describe_file`."""
        columns = self._source.columns
        names_by_role = {
            "flux": self._flux_column,
            self._uncertainty_role: self._uncertainty_column,
            "mask": self._mask_column,
            "wavelength": columns.find("wavelength"),
            "loglam": columns.find("loglam"),
        }
        used = {role: name for role, name in names_by_role.items() if name}
        self.used_columns = list(used.values())
        self._source.role_sources.update(used)

    def _read_uncertainty(self) -> ArrayRows | None:
        """Return the uncertainty column, with zeros replaced from the archive's fallback column."""
        if not self._uncertainty_column:
            return None
        uncertainty = self._read_column(self._uncertainty_column)
        fallback_column = self._conventions.fallback_error_column
        if not fallback_column:
            return uncertainty
        return np.where(uncertainty == 0, np.abs(self._read_column(fallback_column)), uncertainty)

    def _apply_flux_scale(self, values: Array, unit: u.UnitBase) -> Array:
        """Return `values` times the archive's scale, unless their `unit` holds a factor."""
        scale = self._conventions.flux_scale
        if scale == 1 or not math.isclose(unit.scale, 1):
            return values
        # The product is float64, so that a tiny scale does not underflow.
        return values * np.float64(scale)


def _select_samples(column: ArrayRows, rows: slice | Array, is_sample: Array) -> Array:
    """Return `column[rows]` as an array, restricted to `is_sample` along its last axis.

    Values of another length are returned whole, so that `Spectra` reports the mismatch.
    """
    values = np.asarray(column[rows])
    if is_sample.all() or values.shape[-1:] != is_sample.shape:
        return values
    return values[..., is_sample]
