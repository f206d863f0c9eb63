from ..arrays import Float32Array, Float64Array, FloatMatrix

BASIS_PADDING: int

def expand_coefficients(
    basis: Float64Array,
    covariance_weights: Float32Array,
    scale: float,
    coefficients: Float64Array,
    errors: FloatMatrix | None,
    correlations: FloatMatrix | None,
    flux: Float32Array,
    flux_error: Float32Array,
    first_column: int,
    thread_count: int,
) -> None:
    """Write the spectra, and their errors if there are any, from `first_column` on."""
