from ..base.buffers cimport Arena
from .layers cimport Topology
from .mlp cimport Mlp

# Networks of one topology whose outputs are averaged. The Python API calls this a committee.
cdef struct Ensemble:
    const Topology* network
    const float* weights  # prepared, one member after another
    Py_ssize_t member_count
    Py_ssize_t scratch_size  # for run_ensemble
    float inverse_temperature  # multiplies a classifier's logits

# Two panels with one line per target or class. `variance` directly follows `mean` in memory.
cdef struct EnsembleOutput:
    float* mean  # for a classifier, of the probabilities
    float* variance  # the variance among the members, plus the mean variance that they predict

cdef Ensemble make_ensemble(Mlp mlp, weights, double temperature, Arena arena) except *
cdef EnsembleOutput run_ensemble(
    const Ensemble* ensemble, const float* inputs, float* scratch, Py_ssize_t lane_count
) noexcept nogil
