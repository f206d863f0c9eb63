"""Fitting the preprocessing steps to a training set.

Each step is fitted to the output of the steps before it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from .._core.infer.preprocess import Preprocessor
from .._utils.validation import Array
from ..model.feature_layout import FeatureLayout
from ..model.inputs import InputArrays, ModelInput, get_block_slices
from ..model.model import Model
from ..model.preprocessing import Asinh, Normalise, Project, RelativeNoise, Standardise, Step
from .pca import compute_principal_components, remove_projection

# A large training set is subsampled to about _MAX_VALUES values, but not below _MIN_ROWS rows.
_MAX_VALUES = 3_000_000
_MIN_ROWS = 4000

_NO_FLOOR = -1e4
_MIN_SPREAD = 1e-6
_CONSTANT_FEATURE_SPREAD = 1e-5  # a feature with a smaller standard deviation gets a gain of 0
_MIN_SPIKE_UNIT = 0.01  # as a fraction of the flux, however smooth the spectra are
_REFERENCE_COMPONENT = 10  # the index of the component that is scaled to a spread of 1
_MIN_RELATIVE_COMPONENT_SPREAD = 1e-3  # relative to the first component
_MAX_SCALED_COMPONENT_SPREAD = 12
# An auxiliary input is one feature among many, and its information may lie in a small part of its
# range, so it is amplified.
_AUXILIARY_GAIN = 4


def compute_features(steps: Sequence[Step], rows: InputArrays) -> Array:
    """Return the output of `steps`, (rows, features), for `rows` with all of a model's columns."""
    preprocessor = Preprocessor(rows.values.shape[1], steps)
    return preprocessor.compute_features(rows.values, rows.errors)


def compute_relative_noise(model: Model, rows: InputArrays) -> Array:
    """Return each row's error over its flux level, averaged over the noise groups: (rows,)."""
    features, layout = _run_steps(model.steps[:2], rows)  # Normalise and RelativeNoise
    return features[:, layout.noise].mean(axis=1)


def fit_preprocessing(
    model_input: ModelInput,
    rows: InputArrays,
    *,
    noise_groups: Mapping[str, int],
    component_count: int,
    whitening: float,
    residual_rank: int | None = None,
    ignored_shapes: Array | None = None,
    noiseless: InputArrays | None = None,
) -> tuple[Step, ...]:
    """Return the steps that turn `rows` into standardised principal components.

    Parameters
    ----------
    model_input : ModelInput
        Describes the columns of `rows`.
    rows : InputArrays
        The training examples.
    noise_groups : mapping from str to int
        For each block of samples, the number of groups in which its noise is measured.
    component_count : int
        The maximum number of principal components.
    whitening : float
        1 gives all components the same variance, and 0 keeps their ratios. Weak components hold
        mostly noise, which a network would overfit if they were amplified.
    residual_rank : int, optional
        As `Project.rank`. It cannot be combined with `ignored_shapes`.
    ignored_shapes : ndarray of shape (samples, shapes) or (samples,), optional
        Changes of ln flux that must not affect the features.
    noiseless : InputArrays, optional
        The rows that determine the components, so that none models noise. Default: `rows`.
    """
    stride = min(rows.values.size // _MAX_VALUES, len(rows.values) // _MIN_ROWS)
    rows = rows.take(slice(None, None, max(stride, 1)))

    relative_noise = _build_noise_step(model_input, noise_groups)
    steps: list[Step] = [_fit_normalisation(model_input, relative_noise, rows), relative_noise]
    has_errors = _find_rows_with_errors(steps, rows)
    group_widths = np.diff(relative_noise.bounds)
    steps.append(_fit_asinh(steps, rows, has_errors, group_widths, ignored_shapes is not None))

    standardisation, gain = _fit_sample_standardisation(steps, rows, has_errors)
    steps.append(standardisation)

    sample_gain = gain[: relative_noise.bounds[-1]]
    projection, component_spread = _fit_projection(
        steps, rows, sample_gain, component_count, residual_rank, ignored_shapes, noiseless
    )
    steps.append(projection)
    steps.append(_fit_feature_standardisation(steps, rows, projection, component_spread, whitening))
    return tuple(steps)


def _build_noise_step(model_input: ModelInput, noise_groups: Mapping[str, int]) -> RelativeNoise:
    """Return the step that measures the noise in equal groups of each block's samples."""
    block_slices = get_block_slices(model_input.blocks)
    edges = [
        np.linspace(block_slices[name].start, block_slices[name].stop, group_count + 1)
        for name, group_count in noise_groups.items()
    ]
    return RelativeNoise(np.unique(np.concatenate(edges).astype(np.int64)))


def _fit_normalisation(
    model_input: ModelInput, relative_noise: RelativeNoise, rows: InputArrays
) -> Normalise:
    """Return the step that divides by the first block's level, and scales the auxiliary inputs."""
    first_block_width = model_input.blocks[0].width
    is_in_first_block = np.arange(relative_noise.bounds[-1]) < first_block_width
    weight = np.where(is_in_first_block, 1 / first_block_width, 0)
    if not model_input.auxiliary:
        return Normalise(weight)

    # Each row is (centre, spread, is_magnitude). The identity yields the values to be scaled.
    identity = np.array([(0.0, 1, column.is_magnitude) for column in model_input.auxiliary])
    unscaled = Normalise(weight, identity)
    features, layout = _run_steps([unscaled, relative_noise], rows)
    values = features[:, layout.auxiliary_values]
    is_present = features[:, layout.auxiliary_presence] > 0
    scaling = identity.copy()
    for index in np.flatnonzero(is_present.any(axis=0)):
        present_values = values[is_present[:, index], index]
        low, centre, high = np.quantile(present_values, [0.05, 0.5, 0.95])
        spread = (high - low) or np.ptp(present_values) or 1
        scaling[index, :2] = centre, spread
    return replace(unscaled, auxiliary=scaling)


def _find_rows_with_errors(steps: Sequence[Step], rows: InputArrays) -> Array:
    features, layout = _run_steps(steps, rows)
    return features[:, layout.has_errors] > 0


def _fit_asinh(
    steps: Sequence[Step],
    rows: InputArrays,
    has_errors: Array,
    group_widths: Array,
    must_be_logarithmic: bool,
) -> Asinh:
    """Return an asinh that is linear only for the faintest flux, and within the typical noise.

    `must_be_logarithmic` narrows the linear range, since only a logarithm turns a factor of the
    flux into an offset that the projection can remove.
    """
    features, layout = _run_steps(steps, rows)
    softening = np.ones(layout.feature_count)
    faint_flux = _compute_positive_quantile(np.abs(features[:, layout.samples]), 0.1)
    softening[layout.samples] = faint_flux.clip(1e-3)
    if must_be_logarithmic:
        softening[layout.samples] /= 3
    if has_errors.any():
        median_noise = np.median(features[has_errors, layout.noise], axis=0)
        sample_noise = np.repeat(median_noise, group_widths)
        softening[layout.samples] = np.maximum(softening[layout.samples], sample_noise)
        low_noise = _compute_positive_quantile(features[:, layout.noise], 0.01)
        softening[layout.noise] = low_noise.clip(1e-8) / 3
    return Asinh(_as_float32(1 / softening))


def _fit_sample_standardisation(
    steps: Sequence[Step], rows: InputArrays, has_errors: Array
) -> tuple[Standardise, Array]:
    """Return the step that gives each feature a mean of 0 and a spread of 1, and its exact gain."""
    features, layout = _run_steps(steps, rows)
    offset, gain = _compute_offset_and_gain(features)
    floor = np.full(layout.feature_count, _NO_FLOOR)
    if has_errors.any():
        noise = layout.noise
        offset[noise], gain[noise] = _compute_offset_and_gain(features[has_errors, noise])
        # Errors below those of the training set, and missing errors, count as its smallest ones.
        min_noise = _compute_positive_quantile(features[:, noise], 0.001)
        floor[noise] = (min_noise - offset[noise]) * gain[noise]
    return Standardise(_as_float32(offset), _as_float32(gain), _as_float32(floor)), gain


def _fit_projection(
    steps: Sequence[Step],
    rows: InputArrays,
    sample_gain: Array,
    component_count: int,
    residual_rank: int | None,
    ignored_shapes: Array | None,
    noiseless: InputArrays | None,
) -> tuple[Project, Array]:
    """Return the projection on the principal components, and the spread of each component.

    The directions of `ignored_shapes` follow the components in the basis, which keeps them out of
    the residual. The next step gives them a gain of 0.
    """
    features, layout = _run_steps(steps, rows)
    samples = features[:, layout.samples].astype(np.float64)
    ignored_basis = np.empty((len(sample_gain), 0))
    if ignored_shapes is not None:
        # A constant is ignored too: normalising shifts ln flux by an amount that depends on shape.
        shapes = np.column_stack([ignored_shapes, np.ones(len(sample_gain))])
        ignored_basis = np.linalg.qr(shapes * sample_gain[:, None]).Q
        samples = remove_projection(ignored_basis, samples)

    component_count = min(component_count, len(samples) // 2)
    if noiseless is None:
        basis, _ = compute_principal_components(samples, component_count)
        spread = np.sqrt(np.mean((samples @ basis) ** 2, axis=0))
    else:
        noiseless_samples = compute_features(steps, noiseless)[:, layout.samples]
        signal = remove_projection(ignored_basis, noiseless_samples)
        basis, _ = compute_principal_components(signal, component_count)
        # The median keeps a few very noisy rows from setting the scale.
        spread = _compute_positive_quantile(abs(samples @ basis), 0.5)

    if residual_rank:
        residual_rank = min(residual_rank, basis.shape[1])
    residuals = remove_projection(basis[:, :residual_rank], samples)
    spike_gain = _compute_spike_gain(residuals, sample_gain)
    full_basis = np.hstack([basis, ignored_basis])
    projection = Project(_as_float32(full_basis), _as_float32(spike_gain), residual_rank)
    return projection, spread.clip(_MIN_SPREAD)


def _compute_spike_gain(residuals: Array, sample_gain: Array) -> Array:
    """Return 1 / the typical difference of each residual from the mean of its two neighbours."""
    padded = np.pad(residuals, ((0, 0), (1, 1)), "reflect")
    heights = padded[:, 1:-1] - (padded[:, 2:] + padded[:, :-2]) / 2
    typical_height = _compute_positive_quantile(abs(heights), 0.75)
    min_height = (_MIN_SPIKE_UNIT * sample_gain).clip(_MIN_SPREAD)
    return 1 / np.maximum(typical_height, min_height)


def _fit_feature_standardisation(
    steps: Sequence[Step],
    rows: InputArrays,
    projection: Project,
    component_spread: Array,
    whitening: float,
) -> Standardise:
    """Return the last step, which partly whitens the components and standardises the rest."""
    features, layout = _run_steps(steps, rows)
    offset, gain = _compute_offset_and_gain(features)
    component_gain = gain[layout.components]  # a view
    component_gain[: len(component_spread)] = _compute_whitening_gain(component_spread, whitening)
    component_gain[len(component_spread) :] = 0  # the ignored shapes
    gain[layout.auxiliary_values] *= _AUXILIARY_GAIN

    sample_count, basis_size = projection.basis.shape
    if (projection.rank or basis_size) >= sample_count:
        gain[layout.residual] = 0  # a complete basis leaves only rounding errors
    floor = np.full(layout.feature_count, _NO_FLOOR)
    return Standardise(_as_float32(offset), _as_float32(gain), _as_float32(floor))


def _compute_whitening_gain(spread: Array, whitening: float) -> Array:
    """Return the gains that make each component's spread proportional to spread^(1 − whitening)."""
    spread = np.maximum(spread, _MIN_RELATIVE_COMPONENT_SPREAD * spread[0])
    reference_spread = spread[min(_REFERENCE_COMPONENT, len(spread) // 4)]
    scaled_spread = (spread / reference_spread) ** (1 - whitening)
    return np.minimum(scaled_spread, _MAX_SCALED_COMPONENT_SPREAD) / spread


def _run_steps(steps: Sequence[Step], rows: InputArrays) -> tuple[Array, FeatureLayout]:
    """Return the features that `steps` compute from `rows`, and their layout."""
    return compute_features(steps, rows), FeatureLayout.from_steps(steps, rows.values.shape[1])


def _compute_positive_quantile(matrix: Array, quantile: float) -> Array:
    """Return a quantile of each column's positive values, or its maximum if it has none."""
    row_count, column_count = matrix.shape
    sorted_columns = np.sort(np.ascontiguousarray(matrix.T))
    first_positive = (sorted_columns <= 0).sum(axis=1)
    rank = np.minimum(first_positive + quantile * (row_count - first_positive), row_count - 1)
    return sorted_columns[np.arange(column_count), rank.astype(int)]


def _compute_offset_and_gain(features: Array) -> tuple[Array, Array]:
    """Return each column's mean and inverse standard deviation, which is 0 for a constant one."""
    spread = features.std(axis=0, dtype=np.float64)
    gain = 1 / np.where(spread > _CONSTANT_FEATURE_SPREAD, spread, np.inf)
    return features.mean(axis=0, dtype=np.float64), gain


def _as_float32(values: Array) -> Array:
    return np.ascontiguousarray(values, np.float32)
