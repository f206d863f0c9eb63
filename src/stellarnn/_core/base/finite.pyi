from ..arrays import BoolArray, FloatMatrix

def find_bad_samples(
    values: FloatMatrix, errors: FloatMatrix | None, mask: BoolArray | None
) -> BoolArray | None:
    """Return `mask`, updated in place, or a new mask of the bad samples; None if none is set."""
