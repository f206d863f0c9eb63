"""Classify stars into Teff ranges: the "broad classifier" that the paper assumes but omits.

The protocol is given each star's true range, which a real survey would have to estimate.
"""

from functools import partial
from itertools import chain

import numpy as np
from astropy.table import Table

from ..._utils.progress import Progress
from ..._utils.threads import map_in_threads
from ..._utils.validation import Array
from ...diva import protocol
from ...diva.features import PARAMETERS
from ...diva.forecast.likelihood import compute_log_likelihood, stack_counts, stack_variances
from ...nn import Committee
from .ratios import summarize_ratios
from .side_experiments import COMPARISON_V_MAGS
from .study import Run, Study

_STARS_PER_CHUNK = 64  # limits the size of the matrix of stars by templates


def evaluate_range_classifiers(study: Study, progress: Progress) -> Table:
    """Return the accuracy of two classifiers, and their effect on the protocol's errors.

    The column "right" is the fraction of stars in the correct range, and "far_off" the fraction in
    neither that range nor an adjacent one. The remaining columns are the errors with the predicted
    range, divided by those with the true range.
    """
    row_groups = map_in_threads(partial(_evaluate_at_magnitude, study), COMPARISON_V_MAGS, progress)
    names = ("classifier", "v_mag", "right", "far_off", *PARAMETERS, "all")
    return Table(rows=list(chain.from_iterable(row_groups)), names=names)


def _evaluate_at_magnitude(study: Study, v_mag: float) -> list[tuple[str | float, ...]]:
    """Return the table row of each classifier at `v_mag`."""
    run = Run(v_mag, extinction=True)
    training, test = study.build_samples(run)
    training_ranges = protocol.get_label_ranges(training.Y)
    true_ranges = protocol.get_label_ranges(test.Y)
    committees = study.train_committees(run, training, training_ranges)
    ranges_by_classifier = {
        "network": _classify_with_network(study, training.X, training_ranges, test.X),
        "minimum distance": training_ranges[_find_nearest_templates(study, run)],
    }

    rows: list[tuple[str | float, ...]] = []
    for classifier, predicted_ranges in ranges_by_classifier.items():
        accuracy = float(np.mean(predicted_ranges == true_ranges))
        non_adjacent_fraction = float(np.mean(np.abs(predicted_ranges - true_ranges) > 1))
        predicted_labels = committees.predict(test.X, predicted_ranges)
        errors = protocol.compute_errors_by_range(predicted_labels, test.Y)
        ratios = summarize_ratios(errors, study.get_result(run).errors)
        rows.append((classifier, v_mag, accuracy, non_adjacent_fraction, *ratios))
    return rows


def _classify_with_network(
    study: Study, training_features: Array, training_ranges: Array, test_features: Array
) -> Array:
    """Train a committee of the protocol's size, and return the range index of each test star."""
    classes = np.unique(training_ranges)
    if len(classes) == 1:
        return np.full(len(test_features), classes[0])
    committee = Committee(
        protocol.HIDDEN_LAYER_SIZES,
        loss="cross_entropy",
        decay=1 / len(training_features),
        seed=study.seed,
        threads=1,
    )
    one_hot_ranges = training_ranges[:, None] == classes
    committee.fit(training_features, one_hot_ranges, max_iter=study.iteration_count)
    return classes[committee.predict(test_features).argmax(axis=1)]


def _find_nearest_templates(study: Study, run: Run) -> Array:
    """Return, for each test star, the index of the noiseless training example of lowest χ²."""
    is_training = np.tile(study.is_training, len(protocol.EBV_STEPS))
    templates = stack_counts(study.observe(run, noise=False))[is_training].astype(np.float64)
    test_observations = study.observe(run)[~is_training]
    counts = stack_counts(test_observations)
    weights = 1 / stack_variances(test_observations).clip(1)

    nearest_indices = []
    for start in range(0, len(counts), _STARS_PER_CHUNK):
        rows = slice(start, start + _STARS_PER_CHUNK)
        log_likelihood = compute_log_likelihood(counts[rows], weights[rows], templates)
        nearest_indices.append(log_likelihood.argmax(axis=1))
    return np.concatenate(nearest_indices)
