"""Types of the kernels' arrays, which are all aligned, C-contiguous and in native byte order."""

import numpy as np
from numpy.typing import NDArray

type Float32Array = NDArray[np.float32]
type Float64Array = NDArray[np.float64]
type IntegerArray = NDArray[np.integer]
type BoolArray = NDArray[np.bool]

# Shape (rows, columns), float32 or float64.
type FloatMatrix = NDArray[np.floating]

# X of shape (rows, inputs), then the targets, their weights and their variances, each of shape
# (rows, targets).
type ExampleArrays = tuple[FloatMatrix, FloatMatrix, FloatMatrix | None, FloatMatrix | None]

# The training and validation losses, of shape (iterations, 2), and the reason for stopping.
type TrainingHistory = tuple[Float64Array, str]
