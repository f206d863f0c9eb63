"""Fit the generative model of `stellarnn.synthetic.empirical` to stellar libraries.

Each spectrum's ln flux is split into a continuum, which is a polynomial, and the rest, its "lines".
Most libraries have no reliable flux calibration, so only the lines are fitted to them. The continua
come from model atmospheres, corrected to match MILES.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from tempfile import TemporaryDirectory
from unittest.mock import patch

import astropy.units as u
import numpy as np
from numpy.polynomial import legendre
from optical_observing import interpolate_finite
from optical_stars import GRID_NM, HOT_DWARF_SUBTYPES, HOT_DWARF_TEFFS, LibraryStars
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import cdist
from sklearn.mixture import GaussianMixture

import stellarnn as snn
from stellarnn import optical
from stellarnn.nn import Committee, Schedule
from stellarnn.optical.alignment import get_aligner
from stellarnn.optical.resolution import build_templates
from stellarnn.spectra.atmospheres import get_label_array
from stellarnn.synthetic.empirical import (
    LIBRARY_FWHM_NM,
    SPECTRUM_LAYERS,
    STEP_KNOTS,
    SUBTYPE_KNOTS,
    TYPE_LAYERS,
    EmpiricalStars,
    load_empirical_stars,
    scale_labels,
)
from stellarnn.synthetic.telluric import TELLURIC_BANDS, is_outside_bands
from stellarnn.training.pca import compute_principal_components

MEMBER_COUNT = 4
SPECTRUM_EPOCHS = 1000
TYPE_EPOCHS = 1500
MIXTURE_COMPONENT_COUNT = 40
CLUSTER_COUNT = 24
PATTERNS_PER_CLUSTER = 40
PATTERN_TERM_COUNT = 160
RESAMPLED_LABEL_COUNT = 40_000
MIN_COMPLETE_FRACTION = 0.9  # of the samples, for a spectrum to count as complete

CONTINUUM_DEGREE = 5
# (samples, CONTINUUM_DEGREE + 1) orthonormal polynomials
CONTINUUM_BASIS = np.linalg.qr(
    legendre.legvander(np.linspace(-1, 1, len(GRID_NM)), CONTINUUM_DEGREE)
).Q
IS_OUTSIDE_TELLURIC_BANDS = is_outside_bands(GRID_NM, TELLURIC_BANDS)


def fit_spectrum_model(stars: LibraryStars) -> EmpiricalStars:
    """Fit everything except the type network, which `fit_type_network` adds."""
    scaled_labels = scale_labels(stars.labels)
    rarity_weights = _compute_rarity_weights(scaled_labels)
    lines = extract_lines(stars)
    fit_weights = _compute_fit_weights(lines, rarity_weights)

    networks = _train_spectrum_networks(scaled_labels, lines, fit_weights)
    mean_outputs = np.mean([network.predict(scaled_labels) for network in networks], axis=0)
    features = np.column_stack([mean_outputs, np.ones(len(mean_outputs))])
    spectrum_basis, residuals = _regress_samples(stars, features, lines, fit_weights)
    spectrum_basis = spectrum_basis + _fit_continuum_correction(stars, features, spectrum_basis)

    rng = np.random.default_rng(0)
    resampled_labels = rng.choice(
        scaled_labels, RESAMPLED_LABEL_COUNT, p=rarity_weights / rarity_weights.sum()
    )
    resampled_labels += rng.normal(0, [0.06, 0.1, 0.1], resampled_labels.shape)
    mixture = GaussianMixture(MIXTURE_COMPONENT_COUNT, random_state=0).fit(resampled_labels)
    cluster_centres, _ = kmeans2(resampled_labels, CLUSTER_COUNT, iter=30, minit="++", rng=rng)
    pattern_basis, patterns = _fit_residual_patterns(stars, residuals, cluster_centres)

    return EmpiricalStars(
        nm=GRID_NM,
        mixture_weights=mixture.weights_,
        mixture_means=mixture.means_,
        mixture_cholesky_factors=np.linalg.cholesky(mixture.covariances_),
        spectrum_weights=np.array([network.weights for network in networks]),
        spectrum_basis=spectrum_basis.astype(np.float32),
        cluster_centres=cluster_centres,
        patterns=patterns.astype(np.float32),
        pattern_basis=pattern_basis.astype(np.float32),
        type_weights=snn.Network(TYPE_LAYERS).weights,
    )


def fit_type_network(weights: EmpiricalStars, stars: LibraryStars) -> EmpiricalStars:
    """Return `weights` with a network that predicts the types of `stars`.

    Its inputs are the labels that `optical.estimate` gives, as they will be in use. The published
    labels are noisier, and would blur the relation.
    """
    is_in_range = (GRID_NM > 370) & (GRID_NM < 690)
    valid_fraction = np.isfinite(stars.ln_flux[:, is_in_range]).mean(axis=1)
    stars = stars.take(valid_fraction > MIN_COMPLETE_FRACTION)
    flux = np.exp(stars.ln_flux[:, is_in_range])
    spectra = snn.Spectra(GRID_NM[is_in_range] * u.nm, flux * u.one)
    with use_weights(weights):
        table = optical.estimate(spectra, LIBRARY_FWHM_NM * u.nm)
    labels = np.column_stack([np.log(table["teff"].value), table["logg"], table["mh"]])

    # The published scale of dwarfs extends the relation beyond the libraries' hottest stars.
    dwarf_labels = [(np.log(teff), 3.9, 0) for teff in HOT_DWARF_TEFFS]
    dwarf_types = [(subtype, 5) for subtype in HOT_DWARF_SUBTYPES]
    scaled_labels = scale_labels(np.vstack([labels, dwarf_labels]))
    types = np.vstack([stars.types, dwarf_types])
    types[:, 0] = np.interp(types[:, 0], SUBTYPE_KNOTS, STEP_KNOTS)
    target_weights = np.where(
        np.isfinite(types), _compute_rarity_weights(scaled_labels)[:, None], 0
    )

    committee = Committee(TYPE_LAYERS[1:-1], 1, "elu", "laplace", seed=0, scale_inputs=False)
    network = _train_network(committee, scaled_labels, types, target_weights, TYPE_EPOCHS)
    return replace(weights, type_weights=network.weights)


@contextmanager
def use_weights(weights: EmpiricalStars) -> Iterator[None]:
    """Make `stellarnn.optical` use `weights` and an empty model cache, within this context."""
    with (
        TemporaryDirectory() as cache_directory,
        patch.dict(os.environ, STELLARNN_CACHE=cache_directory),
        patch.object(EmpiricalStars, "read", return_value=weights),
    ):
        _clear_weight_caches()
        try:
            yield
        finally:
            _clear_weight_caches()


def _clear_weight_caches() -> None:
    for cached_function in (load_empirical_stars, get_aligner, build_templates):
        cached_function.cache_clear()


def compute_model_continua(labels: np.ndarray) -> np.ndarray:
    """Return the (stars, samples) continua in ln flux of the model atmospheres near `labels`."""
    models = snn.library()
    model_labels = get_label_array(models.meta)
    model_labels[:, 0] *= np.log(10)  # from log10 Teff to ln Teff
    axis_weights = (3, 1, 1)
    squared_distances = cdist(
        scale_labels(labels) * axis_weights,
        scale_labels(model_labels) * axis_weights,
        "sqeuclidean",
    )
    weights = np.exp(-(squared_distances - squared_distances.min(axis=1, keepdims=True)) / 0.08)
    weights /= weights.sum(axis=1, keepdims=True)

    ln_flux = np.log([np.interp(GRID_NM, models.grid.nm, row) for row in models.flux.value])
    coefficients = ln_flux @ CONTINUUM_BASIS
    coefficients[:, 0] = 0  # the level is arbitrary
    return weights @ coefficients @ CONTINUUM_BASIS.T


def extract_lines(stars: LibraryStars) -> np.ndarray:
    """Return each star's ln flux without its continuum, with gaps filled from similar stars."""
    coordinates = scale_labels(stars.labels) * (2, 1, 1)
    neighbour_weights = 1 / (cdist(coordinates, coordinates, "sqeuclidean") + 0.02) ** 4
    np.fill_diagonal(neighbour_weights, 0)
    is_valid = np.isfinite(stars.ln_flux)
    is_complete = is_valid.mean(axis=1) > MIN_COMPLETE_FRACTION

    lines = interpolate_finite(GRID_NM, GRID_NM, stars.ln_flux)
    # The first pass relies on the complete spectra. The second uses every valid sample.
    first_pass_weights = np.where(is_complete[:, None], 1, 1e-9) * is_valid
    for sample_weights in (first_pass_weights, is_valid):
        weighted_lines = _remove_continuum(lines) * sample_weights
        lines = neighbour_weights @ weighted_lines / (neighbour_weights @ sample_weights + 1e-30)
        # Each row is now its neighbours' mean. Put back the star's valid samples, with their
        # continuum matched to that mean. A partial spectrum constrains only a cubic.
        for row, samples in enumerate(is_valid):
            term_count = CONTINUUM_DEGREE + 1 if is_complete[row] else 4
            basis = CONTINUUM_BASIS[samples, :term_count]
            ln_flux = stars.ln_flux[row, samples]
            coefficients, *_ = np.linalg.lstsq(basis, ln_flux - lines[row, samples])
            lines[row, samples] = ln_flux - basis @ coefficients
    return _remove_continuum(lines)


def _remove_continuum(ln_flux: np.ndarray) -> np.ndarray:
    return ln_flux - ln_flux @ CONTINUUM_BASIS @ CONTINUUM_BASIS.T


def _compute_rarity_weights(scaled_labels: np.ndarray) -> np.ndarray:
    """Return a weight for each star that falls with the density of similar stars.

    Users observe far more hot stars and supergiants than the libraries contain.
    """
    squared_distances = cdist(scaled_labels, scaled_labels, "sqeuclidean")
    density = np.exp(-squared_distances / (2 * 0.35**2)).sum(axis=1)
    weights = (density + 2) ** -0.45
    return weights / weights.mean()


def _compute_fit_weights(lines: np.ndarray, rarity_weights: np.ndarray) -> np.ndarray:
    """Return weights that make a hot star's weak lines count as much as a cool star's bands."""
    line_rich_samples = lines[:, (GRID_NM > 400) & (GRID_NM < 650)][:, ::5]
    line_strength = np.std(np.diff(line_rich_samples), axis=1)
    weights = rarity_weights * (line_strength.clip(0.01) / np.median(line_strength)) ** -1.2
    return weights / weights.mean()


def _train_spectrum_networks(
    scaled_labels: np.ndarray, lines: np.ndarray, fit_weights: np.ndarray
) -> list[snn.Network]:
    """Return networks that predict the principal components of `lines` from `scaled_labels`."""
    centred_lines = lines - lines.mean(axis=0)
    clipped_lines = centred_lines.clip(-1.5, 1.5) * IS_OUTSIDE_TELLURIC_BANDS
    components, amplitudes = compute_principal_components(
        clipped_lines * fit_weights[:, None] ** 0.5, SPECTRUM_LAYERS[-1]
    )
    targets = centred_lines @ components
    # Training standardizes each target, so its weight has to restore its importance.
    target_weights = np.outer(fit_weights, (amplitudes / amplitudes.mean()) ** 0.5)
    networks = []
    for seed in range(MEMBER_COUNT):
        committee = Committee(
            SPECTRUM_LAYERS[1:-1], 1, "tanh", "squared", seed=seed, scale_inputs=False
        )
        networks.append(
            _train_network(committee, scaled_labels, targets, target_weights, SPECTRUM_EPOCHS)
        )
    return networks


def _train_network(
    committee: Committee,
    inputs: np.ndarray,
    targets: np.ndarray,
    target_weights: np.ndarray,
    epochs: int,
) -> snn.Network:
    """Train the one member of `committee`, and return it with outputs in the units of `targets`."""
    rng = np.random.default_rng(committee.seed)

    def draw_epoch(_epoch: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        # New jitter of the inputs in each epoch keeps the fitted function smooth.
        return inputs + rng.normal(0, 0.04, inputs.shape), targets, target_weights

    committee.anneal(draw_epoch, Schedule(epochs, learning_rate=0.01, batch_size=64, shrinkage=2))

    # Fold the scaling of the targets into the last layer, whose last row holds the biases.
    [network] = committee.networks
    *_, hidden_size, output_size = network.layers
    last_layer = network.weights[-(hidden_size + 1) * output_size :].reshape(-1, output_size)
    target_count = targets.shape[1]
    last_layer[:, :target_count] *= committee.y_scaling.scale
    last_layer[-1, :target_count] += committee.y_scaling.offset
    return network


def _regress_samples(
    stars: LibraryStars, features: np.ndarray, lines: np.ndarray, fit_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit each sample of ln flux to `features` by ridge regression, mainly where it was observed.

    Return the (features, samples) coefficients for `lines` plus the model continua, and the
    (stars, samples) leave-one-out residuals of `lines`.
    """
    ln_flux = lines + compute_model_continua(stars.labels)
    weights = np.where(np.isfinite(stars.ln_flux), 1, 0.02) * fit_weights[:, None]
    ridge = 0.1 * np.eye(features.shape[1])
    ridge[-1, -1] = 0  # the intercept is not penalized
    coefficients = np.empty((len(GRID_NM), features.shape[1]))
    residuals = np.empty(lines.shape)
    for sample in range(len(GRID_NM)):
        weighted_features = features * weights[:, sample, None]
        solver = np.linalg.solve(weighted_features.T @ features + ridge, weighted_features.T)
        coefficients[sample] = solver @ ln_flux[:, sample]
        fitted_lines = features @ (solver @ lines[:, sample])
        leverage = np.einsum("sf,fs->s", features, solver).clip(0, 0.5)
        residuals[:, sample] = (lines[:, sample] - fitted_lines) / (1 - leverage)
    return coefficients.T, residuals


def _fit_continuum_correction(
    stars: LibraryStars, features: np.ndarray, spectrum_basis: np.ndarray
) -> np.ndarray:
    """Return the term to add to `spectrum_basis`, so that its continua match those of MILES.

    MILES is the only library with a good flux calibration. Its F to K stars are bluer than the
    models for their labels, by 0.08 in E(B-V).
    """
    is_in_range = (GRID_NM > 358) & (GRID_NM < 738)
    is_valid = np.isfinite(stars.ln_flux)
    is_miles = is_valid[:, is_in_range].all(axis=1) & ~is_valid[:, GRID_NM > 745].any(axis=1)
    features = features[is_miles]
    residuals = stars.ln_flux[is_miles] - features @ spectrum_basis

    scaled_nm = np.interp(GRID_NM, GRID_NM[is_in_range][[0, -1]], (-1, 1))
    polynomials = legendre.legvander(scaled_nm, CONTINUUM_DEGREE)
    coefficients, *_ = np.linalg.lstsq(polynomials[is_in_range], residuals[:, is_in_range].T)
    coefficients = coefficients.T[:, 1:]  # the level is arbitrary

    # Reweighting moves the fit towards the median, because some stars were badly dereddened.
    ridge = 30 * np.diag(features.var(axis=0))  # 0 for the intercept
    weights = np.ones((len(features), 1))
    for _ in range(10):
        weighted_features = (weights * features).T
        solution = np.linalg.solve(
            weighted_features @ features + ridge, weighted_features @ coefficients
        )
        misfit = np.linalg.norm(coefficients - features @ solution, axis=1, keepdims=True)
        weights = 1 / np.maximum(misfit / 0.04, 1)
    return solution @ polynomials[:, 1:].T


def _fit_residual_patterns(
    stars: LibraryStars, residuals: np.ndarray, cluster_centres: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `pattern_basis` and the `patterns` of `EmpiricalStars`, from `residuals`."""
    is_valid = np.isfinite(stars.ln_flux)
    limit = 4 * _compute_row_rms(residuals)  # suppresses emission lines and artefacts
    residuals = residuals.clip(-limit, limit) * is_valid * IS_OUTSIDE_TELLURIC_BANDS
    rms = _compute_row_rms(residuals)
    for _ in range(3):  # impute a star's missing samples from its valid ones
        components, _ = compute_principal_components(residuals / rms**0.7, 25)
        residuals = np.where(is_valid, residuals, residuals @ components @ components.T)
    components, _ = compute_principal_components(residuals / rms**0.7, PATTERN_TERM_COUNT)
    coefficients = residuals @ components

    patterns = [
        _fit_cluster_patterns(coefficients, rms[:, 0], distances)
        for distances in cdist(cluster_centres, scale_labels(stars.labels))
    ]
    return components.T, np.array(patterns)


def _fit_cluster_patterns(
    coefficients: np.ndarray, rms: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    """Return the main axes of the `coefficients` of the stars near a cluster, scaled by their RMS.

    `rms` is the size of each star's residuals, and `distances` is its distance from the cluster.
    """
    bandwidth = max(np.sort(distances)[25], 0.3)  # includes at least 25 stars
    weights = np.exp(-((distances / bandwidth) ** 2))
    # One peculiar star must not dominate a cluster.
    weights /= np.maximum(rms / (2 * np.average(rms, weights=weights)), 1) ** 2
    weighted_coefficients = coefficients * np.sqrt(weights / weights.sum())[:, None]
    _, amplitudes, axes = np.linalg.svd(weighted_coefficients, full_matrices=False)
    return amplitudes[:PATTERNS_PER_CLUSTER, None] * axes[:PATTERNS_PER_CLUSTER]


def _compute_row_rms(values: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(values**2, axis=1, keepdims=True))
