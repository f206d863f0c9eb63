"""The input that a model requires, and the conversion of spectra or observations to arrays."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple, Protocol

import astropy.units as u
import numpy as np

from .._utils.validation import Array
from ..spectra.container import Spectra
from ..spectra.grid import Grid, get_grid
from ..spectra.metadata import find_column
from ..spectra.resampling import apply_operator
from ..spectra.units import get_density_power, get_flux_kind
from ..spectra.xp import get_releases
from .auxiliary_inputs import AuxiliaryInput, get_auxiliary_values
from .input_conversion import (
    InputConversion,
    WavelengthCoverageError,
    compute_unit_ratio,
    plan_conversion,
)

# Input that must be copied is processed in chunks, which bounds the memory.
_VALUES_PER_CONVERSION = 1 << 22
_ROWS_PER_AUXILIARY_COPY = 8192

type ArrayIndex = slice | Array | Sequence[int] | tuple[slice | Array, ...]


class InputArrays(NamedTuple):
    """A batch of input as the kernel takes it. Each array has shape (rows, columns).

    `values` and `errors` have the same floating-point dtype. `mask` is true for a bad sample.
    """

    values: Array
    errors: Array | None = None
    mask: Array | None = None

    def take(self, index: ArrayIndex) -> InputArrays:
        """Return ``array[index]`` of each array, made contiguous."""
        return InputArrays(
            values=np.ascontiguousarray(self.values[index]),
            errors=None if self.errors is None else np.ascontiguousarray(self.errors[index]),
            mask=None if self.mask is None else np.ascontiguousarray(self.mask[index]),
        )

    def append_context(self, context: Array) -> InputArrays:
        """Return these rows followed by the columns `context`, unmasked and with errors of 0."""
        context_width = context.shape[1]
        if context_width == 0:
            return self
        padding = ((0, 0), (0, context_width))
        return InputArrays(
            values=np.hstack([self.values, context], dtype=self.values.dtype),
            errors=None if self.errors is None else np.pad(self.errors, padding),
            mask=None if self.mask is None else np.pad(self.mask, padding),
        )


class Block(NamedTuple):
    """A named group of adjacent input columns.

    Blocks of samples come first, and the first block defines the level by which all samples are
    normalised. A context block describes how the star was observed. It is not normalised, and has
    no errors.
    """

    name: str
    width: int
    is_context: bool = False


def get_block_slices(blocks: Sequence[Block]) -> dict[str, slice]:
    """Return the input columns of each of `blocks`, by name."""
    stops = accumulate(block.width for block in blocks)
    return {
        block.name: slice(stop - block.width, stop)
        for block, stop in zip(blocks, stops, strict=True)
    }


class ModelInput[DataT = Any](ABC):
    """The description of a model's input columns, which converts data of type `DataT` to them.

    Attributes
    ----------
    kind : str
        The ``input_kind`` of the data that the model accepts.
    data_description : str
        A description of those data and of where to get them, for messages.
    auxiliary : tuple of AuxiliaryInput
        The inputs from ``meta``. They are the last blocks, which `InputArrays` may omit.
    any_continuum : bool
        Whether the model ignores the continuum, and so accepts every kind of flux.
    """

    kind: ClassVar[str]
    data_description: ClassVar[str]
    auxiliary: tuple[AuxiliaryInput, ...] = ()
    any_continuum: bool = False

    @property
    @abstractmethod
    def blocks(self) -> tuple[Block, ...]:
        """The groups of input columns, in order."""

    @abstractmethod
    def iter_rows(self, data: DataT, threads: int | None = None) -> Iterator[InputArrays]:
        """Yield the input columns of `data`, in one or more chunks of consecutive rows."""

    @abstractmethod
    def replace_flux(self, data: DataT, flux: Array) -> DataT:
        """Return `data` with `flux` as the first block, and without errors.

        `flux` has shape (stars, samples of the first block), and is in the unit of `data`.
        """

    @abstractmethod
    def validate(self) -> None:
        """Raise ValueError if the attributes, which may come from a file, are inconsistent."""

    def compute_unit_factor(self, data: DataT) -> Array | float:
        """Return the factor that converts the first block of `iter_rows` to the unit of `data`."""
        return 1

    def is_covered_by(self, data: DataT) -> bool:
        """Return whether `data` cover enough of the model's wavelength range."""
        return True

    def require_kind(self, data: object) -> None:
        """Raise TypeError unless `data` is of the kind that the model accepts."""
        if getattr(data, "input_kind", None) != self.kind:
            raise TypeError(f"this model takes {self.data_description}, not {type(data).__name__}")

    @cached_property
    def column_count(self) -> int:
        """The number of input columns, including all auxiliary inputs."""
        return sum(block.width for block in self.blocks)

    @property
    def required_column_count(self) -> int:
        """The number of input columns without the auxiliary inputs."""
        return self.column_count - len(self.auxiliary)

    @property
    def flux_column_count(self) -> int:
        """The number of samples in the first block, which holds the spectrum."""
        return self.blocks[0].width

    @property
    def interpolated_column(self) -> int:
        """The column in which a negative error marks an interpolated spectrum, or -1 for none."""
        return -1

    @property
    def axis(self) -> Array:
        """The wavelength in nm of each sample of the first block, or else its pixel number."""
        wavelength = self.wavelength
        if wavelength is None:
            return np.arange(1.0, self.flux_column_count + 1)
        return wavelength.value

    @property
    def wavelength(self) -> u.Quantity | None:
        """The wavelength of each sample of the first block, or None if there is none."""
        return None

    @property
    def flux_unit(self) -> u.UnitBase | None:
        """The unit of the first block, or None if there is none."""
        return None


@dataclass(frozen=True, eq=False)
class SpectralInput(ModelInput[Spectra]):
    """The input of a model that takes `Spectra`.

    Attributes
    ----------
    nm : float64 ndarray of shape (wavelengths,)
        The model's wavelength grid.
    unit : str
        The flux unit. The input columns may be in any multiple of it.
    used_indices : int64 ndarray of shape (samples,)
        The indices of the wavelengths that are input columns.
    fwhm_nm : ndarray of shape (wavelengths,) or None
        The resolution to which spectra on another grid are smoothed. If None, they are averaged
        over the model's bins.
    any_continuum, auxiliary
        As in `ModelInput`.
    release : str
        The survey release of the training spectra, or "". Spectra that declare another release are
        rejected.
    """

    kind: ClassVar = "spectra"
    data_description: ClassVar = (
        "Spectra, as from stellarnn.read (observations go to diva.estimate)"
    )
    nm: Array
    unit: str
    used_indices: Array
    fwhm_nm: Array | None = None
    any_continuum: bool = False
    auxiliary: tuple[AuxiliaryInput, ...] = ()
    release: str = ""

    @property
    def blocks(self) -> tuple[Block, ...]:
        auxiliary_blocks = [Block(column.name, 1, is_context=True) for column in self.auxiliary]
        return (Block("flux", len(self.used_indices)), *auxiliary_blocks)

    @cached_property
    def grid(self) -> Grid:
        """The bins of the wavelengths `nm`."""
        return get_grid(self.nm)

    @property
    def used_nm(self) -> Array:
        """The wavelengths of the input columns, in nm."""
        return self.nm[self.used_indices]

    @property
    def wavelength(self) -> u.Quantity:
        return self.used_nm * u.nm

    @property
    def flux_unit(self) -> u.UnitBase:
        return u.Unit(self.unit)

    def validate(self) -> None:
        nm, indices = self.nm, self.used_indices
        if nm.dtype != np.float64 or nm.ndim != 1 or not (nm > 0).all():
            raise ValueError(
                "wavelength_nm must be a positive 1-D float64 array, "
                f"got {nm.dtype} of shape {nm.shape}"
            )
        if self.fwhm_nm is not None and self.fwhm_nm.shape != nm.shape:
            raise ValueError(f"fwhm_nm must have the shape {nm.shape}, got {self.fwhm_nm.shape}")
        is_in_range = (indices >= 0) & (indices < len(nm))
        if indices.dtype != np.int64 or indices.ndim != 1 or not is_in_range.all():
            raise ValueError(
                f"used must be a 1-D int64 array of indices from 0 to {len(nm) - 1}, "
                f"got {indices.dtype} of shape {indices.shape}"
            )
        get_density_power(self.flux_unit)  # raises if the unit is not one of flux

    def replace_flux(self, spectra: Spectra, flux: Array) -> Spectra:
        return Spectra(self.wavelength, flux << spectra.flux.unit, meta=spectra.meta)

    def compute_unit_factor(self, spectra: Spectra) -> Array:
        factor = compute_unit_ratio(self.flux_unit, spectra.flux.unit, self.used_nm)
        return factor / factor[0]

    def is_covered_by(self, spectra: Spectra) -> bool:
        _, unit, _ = spectra.get_arrays()
        try:
            _get_conversion(self, spectra.grid, unit)
        except WavelengthCoverageError:
            return False
        return True

    def iter_rows(self, spectra: Spectra, threads: int | None = None) -> Iterator[InputArrays]:
        """Yield the samples, followed by the auxiliary inputs if ``spectra.meta`` has any."""
        self.require_kind(spectra)
        if not any(find_column(spectra.meta, column.name) for column in self.auxiliary):
            yield from self.iter_samples(spectra, threads)
            return
        remaining_values = self._get_auxiliary_columns(spectra)
        for samples in self.iter_samples(spectra, threads):
            for chunk in _iter_chunks(samples, _ROWS_PER_AUXILIARY_COPY):
                chunk_values, remaining_values = np.split(remaining_values, [len(chunk.values)])
                yield chunk.append_context(chunk_values)

    def iter_samples(self, spectra: Spectra, threads: int | None = None) -> Iterator[InputArrays]:
        """Yield the first block alone, in one or more chunks of consecutive rows."""
        self.require_kind(spectra)
        self._require_release(spectra)
        flux, unit, mask = spectra.get_arrays()
        errors = spectra.error_values
        rows = InputArrays(flux, errors, mask)
        conversion = _get_conversion(self, spectra.grid, unit)
        are_errors_compatible = errors is None or (
            errors.dtype == flux.dtype and errors.flags.c_contiguous
        )
        if conversion.is_identity and are_errors_compatible:
            yield rows  # without a copy
            return
        rows_per_chunk = max(_VALUES_PER_CONVERSION // flux.shape[1], 1)
        for chunk in _iter_chunks(rows, rows_per_chunk):
            yield _convert_rows(chunk, spectra.grid, conversion, threads)

    def _get_auxiliary_columns(self, spectra: Spectra) -> Array:
        """Return the auxiliary inputs of `spectra`, with shape (stars, inputs).

        The flux is converted to the model's unit only up to a constant factor, so magnitudes are
        shifted by the same factor.
        """
        values = get_auxiliary_values(self.auxiliary, spectra.meta, len(spectra))
        _, unit, _ = spectra.get_arrays()
        unit_ratio = compute_unit_ratio(unit, self.flux_unit, self.nm[self.used_indices[:1]])
        is_magnitude = [column.is_magnitude for column in self.auxiliary]
        values += np.where(is_magnitude, 2.5 * np.log10(unit_ratio), 0)
        return values

    def _require_release(self, spectra: Spectra) -> None:
        """Raise ValueError if `spectra` declare a survey release other than the model's."""
        if not self.release:
            return
        other_releases = get_releases(spectra.grid, spectra.meta) - {self.release}
        if other_releases:
            raise ValueError(
                f"the model was trained on spectra of {self.release}, but these are from "
                f"{min(other_releases)}, whose calibration differs; train a model on them"
            )


@lru_cache(maxsize=32)  # planning takes longer than predicting a few stars
def _get_conversion(model_input: SpectralInput, grid: Grid, unit: u.UnitBase) -> InputConversion:
    """Return the conversion of spectra on `grid` and in `unit` to `model_input`."""
    flux_kind = get_flux_kind(unit)
    model_flux_kind = get_flux_kind(model_input.flux_unit)
    if flux_kind != model_flux_kind and not model_input.any_continuum:
        raise ValueError(
            f"the model was trained on {model_flux_kind}, but these spectra hold {flux_kind}; "
            "a model that is trained to ignore the continuum takes both"
        )
    return plan_conversion(
        grid,
        unit,
        model_grid=model_input.grid,
        model_unit=model_input.flux_unit,
        used_indices=model_input.used_indices,
        fwhm_nm=model_input.fwhm_nm,
    )


def _iter_chunks(rows: InputArrays, rows_per_chunk: int) -> Iterator[InputArrays]:
    """Yield consecutive chunks of `rows`. Empty input gives one empty chunk."""
    for start in range(0, max(len(rows.values), 1), rows_per_chunk):
        yield rows.take(slice(start, start + rows_per_chunk))


def _convert_rows(
    rows: InputArrays, grid: Grid, conversion: InputConversion, threads: int | None
) -> InputArrays:
    """Return `rows`, which are on `grid`, after `conversion`."""
    if conversion.resampling is not None:
        # Resampling turns masked samples into NaN, so the result needs no mask.
        rows = InputArrays(
            *apply_operator(
                grid, conversion.resampling, rows.values, rows.errors, rows.mask, threads
            )
        )
    if conversion.column_indices is not None:
        rows = rows.take(np.s_[:, conversion.column_indices])

    values, errors, mask = rows
    if conversion.unit_factor is not None:
        values = values * conversion.unit_factor
        if errors is not None:
            errors = errors * conversion.unit_factor
    if errors is not None:
        errors = errors.astype(values.dtype, copy=False)
    return InputArrays(values, errors, mask)


class InstrumentData(Protocol):
    """The methods of `diva.Observations` that a model uses. This layer cannot import that class."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def require_instrument(self, settings: str, /) -> None:
        """Raise ValueError unless the data are from an instrument with these settings."""

    def model_arrays(self) -> tuple[Array, Array]:
        """Return the values and the errors of all blocks, each (stars, columns)."""


@dataclass(frozen=True, eq=False)
class InstrumentInput(ModelInput[InstrumentData]):
    """The input of a model that takes the observations of one instrument.

    `settings` holds the settings of that instrument, as JSON. The last of `blocks` is context.
    """

    kind: ClassVar = "observations"
    data_description: ClassVar = "observations, as from diva.observe"
    settings: str
    blocks: tuple[Block, ...] = field(default=())

    @property
    def interpolated_column(self) -> int:
        # Context has no errors, so the error of its last column is available to carry the mark.
        return self.column_count - 1

    def validate(self) -> None:
        if not isinstance(json.loads(self.settings), dict):
            raise ValueError(f"instrument must be a JSON object, got {self.settings[:40]!r}")

    def iter_rows(
        self, observations: InstrumentData, threads: int | None = None
    ) -> Iterator[InputArrays]:
        self.require_kind(observations)
        observations.require_instrument(self.settings)
        yield InputArrays(*observations.model_arrays())

    def replace_flux(self, observations: InstrumentData, flux: Array) -> InstrumentData:
        dispi = flux.astype(np.float32)
        return replace(
            observations,
            dispi=dispi,
            variance=np.zeros_like(dispi),
            uv=None,
            uv_variance=None,
            background_error=None,
        )
