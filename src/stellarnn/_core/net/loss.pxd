from ..base.panel cimport PANEL_WIDTH
from ..base.simd cimport load, maximum, splat, store, vfloat
from ..base.vector_math cimport compute_exp, compute_log
from .layers cimport Topology

# The labels of one panel, with one line per target. Absent weights or variances are a single
# constant line with a stride of 0.
cdef struct LabelPanels:
    const float* targets
    const float* weights
    const float* variances
    Py_ssize_t weight_stride  # floats from one line to the next
    Py_ssize_t variance_stride

cdef double compute_panel_loss(
    const Topology* network, const LabelPanels* label_panels, Py_ssize_t row_count,
    const float* outputs, float* deltas,
) noexcept nogil


cdef inline vfloat compute_softmax_terms(
    const float* logits, Py_ssize_t class_count, float* terms, vfloat* term_sum
) noexcept nogil:
    """Return log(sum(exp(logits))) for one vector of `class_count` lines.

    The lines of `terms`, which may be those of `logits`, receive exp(logit - max(logits)), and
    `term_sum` their sum. The softmax is terms / term_sum.
    """
    cdef vfloat max_logit = load(logits)
    cdef vfloat term
    cdef Py_ssize_t line
    for line in range(1, class_count):
        max_logit = maximum(max_logit, load(logits + line * PANEL_WIDTH))
    term_sum[0] = splat(0)
    for line in range(class_count):
        term = compute_exp(load(logits + line * PANEL_WIDTH) - max_logit)
        store(terms + line * PANEL_WIDTH, term)
        term_sum[0] += term
    return max_logit + compute_log(term_sum[0])
