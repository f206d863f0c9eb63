"""Detect rows whose features are unlike the training set. See model/novelty.py."""

from ..base.buffers cimport get_floats
from ..base.panel cimport PANEL_WIDTH
from ..base.simd cimport LANES, load, maximum, splat, store, vfloat
from ..net.layers cimport run_forward_pass
from ..net.mlp cimport Mlp


cdef NoveltyDetector make_novelty_detector(
    Mlp mlp, model_detector, Py_ssize_t feature_count
) except *:
    """Return a view of the Python `model_detector`, whose network has the topology `mlp`."""
    if mlp.network.input_count != feature_count or mlp.network.output_count != 2:
        raise ValueError(
            f"the novelty detector must have {feature_count} inputs and 2 outputs, "
            f"got {mlp.network.input_count} and {mlp.network.output_count}"
        )
    cdef NoveltyDetector detector
    detector.network = &mlp.network
    detector.weights = mlp.get_weights(model_detector.network.weights)
    detector.threshold = model_detector.threshold
    detector.low = get_floats(model_detector.low, feature_count)
    detector.high = get_floats(model_detector.high, feature_count)
    return detector


cdef void score_novelty(
    const NoveltyDetector* detector, const float* features, float* scratch, float* scores,
    Py_ssize_t lane_count,
) noexcept nogil:
    """Write one line of `scores`, which are positive for the outliers in the panel `features`.

    A score is the largest amount by which the log odds or any feature exceeds its limit.
    """
    cdef const float* logits = run_forward_pass(
        detector.network, detector.weights, features, scratch, lane_count
    )
    cdef vfloat log_odds, score, feature, above, below
    cdef Py_ssize_t vector, lane, line
    for vector in range(lane_count // LANES):
        lane = vector * LANES
        log_odds = load(logits + PANEL_WIDTH + lane) - load(logits + lane)
        score = log_odds - splat(detector.threshold)
        for line in range(detector.network.input_count):
            feature = load(features + line * PANEL_WIDTH + lane)
            above = feature - splat(detector.high[line])
            below = splat(detector.low[line]) - feature
            score = maximum(score, maximum(above, below))
        store(scores + lane, score)
