"""Run the small classifiers that decide from an ensemble's output whether to trust it.

See ReliabilityClassifier in model/targets.py.
"""

from ..base.buffers cimport Arena
from ..base.panel cimport PANEL_WIDTH
from ..base.simd cimport LANES, load, splat, store, vfloat
from ..base.vector_math cimport compute_log
from ..net.ensemble cimport EnsembleOutput
from ..net.layers cimport run_forward_pass
from ..net.mlp cimport Mlp


cdef ReliabilityChecks make_reliability_checks(targets, ambiguity, list references) except *:
    """Return views of each target's `label_support` and of `ambiguity`, any of which may be None.

    The objects that the result points into are appended to `references`.
    """
    model_classifiers = [*(target.label_support for target in targets), ambiguity]
    cdef Py_ssize_t target_count = len(targets)
    cdef Arena arena = Arena()
    references.append(arena)
    cdef ReliabilityClassifier* classifiers = <ReliabilityClassifier*>arena.allocate(
        len(model_classifiers) * sizeof(ReliabilityClassifier)
    )

    cdef Py_ssize_t max_values_size = 0
    cdef Py_ssize_t index
    cdef Mlp mlp
    for index, classifier in enumerate(model_classifiers):
        if classifier is None:
            classifiers[index].network = NULL
            continue
        mlp = classifier.network.build_mlp()
        if mlp.network.input_count != 2 * target_count or mlp.network.output_count != 2:
            raise ValueError(
                f"a reliability classifier must have {2 * target_count} inputs and 2 outputs, "
                f"got {mlp.network.input_count} and {mlp.network.output_count}"
            )
        references.append((mlp, classifier))
        classifiers[index].network = &mlp.network
        classifiers[index].weights = mlp.get_weights(classifier.network.weights)
        classifiers[index].threshold = classifier.threshold
        max_values_size = max(max_values_size, mlp.network.values_size)

    # The scratch holds the lines of scores, the lines of inputs, and one network's values.
    cdef Py_ssize_t line_count = (target_count + 1) + 2 * target_count
    return ReliabilityChecks(classifiers, target_count, line_count * PANEL_WIDTH + max_values_size)


cdef inline void write_classifier_inputs(
    EnsembleOutput output, Py_ssize_t target_count, Py_ssize_t lane_count, float* inputs
) noexcept nogil:
    """Fill `inputs` with the mean of each target, and then the logarithm of each variance."""
    cdef vfloat variance_floor = splat(1e-12)
    cdef float* log_variances = inputs + target_count * PANEL_WIDTH
    cdef vfloat variance
    cdef Py_ssize_t line, vector, offset
    for line in range(target_count):
        for vector in range(lane_count // LANES):
            offset = line * PANEL_WIDTH + vector * LANES
            variance = load(output.variance + offset) + variance_floor
            store(inputs + offset, load(output.mean + offset))
            store(log_variances + offset, compute_log(variance))


cdef inline void run_classifier(
    const ReliabilityClassifier* classifier, const float* inputs, float* values,
    Py_ssize_t lane_count, float* scores,
) noexcept nogil:
    """Write one line of `scores`: the log odds of failing minus the threshold, or 0 if absent."""
    cdef Py_ssize_t vector, lane
    if classifier.network == NULL:
        for vector in range(lane_count // LANES):
            store(scores + vector * LANES, splat(0))
        return
    cdef const float* logits = run_forward_pass(
        classifier.network, classifier.weights, inputs, values, lane_count
    )
    cdef vfloat log_odds
    for vector in range(lane_count // LANES):
        lane = vector * LANES
        log_odds = load(logits + PANEL_WIDTH + lane) - load(logits + lane)
        store(scores + lane, log_odds - splat(classifier.threshold))


cdef const float* score_reliability(
    const ReliabilityChecks* checks, EnsembleOutput output, float* scratch, Py_ssize_t lane_count
) noexcept nogil:
    """Return a panel, within `scratch`, with a line per classifier: positive where a row fails."""
    cdef Py_ssize_t classifier_count = checks.target_count + 1
    cdef float* scores = scratch
    cdef float* inputs = scores + classifier_count * PANEL_WIDTH
    cdef float* values = inputs + 2 * checks.target_count * PANEL_WIDTH
    cdef Py_ssize_t index
    write_classifier_inputs(output, checks.target_count, lane_count, inputs)
    for index in range(classifier_count):
        run_classifier(
            &checks.classifiers[index], inputs, values, lane_count, scores + index * PANEL_WIDTH
        )
    return scores
