"""Classify mid-infrared spectra, each with the model for its wavelength range."""

from collections.abc import Sequence
from dataclasses import fields
from functools import cache
from typing import cast

import numpy as np
from astropy.table import QTable

from .._utils.flags import Flag
from .._utils.progress import Progress, ignore_progress
from .._utils.validation import Array
from ..model.input_conversion import WavelengthCoverageError
from ..model.model import Indices, Model
from ..model.predictor import InputData, Prediction, RowSource
from ..model.results_table import PredictionArrays
from ..model.serialization.model_file import load_model
from ..spectra.container import Spectra
from .instrument import MODEL_INPUTS, resample_to_channels
from .noise_detection import detect_noise

# A model index refers to this tuple, whose first model covers the full range of the LRS.
_MODEL_NAMES = tuple(MODEL_INPUTS)
_FULL_RANGE_INDEX = 0
# `_select_models` maximizes (valid channel count) - penalty * (imputed channel count).
_IMPUTED_CHANNEL_PENALTY = 3


def classify(
    spectra: Spectra, threads: int | None = None, *, keep: str | Sequence[str] = ()
) -> QTable:
    """Assign each mid-infrared spectrum to one of the 17 classes of Gupta et al. 2004.

    This is the same as ``stellarnn.load("iras").predict``.

    Parameters
    ----------
    spectra : stellarnn.Spectra
        Calibrated flux, with or without the Cohen correction, that covers 7.7 to 13 µm or 9.9 to
        22.7 µm. A spectrum that covers only one of them gets the flag ``INCOMPLETE``. Spectra of
        higher resolution are smoothed to that of the LRS.
    threads : int, optional
        The maximum number of threads. By default, all cores may be used.
    keep : str or sequence of str, default ()
        Columns of ``spectra.meta`` to copy, in addition to the identifiers.

    Returns
    -------
    astropy.table.QTable
        One row for each spectrum: the identifiers, ``label`` (0 to 16), ``description``,
        ``probability``, ``runner_up`` and ``flags``. Pure noise gets the flag ``UNFAMILIAR``.

    Raises
    ------
    TypeError
        If ``spectra`` is not a `stellarnn.Spectra`.
    ValueError
        If the spectra cover neither range, the flux is not calibrated, or a column in ``keep``
        does not exist.
    """
    return load_infrared_model("iras").predict(spectra, threads, keep=keep)


@cache
def load_infrared_model(name: str) -> InfraredModel:
    """Return the predictor for `name`, which is "iras", "iras-short" or "iras-long"."""
    stored_model = load_model(name)
    is_full_range = name == _MODEL_NAMES[_FULL_RANGE_INDEX]
    model_class = FullRangeModel if is_full_range else InfraredModel
    parts = {field.name: getattr(stored_model, field.name) for field in fields(Model) if field.init}
    return model_class(**parts).copy_with_name(name, stored_model.checksum)


class InfraredModel(Model):
    """A shipped infrared model that also flags pure noise as UNFAMILIAR.

    `save`, `to_onnx` and `handle` export only the trained model, without the noise test.
    """

    @property
    def fingerprint(self) -> str:
        return f"{self.checksum} with noise test"

    def predict_outputs(
        self, data: InputData, threads: int | None = None, output_indices: Indices | None = None
    ) -> PredictionArrays:
        predictions = super().predict_outputs(data, threads, output_indices)
        _flag_noise(cast("Spectra", data), predictions.flags)  # the base class checked the type
        return predictions


class FullRangeModel(InfraredModel):
    """The model "iras", which passes spectra with a partial range to the model for that range.

    `save`, `to_onnx` and `handle` export only the model of the full range.
    """

    @property
    def fingerprint(self) -> str:
        return " ".join(self._get_model(index).checksum for index in range(len(_MODEL_NAMES)))

    def predict(
        self,
        data: InputData,
        threads: int | None = None,
        *,
        interval: float | None = None,
        keep: str | Sequence[str] = (),
    ) -> QTable:
        return self.predict_with_sources(data, threads, interval=interval, keep=keep).table

    def predict_outputs(
        self, data: InputData, threads: int | None = None, output_indices: Indices | None = None
    ) -> PredictionArrays:
        # A classifier always returns all of its classes, so `output_indices` selects nothing.
        predictions, _ = self._predict_by_range(data, threads)
        return predictions

    def predict_with_sources(
        self,
        data: InputData,
        threads: int | None = None,
        *,
        interval: float | None = None,
        keep: str | Sequence[str] = (),
        progress: Progress = ignore_progress,
    ) -> Prediction:
        predictions, model_indices = self._predict_by_range(data, threads)
        probabilities = predictions.values.copy()  # `build_table` overwrites the values

        # The table's metadata names every model that contributed a row.
        used_models = [self._get_model(index) for index in np.unique(model_indices)] or [self]
        table = used_models[0].build_table(predictions, data.meta, interval, keep)
        for model in used_models[1:]:
            table.meta["MODEL"] += f" {model.name}"
            table.meta["SHA256"] += f" {model.checksum}"

        def get_row_source(row_index: int) -> RowSource:
            rows = [row_index]
            model = self._get_model(model_indices[row_index])
            return RowSource(model, data[rows], probabilities[rows], predictions.errors[rows])

        return Prediction(table, get_row_source)

    def _predict_by_range(
        self, data: InputData, threads: int | None
    ) -> tuple[PredictionArrays, Array]:
        """Return the predictions for `data`, and the index of the model that computed each row."""
        self.input.require_kind(data)
        spectra = cast("Spectra", data)
        if self.is_covered_by(spectra):
            predictions = Model.predict_outputs(self, spectra, threads)
            model_indices = np.full(len(spectra), _FULL_RANGE_INDEX)
            incomplete_rows = np.flatnonzero(predictions.flags & Flag.INCOMPLETE)
            if len(incomplete_rows):
                model_indices[incomplete_rows] = _select_models(spectra[incomplete_rows])
        else:
            predictions = _allocate_predictions(len(spectra), self.output_count)
            model_indices = _select_models(spectra)

        for model_index in np.unique(model_indices[model_indices != _FULL_RANGE_INDEX]):
            rows = np.flatnonzero(model_indices == model_index)
            partial_range = self._get_model(model_index).predict_outputs(spectra[rows], threads)
            predictions.values[rows] = partial_range.values
            predictions.errors[rows] = partial_range.errors
            predictions.flags[rows] = partial_range.flags | Flag.INCOMPLETE
        _flag_noise(spectra, predictions.flags)
        return predictions, model_indices

    def _get_model(self, model_index: int) -> Model:
        """Return this model or a partial-range one, which is loaded on first use."""
        return self if model_index == _FULL_RANGE_INDEX else load_model(_MODEL_NAMES[model_index])


def _select_models(spectra: Spectra) -> Array:
    """Return, with shape (stars,), the index of the model that suits each spectrum best."""
    scores = np.full((len(MODEL_INPUTS), len(spectra)), -np.inf)
    is_any_covered = False
    for model_index, model_input in enumerate(MODEL_INPUTS.values()):
        if model_input.is_covered_by(spectra):
            is_any_covered = True
            valid_count = np.isfinite(resample_to_channels(spectra, model_input)).sum(axis=1)
            imputed_count = len(model_input.used_indices) - valid_count
            scores[model_index] = valid_count - _IMPUTED_CHANNEL_PENALTY * imputed_count
    if not is_any_covered:
        raise WavelengthCoverageError(
            "classification needs most of 7.7 to 13 µm or of 9.9 to 22.7 µm, in steps of about "
            f"0.5 µm or less, but the spectra cover {spectra.grid.format_coverage()}; channels in "
            "files that name no object need --join, or read(join=True)"
        )
    return scores.argmax(axis=0)


def _allocate_predictions(row_count: int, class_count: int) -> PredictionArrays:
    shape = (row_count, class_count)
    return PredictionArrays(
        values=np.empty(shape, np.float32),
        errors=np.empty(shape, np.float32),
        flags=np.empty(row_count, np.int32),
    )


def _flag_noise(spectra: Spectra, flags: Array) -> None:
    """Set UNFAMILIAR in `flags`, in place, for each usable spectrum that is pure noise."""
    is_usable = (flags & Flag.UNUSABLE) == 0
    flags[detect_noise(spectra) & is_usable] |= Flag.UNFAMILIAR
