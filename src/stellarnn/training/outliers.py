"""Generic inliers and outliers for the novelty detector of a model of spectra.

All rows are at a level of 1, and have no auxiliary inputs.
"""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d

from .._utils.validation import Array
from ..model.continuum_basis import build_legendre_basis
from ..model.inputs import InputArrays, SpectralInput
from ..spectra.planck import compute_black_body
from ..spectra.units import compute_shape_factor, get_flux_kind
from ..synthetic.non_stellar import shuffle_classes, simulate_non_stellar_by_class
from .augmentation import (
    add_broad_features,
    add_noise,
    add_spikes,
    corrupt_samples,
    draw_log_uniform,
    flatten_continuum,
    normalize_flux,
    randomize_continuum,
    select_visibly_changed,
)
from .outlier_classes import OutliersByClass, concatenate_outliers, label_outliers
from .pca import compute_principal_components, remove_projection

_SMOOTH_COMPONENT_COUNT = 12  # the residual of these principal components is the fine structure
_MAX_COMPONENT_ROWS = 5000
_WIEN_CONSTANT_NM_K = 3e6  # rounded
_RUNNING_MEAN_WIDTH_COUNT = 16


def resample_inliers(
    rows: InputArrays, count: int, rng: Generator, real_count: int | None = None
) -> InputArrays:
    """Return `count` rows: up to `real_count` of `rows`, by default all, and then synthetic ones.

    A synthetic row blends two stars, and gets the fine structure of others and fresh noise. A
    detector would memorise plain copies, and then flag every new star.
    """
    star_count = len(rows.values)
    resampled = rows.take(np.resize(rng.permutation(star_count), count))
    if real_count is None:
        real_count = star_count
    if count <= real_count:
        return resampled

    copies = resampled.values[real_count:]  # a view, which is changed in place
    per_row = (len(copies), 1)
    copies += rng.uniform(0, 0.5, per_row) * (rng.choice(rows.values, len(copies)) - copies)
    component_count = min(_SMOOTH_COMPONENT_COUNT, star_count // 8)
    smooth_basis, _ = compute_principal_components(rows.values, component_count)
    fine_structure = remove_projection(smooth_basis, rows.values)
    for _ in range(2):
        copies += rng.normal(0, 0.5, per_row) * rng.choice(fine_structure, len(copies))
    if resampled.errors is not None:
        errors = resampled.errors[real_count:]
        copies += 0.7 * errors * rng.standard_normal(copies.shape, np.float32)
    return resampled


def simulate_unstated_noise(inliers: InputArrays, rng: Generator) -> OutliersByClass:
    """Add noise, but no errors, to the `inliers` that have no errors.

    A model that is trained on noiseless spectra would state far too small errors for these.
    """
    assert inliers.errors is not None
    noiseless = InputArrays(inliers.values[~inliers.errors.any(axis=1)])
    return label_outliers(add_noise(noiseless, rng).values, "unstated_noise")


def draw_non_stellar(wavelength_nm: Array, count: int, rng: Generator) -> tuple[Array, Array]:
    """Return F_λ of `count` non-stellar objects, (count, samples), and the class name of each."""
    return shuffle_classes(simulate_non_stellar_by_class(wavelength_nm, count, rng), count, rng)


def simulate_outliers(
    inliers: InputArrays,
    model_input: SpectralInput,
    count: int,
    extra_flux: Mapping[str, Array],
    rng: Generator,
) -> OutliersByClass:
    """Return non-stellar objects, noise, defective copies of `inliers`, and extra classes.

    Parameters
    ----------
    inliers : InputArrays
        Ordinary spectra, with errors.
    model_input : SpectralInput
        Gives their wavelengths, their kind of flux, and whether the continuum matters.
    count : int
        Sets the size of each class, which has from 0.1 to 0.7 times as many rows.
    extra_flux : mapping from str to ndarray of shape (rows, samples)
        Additional outliers by class name. Each class is resampled to `count` / 2 rows.
    rng : Generator
        The source of all random draws.
    """
    simulator = _OutlierSimulator(inliers, model_input, rng)
    tenth = count // 10
    parts = simulator.simulate_classes(tenth)
    for class_name, flux in extra_flux.items():
        if len(flux):
            resampled = flux[np.resize(rng.permutation(len(flux)), count // 2)]
            parts.append(label_outliers(simulator.match_continuum(resampled), class_name))
    outliers = concatenate_outliers(
        [label_outliers(normalize_flux(part.rows.values), part.class_names) for part in parts]
    )
    return outliers.replace_rows(_add_inlier_noise(outliers.rows.values, inliers, rng))


class _OutlierSimulator:
    """Simulates each generic class of outlier on the wavelengths of a model."""

    def __init__(self, inliers: InputArrays, model_input: SpectralInput, rng: Generator) -> None:
        self._inliers = inliers
        self._model_input = model_input
        self._rng = rng
        self._wavelength_nm = model_input.nm[model_input.used_indices]
        self._wavelength_order = np.argsort(self._wavelength_nm)
        self._legendre_basis = build_legendre_basis(self._wavelength_nm)
        self._is_normalised = get_flux_kind(model_input.flux_unit) == "normalised flux"

    def simulate_classes(self, unit_count: int) -> list[OutliersByClass]:
        """Return the outliers of each class, with a small multiple of `unit_count` rows each."""
        rng = self._rng
        wavelength_nm = self._wavelength_nm
        per_row = (unit_count, 1)
        copies = self._draw_inliers(2 * unit_count).values
        relative_shift = rng.uniform(0.03, 0.3, per_row) * rng.choice([-1, 1], per_row)
        shift = (relative_shift * len(wavelength_nm)).round()
        # A black body of this temperature peaks in the range, or somewhat to the red of it.
        temperature = _WIEN_CONSTANT_NM_K / np.median(wavelength_nm) * rng.uniform(0.6, 1, per_row)

        parts = [self._simulate_non_stellar(7 * unit_count)]
        parts.append(
            label_outliers(self._shift_rows(copies[:unit_count], shift), "wavelength_shift")
        )
        bluer_copies = self._tilt_blueward(copies[unit_count:], temperature)
        if not self._model_input.any_continuum:
            parts.append(label_outliers(bluer_copies, "wrong_slope"))
        noise_mean = rng.choice([0, 1, 3, 10], per_row)
        noise = rng.normal(noise_mean, 1, (unit_count, len(wavelength_nm)))
        parts.append(label_outliers(noise, "noise"))
        if not self._model_input.any_continuum:
            parts += self._simulate_wrong_continua(copies, 4 * unit_count)
        parts.append(self._simulate_end_spikes(copies))
        parts.append(self._simulate_small_shifts(4 * unit_count))
        corrupted = corrupt_samples(self._draw_inliers(4 * unit_count).values, rng)
        parts.append(label_outliers(corrupted, "corrupted"))
        return parts

    def match_continuum(self, flux: Array) -> Array:
        """Treat the continuum as that of the inliers was, so that it cannot identify an outlier."""
        if self._model_input.any_continuum:
            change_continuum = randomize_continuum
        elif self._is_normalised:
            change_continuum = flatten_continuum
        else:
            return flux
        rows = InputArrays(normalize_flux(flux))
        return change_continuum(self._legendre_basis, rows, self._rng).values

    def _draw_inliers(self, count: int) -> InputArrays:
        return self._inliers.take(self._rng.integers(len(self._inliers.values), size=count))

    def _simulate_non_stellar(self, count: int) -> OutliersByClass:
        f_lambda, class_names = draw_non_stellar(self._wavelength_nm, count, self._rng)
        flux = f_lambda / compute_shape_factor(self._model_input.flux_unit, self._wavelength_nm)
        return label_outliers(self.match_continuum(flux), class_names)

    def _shift_rows(self, flux: Array, shift: Array) -> Array:
        """Shift each row along the wavelength by `shift`, (rows, 1), a whole number of samples."""
        order = self._wavelength_order
        source_ranks = (np.argsort(order) + shift.astype(int)).clip(0, len(order) - 1)
        return np.take_along_axis(flux, order[source_ranks], axis=1)

    def _tilt_blueward(self, flux: Array, temperature: Array) -> Array:
        """Tilt each row as if its `temperature`, (rows, 1) in K, were 3 to 10 times as high."""
        higher_temperature = temperature * self._rng.uniform(3, 10, temperature.shape)
        hot_body = compute_black_body(self._wavelength_nm, higher_temperature)
        return flux * hot_body / compute_black_body(self._wavelength_nm, temperature)

    def _simulate_wrong_continua(self, copies: Array, feature_count: int) -> list[OutliersByClass]:
        """Return `feature_count` inliers with a broad feature, and `copies` without a continuum."""
        stars = self._draw_inliers(feature_count).values
        with_features = add_broad_features(stars, self._wavelength_order, self._rng)
        parts = [label_outliers(with_features, "broad_feature")]
        if not self._is_normalised:
            flattened = flatten_continuum(self._legendre_basis, InputArrays(copies), self._rng)
            parts.append(label_outliers(flattened.values, "flattened"))
            parts.append(label_outliers(self._divide_by_running_mean(copies), "flattened"))
        return parts

    def _divide_by_running_mean(self, flux: Array) -> Array:
        """Divide rows by a running mean, whose artefacts differ from those of a polynomial fit."""
        order = self._wavelength_order
        flattened = np.empty_like(flux)
        for row_indices in np.array_split(np.arange(len(flux)), _RUNNING_MEAN_WIDTH_COUNT):
            selection = np.ix_(row_indices, order)
            sorted_flux = normalize_flux(flux[selection])
            width = 3 + int(len(order) * self._rng.uniform(0.04, 0.3))
            mode = self._rng.choice(["reflect", "nearest"])
            running_mean = uniform_filter1d(abs(sorted_flux), width, mode=mode)
            flattened[selection] = sorted_flux / (running_mean + 0.01)
        return flattened

    def _simulate_end_spikes(self, flux: Array) -> OutliersByClass:
        """Add a spike at an end, where the components absorb it and the residual misses it."""
        columns = self._wavelength_order[self._rng.choice([0, 0, 0, 1, -2, -1], len(flux))]
        spiked = add_spikes(flux, columns, draw_log_uniform(3, 60, len(flux), self._rng))
        return label_outliers(select_visibly_changed(flux, spiked), "spike")

    def _simulate_small_shifts(self, count: int) -> OutliersByClass:
        """Shift inliers by 0.2% to 3% of the range. Such a shift easily goes undetected."""
        stars = self._draw_inliers(count)
        assert stars.errors is not None
        relative_size = draw_log_uniform(0.002, 0.03, (count, 1), self._rng)
        size = np.ceil(len(self._wavelength_nm) * relative_size)
        shifted = self._shift_rows(stars.values, size * self._rng.choice([-1, 1], size.shape))
        exceeds_noise = np.std(shifted - stars.values, axis=1) > 2 * np.mean(stars.errors, axis=1)
        return label_outliers(shifted[exceeds_noise], "wavelength_shift")


def _add_inlier_noise(flux: Array, inliers: InputArrays, rng: Generator) -> InputArrays:
    """Give each row of `flux` the errors of a random inlier, changing `flux` in place.

    A third also get that inlier's fine structure, and a third white noise. Otherwise the detector
    could identify outliers by their smoothness or their white noise alone.
    """
    assert inliers.errors is not None
    donor_indices = rng.integers(len(inliers.values), size=len(flux))
    errors = inliers.errors[donor_indices]
    treatment = rng.integers(3, size=len(flux))
    gets_fine_structure = treatment == 0
    gets_white_noise = treatment == 1

    smooth_basis, _ = compute_principal_components(
        inliers.values[:_MAX_COMPONENT_ROWS], _SMOOTH_COMPONENT_COUNT
    )
    donors = inliers.values[donor_indices[gets_fine_structure]]
    flux[gets_fine_structure] += remove_projection(smooth_basis.astype(np.float32), donors)
    sigma = errors[gets_white_noise]
    flux[gets_white_noise] += sigma * rng.standard_normal(sigma.shape, np.float32)
    return InputArrays(flux, errors)
