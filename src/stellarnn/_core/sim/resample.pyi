from scipy.sparse import csr_array

from ..arrays import FloatMatrix

def resample_spectra(
    matrix: csr_array, values: FloatMatrix, in_quadrature: bool, thread_count: int
) -> FloatMatrix:
    """Return `values @ matrix.T`, with the terms added in quadrature if `in_quadrature`."""
