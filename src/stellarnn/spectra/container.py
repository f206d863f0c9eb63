"""`Spectra`, the container for spectra on one wavelength axis, and operations that combine them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import astropy.units as u
import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from .._core.base.finite import find_bad_samples
from .._utils.output_files import PathLike
from .._utils.validation import Array, as_contiguous, as_real_array, check_number
from .grid import Grid, get_grid
from .metadata import (
    HeaderMeta,
    Origin,
    RowIndex,
    TableLike,
    check_meta,
    concatenate_meta,
    normalize_row_index,
)
from .photometry import compute_magnitude
from .reddening import MAX_EBV, MAX_RV, MIN_RV, compute_extinction_per_ebv
from .resampling import resample_flux
from .units import (
    broadcast_per_star,
    get_density_power,
    get_flux_kind,
    split_unit,
    split_wavelength,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from specutils import Spectrum

_SAME_GRID_RTOL = 1e-7  # the precision of wavelengths that were stored in float32


class Spectra:
    """n spectra of m samples each, on one wavelength axis.

    The samples keep the order and the units that they are given in. The arrays are read-only.
    Contiguous floating-point input is not copied, so do not modify it afterwards.

    ``len(spectra)`` is n. Indexing with an integer, a slice, or an array of integers or booleans
    selects rows, and always returns a `stellarnn.Spectra`.

    Parameters
    ----------
    wavelength : astropy.units.Quantity, shape (m,)
        The spectral axis: a length, a frequency or an energy.
    flux : astropy.units.Quantity, shape (m,) or (n, m)
        Energy or photon flux per wavelength or per frequency, or λF_λ. It may also be in counts
        or ADU, or dimensionless if it is normalised.
    error : astropy.units.Quantity, shape (), (m,) or (n, m), optional
        The standard deviation of each sample, in a unit that converts to that of ``flux``.
    mask : array_like of bool, shape (), (m,) or (n, m), optional
        True where a sample is bad. A sample is also masked if its flux or error is not finite, if
        its error is negative, or if its error is 0 in a spectrum that has positive errors.
    meta : astropy.table.Table, pandas.DataFrame or dict of columns, optional
        One row per spectrum. In a dictionary, a scalar applies to every row.

    Raises
    ------
    TypeError
        If ``wavelength``, ``flux`` or ``error`` has no unit, or does not hold real numbers.
    ValueError
        If a unit or a shape is invalid, or a wavelength is not positive and finite.
    """

    input_kind = "spectra"
    _meta: Table | HeaderMeta
    _origin = Origin()

    def __init__(
        self,
        wavelength: u.Quantity,
        flux: u.Quantity,
        error: u.Quantity | None = None,
        mask: ArrayLike | None = None,
        meta: TableLike | None = None,
    ) -> None:
        self._wavelength, nm = split_wavelength(wavelength)
        self._grid = get_grid(nm)
        flux_values, self._unit = split_unit("flux", flux, 'u.Unit("erg / (s cm2 Angstrom)")')
        get_flux_kind(self._unit)  # raises for a unit that is not a flux
        if flux_values.ndim not in (1, 2) or flux_values.shape[-1] != len(nm):
            raise ValueError(
                f"flux must have the shape ({len(nm)},) or (n, {len(nm)}), one value for each "
                f"wavelength, not {flux_values.shape}"
            )
        self._flux = _as_read_only(as_contiguous(np.atleast_2d(flux_values)))
        self._error = None if error is None else _as_read_only(self._check_error(error))
        self._mask = self._build_mask(mask)
        self.meta = meta

    def _check_error(self, error: u.Quantity) -> Array:
        """Return the values of `error` in the unit and the shape of the flux."""
        values, unit = split_unit("error", error, "flux.unit")
        if not unit.is_equivalent(self._unit):
            raise ValueError(f"error is in {unit}, which does not convert to flux's {self._unit}")
        if unit != self._unit:
            values = values.astype(np.float64) * unit.to(self._unit)
        return as_contiguous(self._broadcast_to_flux("error", values))

    def _build_mask(self, user_mask: ArrayLike | None) -> Array | None:
        """Return `user_mask` plus the samples with invalid flux or error; None if none is bad."""
        is_masked = None
        if user_mask is not None:
            values = self._broadcast_to_flux("mask", as_real_array("mask", user_mask))
            is_masked = values.astype(bool, order="C")
        mask = find_bad_samples(self._flux, self._error, is_masked)
        return None if mask is None else _as_read_only(mask)

    def _broadcast_to_flux(self, name: str, values: Array) -> Array:
        """Broadcast `values`, the argument `name`, from (), (m,) or (n, m) to (n, m)."""
        shape = self._flux.shape
        if values.shape not in ((), shape[1:], shape):
            raise ValueError(f"{name} must have the shape {shape} of flux, not {values.shape}")
        return np.broadcast_to(values, shape)

    @property
    def wavelength(self) -> u.Quantity:
        """The spectral axis as a quantity of shape (m,), in its original order and unit."""
        return self._wavelength

    @property
    def flux(self) -> u.Quantity:
        """The flux as a quantity of shape (n, m)."""
        return self._flux << self._unit

    @property
    def error(self) -> u.Quantity | None:
        """The standard deviation of the flux as a quantity of shape (n, m), or None."""
        return None if self._error is None else self._error << self._unit

    @property
    def error_values(self) -> Array | None:
        """``error`` as a plain array in the unit of the flux, or None."""
        return self._error

    @property
    def mask(self) -> Array:
        """A boolean array of shape (n, m) that is True for bad samples."""
        return np.broadcast_to(False, self._flux.shape) if self._mask is None else self._mask

    @property
    def meta(self) -> Table:
        """A table with one row per spectrum. It may be modified or replaced."""
        if isinstance(self._meta, HeaderMeta):
            self._meta = check_meta(self._meta, len(self))
        return self._meta

    @meta.setter
    def meta(self, meta: TableLike | None) -> None:
        if isinstance(meta, HeaderMeta):
            self._meta = HeaderMeta(meta)
        else:
            self._meta = check_meta(meta, len(self))

    @property
    def grid(self) -> Grid:
        """The wavelength bins of the samples, in nm."""
        return self._grid

    def get_arrays(self) -> tuple[Array, u.UnitBase, Array | None]:
        """Return the flux and the mask as plain arrays, without copying them.

        Returns
        -------
        flux : numpy.ndarray, shape (n, m)
            The flux values, in float32 or float64.
        unit : astropy.units.UnitBase
            The unit of the flux.
        mask : numpy.ndarray of bool, shape (n, m), or None
            None if no sample is bad.
        """
        return self._flux, self._unit, self._mask

    def add_file_column(self, path: str) -> None:
        """Add the column ``file`` to ``meta``, unless it exists.

        Parameters
        ----------
        path : str
            The value for every row.
        """
        if isinstance(self._meta, HeaderMeta):
            self._meta.setdefault("file", path)
        elif "file" not in self._meta.colnames:
            self._meta.add_column(np.full(len(self), path), name="file", copy=False)

    def __len__(self) -> int:
        return len(self._flux)

    def __repr__(self) -> str:
        shape = f"{len(self)} × {len(self._wavelength)}"
        return f"<Spectra: {shape} samples, {self._grid.format_coverage()}, {self._unit}>"

    def __getitem__(self, rows: RowIndex) -> Spectra:
        index = normalize_row_index(rows, len(self))
        return Spectra(
            self._wavelength,
            self._flux[index] << self._unit,
            error=None if self._error is None else self._error[index] << self._unit,
            mask=None if self._mask is None else self._mask[index],
            meta=self.meta[index] if self.meta.columns else None,
        )

    def __reduce__(self) -> tuple[type[Spectra], tuple[object, ...], dict[str, Origin]]:
        # The constructor restores the shared Grid and the read-only flags.
        arguments = self._wavelength, self.flux, self.error, self._mask, self._meta
        return Spectra, arguments, {"_origin": self._origin}

    def write(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the spectra to a file that `stellarnn.read` can read back.

        Parameters
        ----------
        path : str or os.PathLike
            The output file. Its suffix selects the format, such as ``.fits``, ``.ecsv``, ``.csv``
            or ``.parquet``.
        overwrite : bool, default False
            Whether to replace an existing file.

        Raises
        ------
        FileExistsError
            If ``path`` exists and ``overwrite`` is False.
        ValueError
            If the suffix is unknown, or the format cannot hold a column of ``meta``.
        """
        from ..io.writer import write_spectra

        write_spectra(self, path, overwrite)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the flux of the first 100 spectra against wavelength.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw in. By default, those of a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn in.
        """
        from .plotting import plot_spectra

        return plot_spectra(self, ax)

    def to_specutils(self) -> Spectrum:
        """Convert the spectra to a specutils ``Spectrum``.

        Returns
        -------
        specutils.Spectrum
            The samples in ascending order of wavelength, with flux of shape (m,) for one spectrum
            and (n, m) otherwise. Its ``meta["table"]`` is a copy of ``meta``.

        Raises
        ------
        ImportError
            If specutils is not installed.
        """
        from .specutils_conversion import to_spectrum

        return to_spectrum(self)

    @classmethod
    def from_specutils(cls, spectrum: Spectrum) -> Spectra:
        """Convert a specutils ``Spectrum``.

        Parameters
        ----------
        spectrum : specutils.Spectrum
            One spectrum, or several on one spectral axis.

        Returns
        -------
        `stellarnn.Spectra`
            One row per spectrum. The uncertainty is converted to a standard deviation, and
            ``spectrum.meta["table"]``, if present, becomes ``meta``.
        """
        from .specutils_conversion import from_spectrum

        return from_spectrum(spectrum)

    @classmethod
    def from_gaia(cls, table: TableLike | Mapping[str, Any] | Sequence[Any]) -> Spectra:
        """Convert Gaia XP spectra from a table, or from astroquery's ``Gaia.load_data``.

        Parameters
        ----------
        table : astropy.table.Table, pandas.DataFrame, dict of columns, or dict of tables
            One star per row. XP_CONTINUOUS needs ``source_id``, and ``bp_coefficients`` and
            ``rp_coefficients`` with 55 values each (51 for BP in DR4). Errors are computed from
            ``<band>_coefficient_errors`` and, if present, the 1,485
            ``<band>_coefficient_correlations``. XP_SAMPLED needs ``source_id`` and ``flux``.

            The result of ``Gaia.load_data``, which maps file names to lists of tables or of
            VOTable elements, is accepted in any format and data structure, as is one of its lists
            or elements. Its other products are skipped, as is XP_SAMPLED beside XP_CONTINUOUS.

        Returns
        -------
        `stellarnn.Spectra`
            Flux in W/m²/nm, from 336 to 1020 nm in steps of 2 nm (1 nm in DR4). The columns with
            one value per star become ``meta``.

        Raises
        ------
        TypeError
            If ``table`` is a path. Use `stellarnn.read` for files.
        ValueError
            If a required column is missing or has the wrong length, if ``source_id`` holds floats
            that have lost digits, or if the rows mix DR3 and DR4.
        """
        from ..io.gaia_tables import convert_gaia_tables

        return convert_gaia_tables(table)

    def resample(self, wavelength: u.Quantity) -> Spectra:
        """Resample the spectra to new wavelengths, conserving the integrated flux.

        Each new sample is the mean flux in a bin around its wavelength. Errors add in quadrature.
        A bin is masked if good samples cover less than half of it.

        Parameters
        ----------
        wavelength : astropy.units.Quantity, shape (k,)
            The new spectral axis: a length, a frequency or an energy.

        Returns
        -------
        `stellarnn.Spectra`
            n spectra of k samples, with the same flux unit and ``meta``.

        Raises
        ------
        TypeError
            If ``wavelength`` has no unit.
        ValueError
            If ``wavelength`` extends beyond the range of the spectra.
        """
        new_wavelength, new_nm = split_wavelength(wavelength)
        flux, error = resample_flux(
            old_grid=self._grid,
            new_grid=get_grid(new_nm),
            density_power=get_density_power(self._unit),
            flux=self._flux,
            error=self._error,
            mask=self._mask,
        )
        new_error = None if error is None else error << self._unit
        return Spectra(new_wavelength, flux << self._unit, new_error, meta=self._meta)

    def redden(self, ebv: ArrayLike, rv: float = 3.1) -> Spectra:
        """Apply interstellar extinction, by the law of Fitzpatrick (1999).

        Parameters
        ----------
        ebv : float or array_like, shape (n,)
            The colour excess E(B-V) in magnitudes, from -10 to 10. A negative value dereddens.
        rv : float, default 3.1
            The ratio of A(V) to E(B-V), from 2 to 6.

        Returns
        -------
        `stellarnn.Spectra`
            The reddened spectra in float64. The errors are scaled like the flux.

        Raises
        ------
        ValueError
            If ``ebv`` or ``rv`` is out of range, or ``ebv`` has the wrong shape or unit.
        """
        ebv_values = broadcast_per_star("ebv", ebv, len(self), -MAX_EBV, MAX_EBV)
        if np.ndim(ebv) == 0:
            ebv_values = ebv_values[:1]  # one row of transmission is broadcast to all spectra
        rv = check_number("rv", rv, MIN_RV, MAX_RV)
        extinction_per_ebv = compute_extinction_per_ebv(self._grid.nm, rv)
        # `compute_dust_transmission` rounds differently, and would change the last bit of results.
        # The product is float64, since a faint flux behind much dust underflows in float32.
        log_transmission = np.outer(ebv_values, -0.4 * np.log(10) * extinction_per_ebv)
        with np.errstate(over="ignore", invalid="ignore"):  # the constructor masks such samples
            transmission = np.exp(log_transmission)
            flux = (self._flux * transmission) << self._unit
            error = None if self._error is None else (self._error * transmission) << self._unit
        return Spectra(self._wavelength, flux, error, self._mask, self._meta)

    def magnitude(self, band: str = "V") -> Array:
        """Compute the synthetic magnitude of each spectrum.

        Parameters
        ----------
        band : str, default "V"
            Bessell's ``U``, ``B``, ``V``, ``R`` or ``I``, 2MASS's ``J``, ``H`` or ``K``, or Gaia's
            ``G``, all in Vega magnitudes; or Euclid's ``YE``, ``JE`` or ``HE``, in AB magnitudes.

        Returns
        -------
        numpy.ndarray, shape (n,)
            The magnitudes. NaN if the flux in the band is not positive, or if masked samples hold
            more than 10% of the band's weight.

        Raises
        ------
        ValueError
            If ``band`` is unknown, the spectra do not cover it, or the flux is not calibrated.
        """
        return compute_magnitude(band, self._grid, self._flux, self._unit, self._mask)


def check_spectra(spectra: object, name: str = "spectra") -> Spectra:
    """Return `spectra`, the argument `name`, or raise TypeError if it is not a `Spectra`."""
    if not isinstance(spectra, Spectra):
        raise TypeError(
            f"{name} must be a Spectra, as from stellarnn.Spectra(wavelength, flux) or "
            f"stellarnn.read, not {type(spectra).__name__}"
        )
    return spectra


def crop_spectra(spectra: Spectra, start: float, stop: float) -> Spectra:
    """Return the samples from `start` to `stop` nm, or all if fewer than two lie in that range."""
    is_inside = (spectra.grid.nm >= start) & (spectra.grid.nm <= stop)
    if is_inside.all() or is_inside.sum() < 2:
        return spectra
    return Spectra(
        spectra.wavelength[is_inside],
        spectra.flux[:, is_inside],
        error=None if spectra.error is None else spectra.error[:, is_inside],
        mask=spectra.mask[:, is_inside],
        meta=spectra._meta,
    )


def concatenate_spectra(batches: Sequence[Spectra]) -> Spectra:
    """Concatenate the rows of `batches`, which must share one grid, in the units of the first.

    If only some batches have errors, the others get errors of 0, which models treat as unknown.
    """
    first = batches[0]
    if len(batches) == 1:
        return first
    for batch in batches[1:]:
        _require_same_grid(first, batch)

    unit = first.flux.unit
    meta = concatenate_meta([batch._meta for batch in batches], [len(batch) for batch in batches])
    fluxes, errors = zip(*(convert_flux(batch, unit) for batch in batches), strict=True)
    error = None
    if any(batch_error is not None for batch_error in errors):
        filled_errors = [
            np.zeros(batch_flux.shape, np.float32) if batch_error is None else batch_error
            for batch_flux, batch_error in zip(fluxes, errors, strict=True)
        ]
        error = np.concatenate(filled_errors) << unit
    mask = None
    if any(batch._mask is not None for batch in batches):
        mask = np.concatenate([batch.mask for batch in batches])
    return Spectra(first.wavelength, np.concatenate(fluxes) << unit, error, mask, meta)


def convert_flux(spectra: Spectra, unit: u.UnitBase) -> tuple[Array, Array | None]:
    """Return the flux and the error of `spectra` in `unit`, as plain arrays of shape (n, m)."""
    flux, source_unit, _ = spectra.get_arrays()
    error = spectra.error_values
    if source_unit == unit:
        return flux, error
    source_kind = get_flux_kind(source_unit)
    target_kind = get_flux_kind(unit)
    are_both_calibrated = source_kind == target_kind == "calibrated flux"
    if not (are_both_calibrated or source_unit.is_equivalent(unit)):
        raise ValueError(
            f"{source_kind} in {source_unit} and {target_kind} in {unit} "
            "cannot share one Spectra; read them separately"
        )
    nm = spectra.grid.nm
    factor = source_unit.to(unit, np.ones(len(nm)), u.spectral_density(nm << u.nm))
    return flux * factor, None if error is None else error * factor


def _require_same_grid(first: Spectra, other: Spectra) -> None:
    """Raise a ValueError that names the files of `first` and `other` if their grids differ."""
    if other.grid is first.grid:
        return
    has_same_length = other.grid.nm.shape == first.grid.nm.shape
    if has_same_length and np.allclose(other.grid.nm, first.grid.nm, rtol=_SAME_GRID_RTOL, atol=0):
        return
    distinct_files = dict.fromkeys([*first.meta["file"][:1], *other.meta["file"][:1]])
    raise ValueError(
        f"the spectra in {' and '.join(distinct_files)} have different wavelengths; "
        "give `wavelength` (or --grid), a grid to resample them to, or use iter_read; "
        "arms without an object name need join=True (or --join)"
    )


def _as_read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
