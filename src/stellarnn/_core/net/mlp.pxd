cimport cython

from ..base.buffers cimport Arena
from .layers cimport Topology


@cython.final
cdef class Mlp:
    cdef Topology network
    cdef Arena arena
    cdef float* get_weights(self, weights) except NULL
