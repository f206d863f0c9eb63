"""Align and predict the optical spectra that have the same spectrograph configuration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import astropy.units as u
import numpy as np
from astropy.table import QTable

from .._core.infer.estimate import IMPUTED_ERROR_FACTOR, MAX_MISSING_FRACTION
from .._utils.flags import Flag
from .._utils.threads import map_in_threads, use_serial_blas
from .._utils.validation import Array
from ..model.inputs import InputArrays
from ..model.model import Model
from ..model.predictor import RowSource
from ..model.results_table import PredictionArrays
from ..spectra.container import Spectra
from ..synthetic.empirical import load_empirical_stars
from .alignment import get_aligner
from .cleaning import CleanedSpectra
from .grouping import RowGroup
from .spectrograph_config import SpectrographConfig, get_reference_wavelength

_ROWS_PER_TASK = 256
# Both are fractions of the wavelength range that were filled in.
_MAX_UNFLAGGED_GAP_FRACTION = 0.04
_MAX_WIDENING_GAP_FRACTION = 0.5  # larger fractions are clipped to this for the errors


class _AlignedResults(NamedTuple):
    """The arrays of `PredictionArrays`, and the wavelength shifts in nm, of shape (stars,)."""

    values: Array
    errors: Array
    flags: Array
    shifts_nm: Array


@dataclass(frozen=True)
class GroupResults:
    """The results of `model` for the rows of `spectra` that `group` selects."""

    spectra: Spectra
    group: RowGroup
    config: SpectrographConfig
    model: Model
    predictions: PredictionArrays
    extra_columns: dict[str, Array]  # spectral_type, resolution and shift

    def build_table(self, interval: float | None, keep: str | Sequence[str]) -> QTable:
        """Return the group's rows of the table of `optical.estimate`."""
        meta = self.spectra.meta
        if meta.columns and len(self.group.rows) < len(meta):
            meta = meta[self.group.rows]
        return self.model.build_table(self.predictions, meta, interval, keep, self.extra_columns)

    def get_row_source(self, index: int) -> RowSource:
        """Return the source of row `index` of the group, with its spectrum in the rest frame."""
        values = self.predictions.values[[index]]
        errors = self.predictions.errors[[index]]
        return RowSource(self.model, self._align_spectrum(index), values, errors)

    def _align_spectrum(self, index: int) -> Spectra:
        """Return one spectrum as the model received it, but with NaN in the gaps."""
        config = self.config
        rows = self.group.rows[[index]]
        cleaned = CleanedSpectra(self.spectra, rows)
        aligned_flux, _, _ = get_aligner(config).align(cleaned, self.group.fwhm)
        flux = np.full((1, len(config.all_nm)), np.nan)
        flux[:, config.used_indices] = aligned_flux
        unit = u.one if config.calibration_error is None else self.model.flux_unit
        meta = self.spectra.meta[rows] if self.spectra.meta.columns else None
        return Spectra(config.all_nm * u.nm, flux * unit, meta=meta)


def predict_groups(
    batches: Sequence[Spectra],
    groups: Sequence[RowGroup],
    config: SpectrographConfig,
    model: Model,
    threads: int | None,
) -> list[GroupResults]:
    """Return the results for each of `groups`, the rows of `batches` that have this `config`."""
    results = _predict_in_threads(batches, groups, config, model, threads)
    spectral_types = _assign_spectral_types(results.values, results.flags)
    shifts_nm = np.where(results.flags & Flag.UNUSABLE, np.nan, results.shifts_nm.round(3))
    reference_nm = get_reference_wavelength(config.start, config.stop)

    group_results = []
    start = 0
    for group in groups:
        row_count = len(group.rows)
        rows = slice(start, start + row_count)
        start += row_count
        arrays = PredictionArrays(results.values[rows], results.errors[rows], results.flags[rows])
        extra_columns = {
            "spectral_type": spectral_types[rows],
            "resolution": np.full(row_count, round(reference_nm / group.fwhm)),
            "shift": shifts_nm[rows] << u.nm,
        }
        spectra = batches[group.batch_index]
        group_results.append(GroupResults(spectra, group, config, model, arrays, extra_columns))
    return group_results


def _predict_in_threads(
    batches: Sequence[Spectra],
    groups: Sequence[RowGroup],
    config: SpectrographConfig,
    model: Model,
    threads: int | None,
) -> _AlignedResults:
    """Align and predict the rows of all `groups`, and return the concatenated arrays."""
    aligner = get_aligner(config)

    def predict_task(group: RowGroup) -> _AlignedResults:
        cleaned = CleanedSpectra(batches[group.batch_index], group.rows)
        flux, shifts_nm, alignment_flags = aligner.align(cleaned, group.fwhm)
        gap_fractions = aligner.fill_gaps(flux)
        # The model flags a row of NaN as UNUSABLE.
        flux[gap_fractions > MAX_MISSING_FRACTION] = np.nan
        values, errors, flags = model.predict_rows(InputArrays(flux), threads=1)
        is_usable = (flags & Flag.UNUSABLE) == 0
        flags[is_usable] |= alignment_flags[is_usable]
        _flag_incomplete_rows(gap_fractions, errors, flags)
        return _AlignedResults(values, errors, flags, shifts_nm[:, 0])

    tasks = [
        group._replace(rows=group.rows[start : start + _ROWS_PER_TASK])
        for group in groups
        for start in range(0, len(group.rows), _ROWS_PER_TASK)
    ]
    with use_serial_blas():
        task_results = map_in_threads(predict_task, tasks, threads=threads)
    return _AlignedResults(*map(np.concatenate, zip(*task_results, strict=True)))


def _flag_incomplete_rows(gap_fractions: Array, errors: Array, flags: Array) -> None:
    """Widen `errors` and set INCOMPLETE in `flags`, in place, for the rows with large gaps."""
    is_incomplete = gap_fractions > _MAX_UNFLAGGED_GAP_FRACTION
    clipped_fractions = gap_fractions[is_incomplete, None].clip(0, _MAX_WIDENING_GAP_FRACTION)
    errors[is_incomplete] *= IMPUTED_ERROR_FACTOR / (1 - clipped_fractions)
    flags[is_incomplete] |= Flag.INCOMPLETE


def _assign_spectral_types(values: Array, flags: Array) -> Array:
    """Return the MK type for each row of `values`, whose first columns are teff, logg and mh."""
    labels = np.column_stack([np.log(values[:, 0]), values[:, 1:3]])
    spectral_types = load_empirical_stars().predict_spectral_types(labels)
    # An unfamiliar spectrum gets no type, since users are more likely to trust a type than a
    # number next to a flag.
    return np.where(flags & Flag.UNFAMILIAR, "", spectral_types)
