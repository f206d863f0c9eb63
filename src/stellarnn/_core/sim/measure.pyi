from ..arrays import Float32Array, Float64Array

def add_measurement_noise(
    values: Float32Array,
    variances: Float32Array,
    gain_squared: Float64Array,
    read_noise: float,
    seed: int,
    first_star: int,
    detector: int,
    thread_count: int,
) -> bool:
    """Add noise to `values` and re-estimate `variances`, in place. Return False if invalid."""
