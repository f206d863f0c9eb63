"""`Observations`: the counts that an instrument records for some stars."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike, NDArray

from .._utils.output_files import PathLike
from .._utils.validation import Array, as_contiguous, as_real_array
from ..model.inputs import Block, get_block_slices
from ..spectra.metadata import normalize_row_index
from ..tables.concatenate import concatenate_tables
from ..tables.table_file import TableFile
from ..tables.writer import write_table
from .instrument.design import Instrument

_FILE_FORMAT_VERSION = 1
_REQUIRED_KEYWORDS = ("SETTINGS", "NFRAMES", "EXTRACT")
_REQUIRED_COLUMNS = ("dispi", "variance", "bridged")

# The fields that have one row per star. Each is also a column of the stored table.
_ARRAY_FIELDS = ("dispi", "variance", "uv", "uv_variance", "background_error", "bridged")

# A model's context columns say whether there are bands, whether the extraction is "sum", and
# whether the background was estimated.
_CONTEXT_WIDTH = 3
# As the error of the last context column, this value marks an interpolated spectrum.
_INTERPOLATED_MARKER = -1


@dataclass(frozen=True, eq=False, repr=False)
class Observations:
    """Background-subtracted electrons, summed over ``frames``, with one row per star.

    Observations come from `stellarnn.diva.observe`, `stellarnn.diva.extract` or `read`. Index them
    with an integer, a slice, or an array of integers or booleans to select stars.

    Attributes
    ----------
    dispi : numpy.ndarray of float32, shape (n_stars, n_pixels)
        The extracted spectra, in electrons. A saturated pixel is NaN, and so is a star that could
        not be observed.
    variance : numpy.ndarray of float32, shape (n_stars, n_pixels)
        The variance of ``dispi``, in electrons².
    uv : numpy.ndarray of float32, shape (n_stars, n_bands), or None
        The electrons in the photometric bands, or None if they were not recorded.
    uv_variance : numpy.ndarray of float32, shape (n_stars, n_bands), or None
        The variance of ``uv``, in electrons².
    background_error : numpy.ndarray of float32, shape (n_stars, n_pixels), or None
        The error from the estimated background level, in electrons, or None if the level is known.
        It is fully correlated between the pixels of a star. ``variance`` includes its square.
    bridged : numpy.ndarray of bool, shape (n_stars,)
        True where masked samples of the input spectrum were interpolated.
    frames : int
        The number of frames that were summed.
    extraction : {"profile", "sum"}
        The method by which the rows of a frame were combined.
    instrument : stellarnn.diva.Instrument
        The instrument that recorded the stars.
    meta : astropy.table.Table
        The metadata of the stars, with one row per star or no columns.
    """

    input_kind: ClassVar = "observations"

    dispi: Array
    variance: Array
    uv: Array | None
    uv_variance: Array | None
    background_error: Array | None
    bridged: Array
    frames: int
    extraction: str
    instrument: Instrument
    meta: Table

    def __len__(self) -> int:
        return len(self.dispi)

    def __getitem__(self, rows: ArrayLike | slice) -> Self:
        row_index = normalize_row_index(rows, len(self))
        arrays: dict[str, Any] = {
            name: array[row_index] for name, array in self._get_arrays().items()
        }
        meta = self.meta[row_index] if self.meta.columns else Table()
        return replace(self, meta=meta, **arrays)

    def __repr__(self) -> str:
        return (
            f"<Observations: {len(self)} × {self.dispi.shape[1]} pixels from "
            f"{self.instrument.name}, {self.frames} frames, extraction {self.extraction!r}>"
        )

    def model_arrays(
        self, with_bands: ArrayLike = True
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the two arrays that a DIVA model takes through the C API or ONNX.

        Parameters
        ----------
        with_bands : bool or array_like of bool, shape (n_stars,), default True
            Where it is False, the star is treated as observed without the photometric bands.

        Returns
        -------
        values : numpy.ndarray of float32, shape (n_stars, n_pixels + n_bands + 3)
            The DISPI, the bands (0 if there are none), and three context columns. These are 1 if
            there are bands, if the extraction is ``"sum"``, and if the background was estimated.
        errors : numpy.ndarray of float32, with the shape of ``values``
            The standard deviations. Those of the context columns are 0, except that the last is -1
            where ``bridged`` is True.
        """
        columns = get_block_slices(get_input_blocks(self.instrument))
        context = columns["context"]
        values, variances = np.zeros((2, len(self), context.stop), np.float32)
        values[:, columns["dispi"]] = self.dispi
        variances[:, columns["dispi"]] = self.variance

        has_bands_column, is_sum_column, is_estimated_column = range(context.start, context.stop)
        values[:, is_sum_column] = self.extraction == "sum"
        values[:, is_estimated_column] = self.background_error is not None
        if self.uv is not None and self.uv_variance is not None:
            band_weight = np.reshape(with_bands, (-1, 1)).astype(np.float32)
            values[:, columns["bands"]] = self.uv * band_weight
            variances[:, columns["bands"]] = self.uv_variance * band_weight
            values[:, has_bands_column] = band_weight[:, 0]

        with np.errstate(invalid="ignore"):
            errors = np.sqrt(variances, out=variances)
        errors[self.bridged, is_estimated_column] = _INTERPOLATED_MARKER
        return values, errors

    def require_instrument(self, settings: str) -> None:
        """Check that the observations are from the instrument that a model was trained for.

        Parameters
        ----------
        settings : str
            The settings of the model's instrument, as JSON.

        Raises
        ------
        ValueError
            If the two instruments record stars differently.
        """
        model_instrument = _parse_instrument(settings)
        if self.instrument != model_instrument:
            differences = ", ".join(self.instrument.find_differences(model_instrument))
            raise ValueError(
                f"the model is for {model_instrument.name}, but these observations differ from it "
                f"in {differences}; train a model for them with diva.train or "
                "`stellarnn diva train`"
            )

    def to_table(self) -> Table:
        """Convert the observations to the table that `write` stores.

        Returns
        -------
        astropy.table.Table
            One row per star, with the columns of ``meta`` and then the arrays. The other attributes
            are in the table's header.

        Raises
        ------
        ValueError
            If a column of ``meta`` has the name of an array.
        """
        meta_names = {name.lower() for name in self.meta.colnames}
        for name in _ARRAY_FIELDS:
            if name in meta_names:
                raise ValueError(f"meta has a column {name}, which is a reserved name; rename it")

        table = Table(self.meta, copy=False, meta={})
        table.meta = {
            "OBSFORM": _FILE_FORMAT_VERSION,
            "NFRAMES": self.frames,
            "EXTRACT": self.extraction,
            "SETTINGS": json.dumps(self.instrument.settings()),
        }
        for name, array in self._get_arrays().items():
            table[name] = array
        return table

    @classmethod
    def from_table(cls, table: Table) -> Self:
        """Create observations from a table.

        Parameters
        ----------
        table : astropy.table.Table
            The result of ``to_table``, or the content of a file from `write`.

        Returns
        -------
        stellarnn.diva.Observations
            The observations.

        Raises
        ------
        ValueError
            If the header lacks the keyword ``OBSFORM``, or has an unsupported value for it, or
            if a required keyword or column is missing.
        """
        _check_file_format(table)
        _check_required_entries(table)
        instrument = _parse_instrument(table.meta["SETTINGS"])
        pixel_count = instrument.pixel_count
        band_count = len(instrument.bands)
        return cls(
            dispi=_read_matrix(table, "dispi", pixel_count),
            variance=_read_matrix(table, "variance", pixel_count),
            uv=_read_optional_matrix(table, "uv", band_count),
            uv_variance=_read_optional_matrix(table, "uv_variance", band_count),
            background_error=_read_optional_matrix(table, "background_error", pixel_count),
            bridged=np.array(table["bridged"], bool),
            frames=int(table.meta["NFRAMES"]),
            extraction=table.meta["EXTRACT"],
            instrument=instrument,
            meta=Table([table[name] for name in table.colnames if name not in _ARRAY_FIELDS]),
        )

    def write(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the observations as a table, with the instrument's settings in its header.

        Parameters
        ----------
        path : str or path-like
            The output file. Its suffix selects the format. Only FITS, ECSV and Parquet keep the
            header, which `read` needs.
        overwrite : bool, default False
            Whether an existing file may be replaced.

        Raises
        ------
        FileExistsError
            If the file exists and ``overwrite`` is False.
        ValueError
            If a column of ``meta`` has the name of an array, such as ``dispi``.
        """
        write_table(self.to_table(), path, overwrite)

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """Read the observations that `write` stored.

        Parameters
        ----------
        path : str or path-like
            A FITS, ECSV or Parquet file.

        Returns
        -------
        stellarnn.diva.Observations
            The observations, with their instrument.

        Raises
        ------
        FileNotFoundError
            If the file does not exist.
        ValueError
            If the file is corrupted, or contains no observations.
        """
        with TableFile(path).open() as file:
            return cls.from_table(file.table)

    def _get_arrays(self) -> dict[str, Array]:
        """Return the per-star arrays that are not None, by field name."""
        arrays = {name: getattr(self, name) for name in _ARRAY_FIELDS}
        return {name: array for name, array in arrays.items() if array is not None}


def get_input_blocks(instrument: Instrument) -> tuple[Block, ...]:
    """Return the column blocks of `Observations.model_arrays` for `instrument`."""
    return (
        Block("dispi", instrument.pixel_count),
        Block("bands", len(instrument.bands)),
        Block("context", _CONTEXT_WIDTH, is_context=True),
    )


def concatenate_observations(batches: Sequence[Observations]) -> Observations:
    """Return the rows of all `batches`, which must have the same instrument and options."""
    first_batch = batches[0]
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(batch, name) for batch in batches])
        for name in first_batch._get_arrays()
    }
    meta = concatenate_tables([batch.meta for batch in batches])
    return replace(first_batch, meta=meta, **arrays)


@lru_cache(maxsize=8)
def _parse_instrument(settings_json: str) -> Instrument:
    return Instrument.from_settings(json.loads(settings_json))


def _check_required_entries(table: Table) -> None:
    """Raise ValueError if `table` lacks a header keyword or a column that `to_table` writes."""
    missing_names = [name for name in _REQUIRED_KEYWORDS if name not in table.meta]
    missing_names += [name for name in _REQUIRED_COLUMNS if name not in table.colnames]
    if missing_names:
        raise ValueError(
            f"the observations lack these keywords or columns: {', '.join(missing_names)}"
        )


def _check_file_format(table: Table) -> None:
    """Raise ValueError unless the header of `table` declares the supported format."""
    if "OBSFORM" not in table.meta:
        raise ValueError(
            "the file holds no observations (the keyword OBSFORM is missing); only FITS, ECSV and "
            "Parquet keep their instrument, and frames must go through diva.extract first"
        )
    version = table.meta["OBSFORM"]
    if version != _FILE_FORMAT_VERSION:
        raise ValueError(
            f"observation format {version} needs a later stellarnn; "
            f"this version reads format {_FILE_FORMAT_VERSION}"
        )


def _read_matrix(table: Table, name: str, width: int) -> Array:
    """Return the column `name` as float32, with shape (n_rows, `width`)."""
    # Some formats lose the type and shape of a column without rows.
    values = as_real_array(name, table[name] if len(table) > 0 else [])
    return as_contiguous(values, np.float32).reshape(len(table), width)


def _read_optional_matrix(table: Table, name: str, width: int) -> Array | None:
    return _read_matrix(table, name, width) if name in table.colnames else None
