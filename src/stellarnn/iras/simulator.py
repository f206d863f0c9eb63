"""Simulate LRS spectra of known class."""

import numpy as np
from astropy.table import Table
from numpy.random import Generator
from numpy.typing import ArrayLike

from .._utils.validation import Array, as_real_array, check_integer, check_seed, require_all
from ..spectra.container import Spectra
from .classes import CLASS_COUNT, CLASSES
from .instrument import (
    CHANNELS,
    CHANNELS_UM,
    FLUX_UNIT,
    FWHM_UM,
    RAW_OVER_CORRECTED,
    add_instrument_errors,
)
from .source_spectra import classify_sources, compute_line_peaks, compute_spectrum
from .sources import Sources, draw_sources

MAX_SPECTRA = 1_000_000
_FLUX_SCALE = 1e-11 * FLUX_UNIT
_GAIN_SIGMA = 0.04
_ROWS_PER_CHUNK = 1000
# The limits on the number of candidates in one round of rejection sampling.
_MIN_CANDIDATES, _MAX_CANDIDATES = 2000, 50_000

# Spectra are computed on this grid, and then convolved to the channels.
_FINE_GRID_UM = np.geomspace(7, 23.8, 160)
_CHANNEL_SIGMA_UM = FWHM_UM / 2.355


def _build_channel_profiles() -> Array:
    """Return the weight of each fine sample in each channel, in shape (160, 93)."""
    distance = (_FINE_GRID_UM[:, None] - CHANNELS_UM) / _CHANNEL_SIGMA_UM
    profiles = np.exp(-0.5 * distance**2) * np.gradient(_FINE_GRID_UM)[:, None]
    return profiles / profiles.sum(axis=0)


_CHANNEL_PROFILES = _build_channel_profiles()


def simulate(n: int, seed: int = 0, labels: ArrayLike | None = None, noise: bool = True) -> Spectra:
    """Simulate IRAS LRS spectra of known class.

    Parameters
    ----------
    n : int
        The number of spectra, from 0 to 1,000,000.
    seed : int, default 0
        The seed of the random numbers. The same seed gives the same spectra.
    labels : int or array_like of shape (n,), optional
        The class of all spectra, or of each one, from 0 to 16. By default the classes are equally
        frequent, in random order.
    noise : bool, default True
        Whether to add the instrument's noise, gain steps and baseline drifts.

    Returns
    -------
    `stellarnn.Spectra`
        λF_λ in W / m², on an arbitrary scale, in shape (n, 93). It has errors if ``noise`` is
        True. Its ``meta`` has the columns ``name``, ``label``, ``description`` and ``corrected``,
        which is True for the random half of the spectra that have the Cohen correction.

    Raises
    ------
    TypeError
        If ``n`` or ``seed`` is not an integer, or ``labels`` is not numeric.
    ValueError
        If ``n``, ``seed`` or a label is out of range, or ``labels`` has another shape.
    """
    count = check_integer("n", n, 0, MAX_SPECTRA)
    rng = np.random.default_rng(check_seed(seed))
    labels = _draw_balanced_labels(count, rng) if labels is None else _check_labels(labels, count)

    flux = observe_sources(draw_sources_by_class(labels, rng))
    is_corrected = rng.random(count) < 0.5
    flux[~is_corrected] *= RAW_OVER_CORRECTED
    error = None
    if noise:
        flux, error = add_instrument_errors(flux, draw_noise_levels(count, rng), _GAIN_SIGMA, rng)
        error = error * _FLUX_SCALE
    return Spectra(CHANNELS, flux * _FLUX_SCALE, error, meta=_build_meta(labels, is_corrected))


def _draw_balanced_labels(count: int, rng: Generator) -> Array:
    """Return `count` labels in random order. The sizes of the classes differ by at most 1."""
    return rng.permutation(np.resize(rng.permutation(CLASS_COUNT), count))


def _check_labels(labels: ArrayLike, count: int) -> Array:
    """Validate `labels`, and return them as `count` integers."""
    labels = as_real_array("labels", labels)
    require_all("labels", labels, np.isin(labels, range(CLASS_COUNT)), "classes from 0 to 16")
    if labels.shape not in ((), (count,)):
        raise ValueError(
            f"labels must be one class, or one for each of the {count} spectra, "
            f"got shape {labels.shape}"
        )
    return np.broadcast_to(labels, count).astype(int)


def _build_meta(labels: Array, is_corrected: Array) -> Table:
    descriptions = np.array([spectral_class.description for spectral_class in CLASSES])
    return Table(
        {
            "name": np.strings.add("simulated-", np.arange(len(labels)).astype(str)),
            "label": labels,
            "description": descriptions[labels],
            "corrected": is_corrected,
        }
    )


def draw_noise_levels(count: int, rng: Generator) -> Array:
    """Return the noise per channel of `count` spectra, relative to their mean flux."""
    return rng.lognormal(np.log(0.036), 0.75, count).clip(0, 0.2)


def draw_sources_by_class(labels: Array, rng: Generator) -> Sources:
    """Return one source of each class in `labels`, by rejection sampling."""
    example = draw_sources(1, rng)  # only for the names and shapes of the parameters
    sources = {name: np.empty((len(labels), values.shape[1])) for name, values in example.items()}
    unfilled_rows = [np.flatnonzero(labels == label) for label in range(CLASS_COUNT)]
    while unfilled_count := sum(len(rows) for rows in unfilled_rows):
        candidate_count = min(max(4 * unfilled_count, _MIN_CANDIDATES), _MAX_CANDIDATES)
        candidates = draw_sources(candidate_count, rng)
        candidate_labels = classify_sources(candidates)
        for label, rows in enumerate(unfilled_rows):
            accepted = np.flatnonzero(candidate_labels == label)[: len(rows)]
            for name, values in candidates.items():
                sources[name][rows[: len(accepted)]] = values[accepted]
            unfilled_rows[label] = rows[len(accepted) :]
    return sources


def observe_sources(sources: Sources, redshift: Array | None = None) -> Array:
    """Return the noiseless (n, 93) LRS spectra of `sources`, each with a mean of 1.

    `redshift` has the shape (n,). By default the sources are at rest.
    """
    count = len(sources["teff"])
    flux = np.empty((count, len(CHANNELS_UM)))
    for start in range(0, count, _ROWS_PER_CHUNK):
        rows = slice(start, start + _ROWS_PER_CHUNK)
        chunk = {name: values[rows] for name, values in sources.items()}
        redshift_factor = np.ones((1, 1)) if redshift is None else 1 + redshift[rows, None]
        flux[rows] = _observe_chunk(chunk, redshift_factor)
    return flux / flux.mean(axis=1, keepdims=True)


def _observe_chunk(sources: Sources, redshift_factor: Array) -> Array:
    """Convolve the spectra of `sources` to the channels, and add their unresolved lines."""
    fine_flux = compute_spectrum(sources, _FINE_GRID_UM / redshift_factor)
    # einsum, unlike BLAS, gives the same bits for any number of threads.
    flux = np.einsum("nf,fc->nc", fine_flux, _CHANNEL_PROFILES)
    line_microns, line_peaks = compute_line_peaks(sources)
    for rest_microns, peak in zip(line_microns, line_peaks.T, strict=True):
        distance = (CHANNELS_UM - rest_microns * redshift_factor) / _CHANNEL_SIGMA_UM
        flux += peak[:, None] * np.exp(-0.5 * np.minimum(distance**2, 60))
    return flux
