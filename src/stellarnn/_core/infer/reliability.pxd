from ..net.ensemble cimport EnsembleOutput
from ..net.layers cimport Topology

cdef struct ReliabilityClassifier:
    const Topology* network  # NULL for an absent classifier, which every row passes
    const float* weights
    float threshold  # on the log odds of failing

cdef struct ReliabilityChecks:
    # One classifier for each target's label support, and then one for ambiguity.
    const ReliabilityClassifier* classifiers
    Py_ssize_t target_count
    Py_ssize_t scratch_size

cdef ReliabilityChecks make_reliability_checks(targets, ambiguity, list references) except *
cdef const float* score_reliability(
    const ReliabilityChecks* checks, EnsembleOutput output, float* scratch, Py_ssize_t lane_count
) noexcept nogil
