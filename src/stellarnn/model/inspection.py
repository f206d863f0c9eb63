"""Inspecting a model: the spectra that it expects, and the wavelengths that it depends on."""

import math
from collections.abc import Sequence

import numpy as np
from astropy.table import QTable

from .._utils.validation import Array
from ..spectra.container import Spectra
from .continuum_basis import build_legendre_basis
from .inputs import InputArrays, SpectralInput
from .model import Model
from .predictor import InputData

# The limit on the residual in ln(flux) in each iteration of the robust continuum fit.
_RESIDUAL_LIMITS = (3, 1, 0.3, 0.1, 0.1)

# `compute_importance` masks each of up to _MAX_WINDOWS windows in up to _MAX_STARS spectra.
_MAX_STARS = 200
_MAX_WINDOWS = 60
_WINDOW_FRACTION = 0.05  # of the samples


def get_observed_flux(model: Model, data: InputData) -> Array:
    """Return the flux of `data` on the grid of `model`, but in the unit of `data`.

    The result has shape (stars, samples), and is NaN where a sample is masked.
    """
    chunks = [
        rows.values if rows.mask is None else np.where(rows.mask, np.nan, rows.values)
        for rows in model.input.iter_rows(data)
    ]
    flux = np.vstack(chunks)[:, : model.input.flux_column_count]
    return flux * model.input.compute_unit_factor(data)


def compute_expected_flux(model: Model, data: InputData, estimates: Array | None = None) -> Array:
    """Return the flux that `model` expects for `data`, in the form of `get_observed_flux`.

    The decoder's flux is multiplied by a level and a smooth curve, both fitted to each star.
    `estimates`, of shape (stars, outputs), are predicted from `data` unless they are given.
    """
    if model.decoder is None:
        raise ValueError(
            f"the model {model.name} has no expected spectra, because it was stored without a "
            "decoder; train it again with stellarnn.train"
        )
    if estimates is None:
        estimates = model.predict_outputs(data).values
    decoded_flux = model.decoder.predict_flux(estimates) * model.input.compute_unit_factor(data)
    ratio = np.ma.masked_invalid(get_observed_flux(model, data) / decoded_flux)
    level = np.ma.median(ratio, axis=1, keepdims=True)
    if model.input.any_continuum:
        curves = build_legendre_basis(model.input.axis)
    else:
        curves = model.decoder.nuisance
    log_correction = _fit_smooth_curves(np.ma.log(ratio / level), curves)
    return decoded_flux * np.exp(log_correction) * level.filled(np.nan)


def _fit_smooth_curves(log_ratio: np.ma.MaskedArray, curves: Array) -> Array:
    """Return a robust fit of a constant plus `curves`, (samples, curves), to each row.

    `log_ratio` and the result have shape (stars, samples). Each iteration fits the clipped residual
    of the previous one, so that neither spikes nor gaps bias the fit.
    """
    basis = np.linalg.qr(np.column_stack([np.ones(len(curves)), curves])).Q
    fit = np.zeros(log_ratio.shape)
    for limit in _RESIDUAL_LIMITS:
        residual = (log_ratio - fit).filled(0).clip(-limit, limit)
        fit += residual @ basis @ basis.T
    return fit


def compute_importance(model: Model, spectra: Spectra) -> QTable:
    """Return the table of `Model.importance`, by masking windows of samples in `spectra`."""
    model_input = model.input
    if not isinstance(model_input, SpectralInput):
        raise ValueError(
            f"importance needs a model of spectra, but the model {model.name} takes observations"
        )
    model_input.require_kind(spectra)
    stride = max(math.ceil(len(spectra) / _MAX_STARS), 1)
    chunks = list(model_input.iter_rows(spectra[::stride]))
    baseline = np.vstack([model.predict_rows(rows).values for rows in chunks])
    if not np.isfinite(baseline).any():
        raise ValueError(f"importance needs a usable spectrum, got 0 of {len(baseline)}")

    # Windows are defined on the rank of each wavelength, since the grid need not be sorted.
    ranks = np.argsort(np.argsort(model_input.used_nm))
    sample_count = len(ranks)
    window_centres = np.linspace(0, sample_count - 1, min(_MAX_WINDOWS, sample_count)).round()
    mean_changes = []
    for centre in window_centres:
        is_in_window = abs(ranks - centre) <= _WINDOW_FRACTION * sample_count / 2
        changes = abs(_predict_with_masked_samples(model, chunks, is_in_window) - baseline)
        mean_changes.append(np.ma.masked_invalid(changes).mean(axis=0).filled(np.nan))
    curves = [np.interp(ranks, window_centres, changes) for changes in np.transpose(mean_changes)]

    columns = {"wavelength": model_input.wavelength}
    if model.classes:
        # The sum counts probability twice: where it leaves a class, and where it enters another.
        columns[model.classes.column or "label"] = np.sum(curves, axis=0) / 2
    else:
        for target, curve in zip(model.targets, curves, strict=True):
            columns[target.name] = curve
    return QTable(columns)


def _predict_with_masked_samples(
    model: Model, chunks: Sequence[InputArrays], sample_mask: Array
) -> Array:
    """Return the outputs, (stars, outputs), for `chunks` with `sample_mask`, (samples,), added."""
    values = []
    for rows in chunks:
        mask = np.zeros(rows.values.shape, bool) if rows.mask is None else rows.mask.copy()
        mask[:, : len(sample_mask)] |= sample_mask
        values.append(model.predict_rows(rows._replace(mask=mask)).values)
    return np.vstack(values)
