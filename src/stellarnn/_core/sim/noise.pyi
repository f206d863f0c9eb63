from ..arrays import Float64Array, FloatMatrix

MAX_MEAN: float

def add_noise(
    means: FloatMatrix,
    draws: Float64Array,
    read_noise: float,
    seed: int,
    first_star: int,
    thread_count: int,
) -> bool:
    """Fill `draws` with noisy electrons. Return False if a mean is not in [0, MAX_MEAN]."""
