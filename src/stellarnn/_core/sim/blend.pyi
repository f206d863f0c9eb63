from ..arrays import Float32Array, IntegerArray

def blend_rows(
    log2_table: Float32Array, row_indices: IntegerArray, weights: Float32Array, thread_count: int
) -> Float32Array:
    """Return 2 ** (the weighted sum of some rows of `log2_table`), for each row of `weights`."""
