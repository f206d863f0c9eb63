"""Compute the mean and the variance of the outputs of an ensemble of networks."""

from libc.string cimport memset

from ..base.buffers cimport (
    Arena, MatrixView, allocate_matrix, get_floats, get_unchecked_data, view_matrix,
)
from ..base.panel cimport (
    PANEL_WIDTH, count_lanes, count_panel_rows, count_panels, load_panel, store_panel,
)
from ..base.simd cimport LANES, load, mul_add, splat, store, vfloat
from ..base.thread_pool cimport run_parallel_loop
from ..base.vector_math cimport compute_exp
from .layers cimport Topology, is_classifier, prepare_weights, run_forward_pass
from .loss cimport compute_softmax_terms
from .mlp cimport Mlp


cdef Ensemble make_ensemble(Mlp mlp, weights, double temperature, Arena arena) except *:
    """Return the ensemble whose members have the rows of `weights`, of shape (members, weights).

    It is valid as long as `mlp`, `weights` and `arena` are.
    """
    cdef const Topology* network = &mlp.network
    cdef Py_ssize_t member_count = len(weights)
    if member_count == 0:
        raise ValueError("weights must have a row for at least one ensemble member, got 0 rows")
    cdef const float* member_weights = get_floats(weights, member_count * network.weight_count)

    cdef float* buffer
    cdef Py_ssize_t member
    if network.prepared_size:
        buffer = arena.allocate_floats(member_count * network.prepared_size)
        for member in range(member_count):
            prepare_weights(
                network, member_weights + member * network.weight_count, needs_gradient=False,
                buffer=buffer + member * network.prepared_size,
            )
        member_weights = buffer
    return Ensemble(
        network=network,
        weights=member_weights,
        member_count=member_count,
        scratch_size=network.values_size + 2 * network.target_count * PANEL_WIDTH,
        inverse_temperature=<float>(1 / temperature),
    )


cdef inline void apply_softmax(const Ensemble* ensemble, float* logits) noexcept nogil:
    """Replace one vector of each line of `logits` by the probabilities, at the temperature."""
    cdef Py_ssize_t class_count = ensemble.network.target_count
    cdef vfloat term_sum
    cdef Py_ssize_t line, offset
    for line in range(class_count):
        offset = line * PANEL_WIDTH
        store(logits + offset, load(logits + offset) * splat(ensemble.inverse_temperature))
    compute_softmax_terms(logits, class_count, logits, &term_sum)
    cdef vfloat normalisation = splat(1) / term_sum
    for line in range(class_count):
        offset = line * PANEL_WIDTH
        store(logits + offset, load(logits + offset) * normalisation)


cdef inline void accumulate_member(
    const Ensemble* ensemble, Py_ssize_t member, const float* outputs, EnsembleOutput result,
    Py_ssize_t lane,
) noexcept nogil:
    """Add one vector of a member's `outputs` to `result`, with Welford's online algorithm."""
    cdef Py_ssize_t target_count = ensemble.network.target_count
    cdef vfloat predicted_variance = splat(0)
    cdef vfloat value, deviation, mean, variance_term, variance
    cdef Py_ssize_t line, offset
    for line in range(target_count):
        offset = line * PANEL_WIDTH + lane
        if ensemble.network.output_count > target_count:
            predicted_variance = compute_exp(load(outputs + target_count * PANEL_WIDTH + offset))
        value = load(outputs + offset)
        mean = load(result.mean + offset)
        deviation = value - mean
        mean = mul_add(deviation, splat(1.0 / (member + 1)), mean)
        store(result.mean + offset, mean)

        variance_term = mul_add(deviation, value - mean, predicted_variance)
        variance = load(result.variance + offset)
        variance = mul_add(variance_term, splat(1.0 / ensemble.member_count), variance)
        store(result.variance + offset, variance)


cdef EnsembleOutput run_ensemble(
    const Ensemble* ensemble, const float* inputs, float* scratch, Py_ssize_t lane_count
) noexcept nogil:
    """Run every member on the panel `inputs`, and return their mean and variance.

    `scratch` holds one network's `values`, and then the result.
    """
    cdef const Topology* network = ensemble.network
    cdef Py_ssize_t weights_stride = max(network.weight_count, network.prepared_size)
    cdef Py_ssize_t mean_size = network.target_count * PANEL_WIDTH
    cdef EnsembleOutput result
    result.mean = scratch + network.values_size
    result.variance = result.mean + mean_size
    memset(result.mean, 0, 2 * mean_size * sizeof(float))

    cdef float* outputs
    cdef Py_ssize_t member, vector
    for member in range(ensemble.member_count):
        outputs = run_forward_pass(
            network, ensemble.weights + member * weights_stride, inputs, scratch, lane_count
        )
        for vector in range(lane_count // LANES):
            if is_classifier(network):
                apply_softmax(ensemble, outputs + vector * LANES)
            accumulate_member(ensemble, member, outputs, result, vector * LANES)
    return result


cdef struct EnsembleJob:
    Ensemble ensemble
    MatrixView X
    float* results  # (rows, 2 * targets): the means, and then the variances


cdef void predict_panel(
    const void* job_pointer, Py_ssize_t panel_index, float* scratch
) noexcept nogil:
    """Predict one panel of an `EnsembleJob`. `scratch` is the ensemble's, and then the inputs."""
    cdef const EnsembleJob* job = <const EnsembleJob*>job_pointer
    cdef Py_ssize_t first_row = panel_index * PANEL_WIDTH
    cdef Py_ssize_t row_count = count_panel_rows(job.X.row_count, first_row)
    cdef Py_ssize_t width = 2 * job.ensemble.network.target_count
    cdef float* inputs = scratch + job.ensemble.scratch_size
    load_panel(&job.X, NULL, first_row, row_count, inputs)
    cdef EnsembleOutput output = run_ensemble(
        &job.ensemble, inputs, scratch, count_lanes(row_count)
    )
    store_panel(output.mean, width, row_count, job.results + first_row * width, width)


def predict_ensemble(Mlp mlp not None, weights, X, int thread_count, double temperature=1):
    """Return the ensemble's mean and variance, each of shape (rows, targets).

    `weights` has shape (members, weights), and `X` shape (rows, inputs). For a classifier, the
    results describe the probabilities, after the logits have been divided by `temperature`.
    """
    cdef Py_ssize_t target_count = mlp.network.target_count
    cdef Arena arena = Arena()
    cdef EnsembleJob job
    job.ensemble = make_ensemble(mlp, weights, temperature, arena)
    job.X = view_matrix(X, mlp.network.input_count)
    results = allocate_matrix(job.X.row_count, 2 * target_count)
    job.results = <float*>get_unchecked_data(results)
    cdef Py_ssize_t scratch_size = job.ensemble.scratch_size + mlp.network.input_panel_size
    run_parallel_loop(
        predict_panel, &job, count_panels(job.X.row_count), scratch_size, thread_count
    )
    return results[:, :target_count], results[:, target_count:]
