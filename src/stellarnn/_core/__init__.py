"""Compiled Cython kernels, loaded from the build that matches this processor.

======== ==============================================================================
base     SIMD primitives, memory, threads, random bits and matrix products
net      The forward and backward passes of a multilayer perceptron, losses and ensembles
train    The training objective and the optimisers
infer    Inference with a whole model: preprocessing, imputation, calibration and flags
sim      Resampling, rendering and detector noise
======== ==============================================================================

A module's ``.pxd`` file declares what other kernels may use, and holds the functions that must
be inlined into them. Its ``.pyi`` file declares what Python may use. The Python layers validate
all user input; a kernel checks only the dtype, layout and size of the buffers that it reads.

Glossary
--------
vector, lane
    A vector is a SIMD register, and a lane is one of its elements. One instruction operates on
    all lanes at once. A vector holds ``LANES`` floats (4, 8 or 16, by instruction set) or
    ``DOUBLE_LANES`` doubles (half as many). ``base/simd.pxd`` lists the operations.
quad
    Four adjacent float lanes (128 bits). Shuffles within a quad are fast on every instruction
    set, so transposes are built from them.
row
    One star or training example: a row of a C-contiguous NumPy matrix.
panel, line
    A panel is up to ``PANEL_WIDTH`` (64) rows, transposed and converted to float32. Each column
    of the matrix becomes one line of ``PANEL_WIDTH`` contiguous floats::

                    row 0   row 1   ...   row 63
        line 0    [ x[0,0]  x[1,0]  ...   x[63,0] ]     panel[line * PANEL_WIDTH + row]
        line 1    [ x[0,1]  x[1,1]  ...   x[63,1] ]

    A vector loaded from a line holds one quantity for ``LANES`` different rows. Vector code on a
    panel therefore reads like scalar code for one row, narrow layers leave no lane idle, and no
    row affects another row's result. A panel's ``lane_count`` is its ``row_count`` rounded up to
    whole vectors; the extra lanes are padding. "Line" alone never means a cache line.
tile
    The part of a matrix product whose sums stay in vector registers during the whole inner loop.
    Tile sizes reach the inner loop as compile-time constants, through ``inline`` functions, so
    that the compiler unrolls the loops over a tile and keeps its arrays in registers.
arena
    An ``Arena`` object allocates cache-aligned memory, and frees all of it when it is itself
    deallocated. Kernels allocate from an arena before they release the GIL.
scratch
    Temporary memory that belongs to one thread. Its size is counted in floats.
job
    A struct that holds the arguments of one call, which all threads of that call share.

Reproducibility
---------------
On one instruction set, results have the same bits for any number of threads. Sums run in a fixed
order, and only an explicit ``mul_add`` fuses a multiplication with an addition. Reordering any
floating-point expression in a kernel changes predictions and trained weights.
"""

import os

from .cpu import list_instruction_sets as list_instruction_sets


def _select_instruction_set() -> str:
    """Return the instruction set named by STELLARNN_ISA, or else the fastest supported one."""
    supported = list_instruction_sets()
    requested = os.environ.get("STELLARNN_ISA", "").strip().lower()
    if not requested:
        return supported[0]
    if requested not in supported:
        raise ValueError(
            f"STELLARNN_ISA is {requested!r}, but this processor supports only: "
            f"{', '.join(supported)}"
        )
    return requested


isa = _select_instruction_set()

# Each instruction set has its own directory with the same subpackages. Redirecting the package's
# search path makes `stellarnn._core.net.mlp` resolve to `_core/<isa>/net/mlp`.
__path__[:] = [os.path.join(__path__[0], isa)]  # noqa: PTH118 (pathlib is slow to import)
