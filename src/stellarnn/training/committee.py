"""Training a recipe's committee, and recording the range of its training labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .._utils.progress import Progress
from .._utils.threads import map_in_threads
from .._utils.validation import Array
from ..model.feature_layout import FeatureLayout
from ..model.preprocessing import Step
from ..model.targets import NO_EDGE, Classes, NetworkWeights, Target
from ..nn import Committee
from ..nn.scaling import Scaling
from .batch import Batch
from .preprocessing import compute_features
from .recipe import Recipe

# An estimate is flagged as EDGE within `_EDGE_MARGIN` times the label range of either end, or
# outside the `_EDGE_TAIL_QUANTILES` of the labels.
_EDGE_MARGIN = 0.005
_EDGE_TAIL_QUANTILES = (0.001, 0.999)
_UNREACHABLE_EDGE = 1e30

# Features, labels, weights and variances, as `Committee.anneal` takes them.
type _Dataset = tuple[Array, Array, Array | None, Array | None]


def fit_committee(
    recipe: Recipe,
    steps: Sequence[Step],
    first_version: Batch,
    seed: int,
    threads: int | None,
    progress: Progress,
) -> tuple[NetworkWeights, Scaling]:
    """Train the committee on the features of `steps`. Return its weights and its label scaling.

    `first_version` is version 0 of the training set, which the caller has already drawn.
    """
    is_excluded = _find_excluded_features(recipe, steps)

    def build_dataset(batch: Batch) -> _Dataset:
        features = compute_features(steps, batch.rows)
        features[:, is_excluded] = 0
        return features, batch.labels, batch.weight, batch.variance

    def build_version(version: int) -> _Dataset:
        if version == 0:
            return build_dataset(first_version)
        return build_dataset(recipe.training.draw_examples(version, seed))

    hyperparameters = recipe.hyperparameters
    # The Laplace loss fits the median, which minimises the absolute error and resists outliers.
    loss = "partial_label" if isinstance(recipe.outputs, Classes) else "laplace"
    committee = Committee(
        hyperparameters.hidden_sizes,
        members=hyperparameters.member_count,
        activation="elu",
        loss=loss,
        seed=seed,
        threads=threads,
        scale_inputs=False,
        precision=hyperparameters.precision,
    )
    get_epoch_dataset = _cycle_versions(
        build_version, recipe.training.version_count, hyperparameters.schedule.epochs, threads
    )
    validation = recipe.training.validation
    validation_dataset = None if validation is None else build_dataset(validation)
    committee.anneal(get_epoch_dataset, hyperparameters.schedule, validation_dataset, progress)

    weights = NetworkWeights.from_committee(committee)
    # These features are 0 only in training, so their untrained weights must be removed.
    for member_index in range(hyperparameters.member_count):
        input_weights, _ = get_first_layer(weights, member_index)
        input_weights[is_excluded] = 0
    return weights, committee.y_scaling


def get_first_layer(networks: NetworkWeights, member_index: int) -> tuple[Array, Array]:
    """Return writable views of one member's input weights, (inputs, units), and biases."""
    input_count, unit_count = networks.layers[:2]
    parameters = networks.weights[member_index, : (input_count + 1) * unit_count]
    parameters = parameters.reshape(input_count + 1, unit_count, copy=False)
    return parameters[:-1], parameters[-1]


def _find_excluded_features(recipe: Recipe, steps: Sequence[Step]) -> Array:
    """Return a mask of the features that only the novelty detector may use."""
    layout = FeatureLayout.from_steps(steps, recipe.input.column_count)
    is_excluded = np.zeros(layout.feature_count, bool)
    is_excluded[layout.spike] = True
    if not recipe.uses_error_features:
        is_excluded[layout.error_features] = True
    return is_excluded


def _cycle_versions(
    build_version: Callable[[int], _Dataset],
    version_count: int,
    epoch_count: int,
    threads: int | None,
) -> Callable[[int], _Dataset]:
    """Return a function from epoch to dataset. Versions are kept in memory only if they recur."""
    if version_count >= epoch_count:
        return build_version
    datasets = map_in_threads(build_version, range(version_count), threads=threads)
    return lambda epoch: datasets[epoch % version_count]


def fit_target_ranges(
    targets: Sequence[Target], examples: Batch, label_scaling: Scaling
) -> tuple[Target, ...]:
    """Return `targets` with the committee's scaling, and the range and edges of their labels."""
    fitted_targets = []
    for index, target in enumerate(targets):
        labels = examples.labels[:, index]
        if examples.weight is not None:
            labels = labels[examples.weight[:, index] > 0]
        scaled_target = replace(
            target,
            offset=float(label_scaling.offset[index]),
            scale=float(label_scaling.scale[index]),
        )
        fitted_targets.append(_fit_label_range(scaled_target, labels))
    return tuple(fitted_targets)


def _fit_label_range(target: Target, labels: Array) -> Target:
    """Return `target` with the range of `labels`, and the edges beyond which it is flagged."""
    low, tail_low, tail_high, high = np.quantile(labels, [0, *_EDGE_TAIL_QUANTILES, 1]).tolist()
    margin = _EDGE_MARGIN * (high - low)
    if target.is_extra:
        # The main targets can be right while an extra one is at its limit.
        edge_low, edge_high = -_UNREACHABLE_EDGE, _UNREACHABLE_EDGE
    else:
        edge_low = max(low + margin, tail_low)
        edge_high = min(high - margin, tail_high)
    if target.is_non_negative and not target.is_log and low < margin:
        # Zero is the physical limit of this quantity, and not an edge of the training data.
        edge_low = NO_EDGE
    return replace(target, low=low, high=high, edge_low=edge_low, edge_high=edge_high)
