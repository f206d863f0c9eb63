from ..net.layers cimport Topology
from ..net.mlp cimport Mlp

cdef struct NoveltyDetector:
    const Topology* network  # its two outputs are the logits of "inlier" and "outlier"
    const float* weights
    float threshold  # on the log odds of "outlier"
    const float* low  # the permitted range of each feature
    const float* high

cdef NoveltyDetector make_novelty_detector(
    Mlp mlp, model_detector, Py_ssize_t feature_count
) except *
cdef void score_novelty(
    const NoveltyDetector* detector, const float* features, float* scratch, float* scores,
    Py_ssize_t lane_count,
) noexcept nogil
