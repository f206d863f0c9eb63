from ..base.buffers cimport Arena
from ..net.layers cimport Topology
from .objective cimport Objective

cdef struct KroneckerFactor:
    Py_ssize_t size
    float* moments  # (size + 1, size): the summed outer products, and one row of padding
    double* inverse  # (size, size)

cdef struct Preconditioner:
    int layer_count  # 0 makes the preconditioner the identity
    KroneckerFactor* input_factors  # A, for each layer
    KroneckerFactor* delta_factors  # D, for each layer
    double* left_product  # scratch for inv(A) G, transposed
    double* result_row  # scratch for one row of inv(A) G inv(D)

cdef int init_preconditioner(
    Preconditioner* preconditioner, const Objective* objective, Arena arena
) except -1
cdef void update_preconditioner(
    Preconditioner* preconditioner, Objective* objective, const float* weights,
    bint is_first_update,
) noexcept nogil
cdef void apply_preconditioner(
    const Preconditioner* preconditioner, const Topology* network, const float* gradient,
    float* result,
) noexcept nogil
