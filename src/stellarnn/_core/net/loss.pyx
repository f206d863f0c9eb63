"""Compute the loss of a panel, and its derivatives with respect to the network's outputs.

Every target value t has a weight w and a label variance v. With outputs y, the losses are:

    squared        w / (1 + v) * (y - t)**2 / 2
    gaussian       w * ((y - t)**2 / s + log(s)) / 2
    laplace        w * (sqrt(2 * (y - t)**2 / s + 0.01) + log(s) / 2)
    cross_entropy  -w / (1 + v) * t * log(softmax(y))
    partial_label  -log(sum(t * softmax(y))), weighted by the t-weighted mean of w / (1 + v)

For gaussian and laplace, the second half of the outputs are log variances, and the total variance
is s = exp(log variance) + v.

Each `compute_<name>_loss` function handles the vector of rows that starts at `lane`. `outputs`
and `deltas` point to that vector in their first line. `row_mask` is 1 in the lanes of real rows
and 0 in padding lanes. The function stores the derivatives in `deltas`, and returns each row's
loss.
"""

from ..base.buffers cimport ceil_div
from ..base.panel cimport PANEL_WIDTH
from ..base.simd cimport (
    LANES, is_less, load, maximum, minimum, mul_add, splat, square_root, store, vfloat,
)
from ..base.vector_math cimport compute_exp, compute_log, select_or_zero, sum_lanes
from .layers cimport CROSS_ENTROPY, GAUSSIAN, LAPLACE, SQUARED, Topology


cdef inline vfloat load_target(
    const LabelPanels* labels, Py_ssize_t line, Py_ssize_t lane
) noexcept nogil:
    return load(labels.targets + line * PANEL_WIDTH + lane)


cdef inline vfloat load_weight(
    const LabelPanels* labels, Py_ssize_t line, Py_ssize_t lane
) noexcept nogil:
    return load(labels.weights + line * labels.weight_stride + lane)


cdef inline vfloat load_variance(
    const LabelPanels* labels, Py_ssize_t line, Py_ssize_t lane
) noexcept nogil:
    return load(labels.variances + line * labels.variance_stride + lane)


cdef inline vfloat load_precision(
    const LabelPanels* labels, Py_ssize_t line, Py_ssize_t lane
) noexcept nogil:
    """Return w / (1 + v), without a division if there are no label variances."""
    if labels.variance_stride == 0:
        return load_weight(labels, line, lane)
    return load_weight(labels, line, lane) / (splat(1) + load_variance(labels, line, lane))


cdef inline vfloat compute_log_total_variance(
    vfloat total_variance, vfloat log_variance
) noexcept nogil:
    """Return log(s), which keeps growing with `log_variance` where `compute_exp` saturates."""
    return maximum(compute_log(total_variance), log_variance)


cdef inline vfloat compute_squared_loss(
    const LabelPanels* labels, Py_ssize_t target_count, Py_ssize_t lane, vfloat row_mask,
    const float* outputs, float* deltas,
) noexcept nogil:
    cdef vfloat doubled_loss = splat(0)
    cdef vfloat residual, delta
    cdef Py_ssize_t line
    for line in range(target_count):
        residual = load(outputs + line * PANEL_WIDTH) - load_target(labels, line, lane)
        delta = row_mask * load_precision(labels, line, lane) * residual
        store(deltas + line * PANEL_WIDTH, delta)
        doubled_loss = mul_add(delta, residual, doubled_loss)
    return doubled_loss * splat(0.5)


cdef inline vfloat compute_gaussian_loss(
    const LabelPanels* labels, Py_ssize_t target_count, Py_ssize_t lane, vfloat row_mask,
    const float* outputs, float* deltas,
) noexcept nogil:
    cdef vfloat loss = splat(0)
    cdef vfloat half_weight, residual, log_variance, variance, total_variance, half_delta
    cdef vfloat log_term
    cdef Py_ssize_t line
    for line in range(target_count):
        half_weight = row_mask * load_weight(labels, line, lane) * splat(0.5)
        residual = load(outputs + line * PANEL_WIDTH) - load_target(labels, line, lane)
        log_variance = load(outputs + (target_count + line) * PANEL_WIDTH)
        variance = compute_exp(log_variance)
        total_variance = variance + load_variance(labels, line, lane)

        half_delta = half_weight * residual / total_variance
        store(deltas + line * PANEL_WIDTH, half_delta + half_delta)
        store(
            deltas + (target_count + line) * PANEL_WIDTH,
            (half_weight - half_delta * residual) * (variance / total_variance),
        )
        log_term = half_weight * compute_log_total_variance(total_variance, log_variance)
        loss += mul_add(half_delta, residual, log_term)
    return loss


cdef inline vfloat compute_laplace_loss(
    const LabelPanels* labels, Py_ssize_t target_count, Py_ssize_t lane, vfloat row_mask,
    const float* outputs, float* deltas,
) noexcept nogil:
    cdef vfloat smoothing = splat(0.01)  # makes the loss differentiable at a residual of 0
    cdef vfloat loss = splat(0)
    cdef vfloat weight, residual, log_variance, variance, total_variance
    cdef vfloat scaled_residual, distance, delta, log_total_variance
    cdef Py_ssize_t line
    for line in range(target_count):
        weight = row_mask * load_weight(labels, line, lane)
        residual = load(outputs + line * PANEL_WIDTH) - load_target(labels, line, lane)
        log_variance = load(outputs + (target_count + line) * PANEL_WIDTH)
        variance = compute_exp(log_variance)
        total_variance = variance + load_variance(labels, line, lane)

        scaled_residual = (residual + residual) / total_variance
        distance = square_root(mul_add(scaled_residual, residual, smoothing))
        delta = scaled_residual * (weight / distance)
        store(deltas + line * PANEL_WIDTH, delta)
        store(
            deltas + (target_count + line) * PANEL_WIDTH,
            (weight - delta * residual) * (splat(0.5) * variance / total_variance),
        )
        log_total_variance = compute_log_total_variance(total_variance, log_variance)
        loss += weight * mul_add(splat(0.5), log_total_variance, distance)
    return loss


cdef inline vfloat load_weighted_target(
    const LabelPanels* labels, Py_ssize_t line, Py_ssize_t lane, vfloat row_mask
) noexcept nogil:
    return row_mask * load_precision(labels, line, lane) * load_target(labels, line, lane)


cdef inline vfloat compute_cross_entropy_loss(
    const LabelPanels* labels, Py_ssize_t class_count, Py_ssize_t lane, vfloat row_mask,
    const float* outputs, float* deltas,
) noexcept nogil:
    # `deltas` holds the softmax terms until the last loop.
    cdef vfloat term_sum
    cdef vfloat log_sum_exp = compute_softmax_terms(outputs, class_count, deltas, &term_sum)
    cdef vfloat target_sum = splat(0)
    cdef vfloat loss = splat(0)
    cdef vfloat target
    cdef Py_ssize_t line
    for line in range(class_count):
        target = load_weighted_target(labels, line, lane, row_mask)
        target_sum += target
        loss = mul_add(target, log_sum_exp - load(outputs + line * PANEL_WIDTH), loss)

    # delta = softmax * target_sum - target
    cdef vfloat term_scale = target_sum / term_sum
    for line in range(class_count):
        target = load_weighted_target(labels, line, lane, row_mask)
        store(deltas + line * PANEL_WIDTH, load(deltas + line * PANEL_WIDTH) * term_scale - target)
    return loss


cdef inline vfloat compute_candidate_term(
    const LabelPanels* labels, Py_ssize_t line, Py_ssize_t lane, const float* outputs,
    vfloat max_candidate_logit,
) noexcept nogil:
    """Return t * exp(logit - max_candidate_logit). The exponent is capped for non-candidates."""
    cdef vfloat exponent = load(outputs + line * PANEL_WIDTH) - max_candidate_logit
    return load_target(labels, line, lane) * compute_exp(minimum(exponent, splat(0)))


cdef inline vfloat compute_partial_label_loss(
    const LabelPanels* labels, Py_ssize_t class_count, Py_ssize_t lane, vfloat row_mask,
    const float* outputs, float* deltas,
) noexcept nogil:
    """Return the loss when the true class is any candidate: a class with a positive target."""
    cdef vfloat exclusion_penalty = splat(1e30)  # subtracted from the logits of non-candidates
    # Sums start at this value, so that a row without candidates stays finite. Its weight is 0.
    cdef vfloat epsilon = splat(1e-30)
    # `deltas` holds the softmax terms until the last loop.
    cdef vfloat term_sum
    cdef vfloat log_sum_exp = compute_softmax_terms(outputs, class_count, deltas, &term_sum)

    cdef vfloat target_sum = epsilon
    cdef vfloat weight = splat(0)
    cdef vfloat max_candidate_logit = -exclusion_penalty
    cdef vfloat target, penalty
    cdef Py_ssize_t line
    for line in range(class_count):
        target = load_target(labels, line, lane)
        target_sum += target
        weight = mul_add(target, load_precision(labels, line, lane), weight)
        penalty = select_or_zero(~is_less(splat(0), target), exclusion_penalty)
        max_candidate_logit = maximum(
            max_candidate_logit, load(outputs + line * PANEL_WIDTH) - penalty
        )
    weight *= row_mask / target_sum

    cdef vfloat candidate_sum = epsilon
    for line in range(class_count):
        candidate_sum += compute_candidate_term(labels, line, lane, outputs, max_candidate_logit)

    # delta = weight * (softmax over all classes - softmax over the candidates)
    cdef vfloat candidate_term, probability
    for line in range(class_count):
        candidate_term = compute_candidate_term(labels, line, lane, outputs, max_candidate_logit)
        probability = load(deltas + line * PANEL_WIDTH) / term_sum
        store(deltas + line * PANEL_WIDTH, weight * (probability - candidate_term / candidate_sum))
    return weight * (log_sum_exp - max_candidate_logit - compute_log(candidate_sum))


cdef inline vfloat make_row_mask(Py_ssize_t row_count) noexcept nogil:
    """Return a vector with 1 in the first `row_count` lanes, and 0 in the others."""
    cdef float[LANES] mask
    cdef int lane
    for lane in range(LANES):
        mask[lane] = 1 if lane < row_count else 0
    return load(mask)


cdef double compute_panel_loss(
    const Topology* network, const LabelPanels* label_panels, Py_ssize_t row_count,
    const float* outputs, float* deltas,
) noexcept nogil:
    """Return the summed loss of `row_count` rows, and store its derivatives in `deltas`.

    Padding lanes get a derivative of 0, so they add nothing to the gradient.
    """
    cdef LabelPanels labels = label_panels[0]  # a copy, which the stores below cannot alias
    cdef Py_ssize_t count = network.target_count
    cdef vfloat row_mask = splat(1)
    cdef vfloat loss = splat(0)
    cdef Py_ssize_t vector, lane
    for vector in range(ceil_div(row_count, LANES)):
        lane = vector * LANES
        if lane + LANES > row_count:
            row_mask = make_row_mask(row_count - lane)
        if network.loss == SQUARED:
            loss += compute_squared_loss(&labels, count, lane, row_mask, outputs, deltas)
        elif network.loss == GAUSSIAN:
            loss += compute_gaussian_loss(&labels, count, lane, row_mask, outputs, deltas)
        elif network.loss == LAPLACE:
            loss += compute_laplace_loss(&labels, count, lane, row_mask, outputs, deltas)
        elif network.loss == CROSS_ENTROPY:
            loss += compute_cross_entropy_loss(&labels, count, lane, row_mask, outputs, deltas)
        else:
            loss += compute_partial_label_loss(&labels, count, lane, row_mask, outputs, deltas)
        outputs += LANES
        deltas += LANES
    return sum_lanes(loss)
