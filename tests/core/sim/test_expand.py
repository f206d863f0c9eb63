import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from stellarnn._core.sim.expand import BASIS_PADDING, expand_coefficients

pytestmark = pytest.mark.kernel


@given(st.integers(2, 9), st.integers(1, 70), st.sampled_from([1, 5, 16, 65]), st.booleans())
def test_expand_coefficients_matches_oracle(term_count, sample_count, star_count, is_correlated):
    scale = 0.5
    first_column = 3
    rng = np.random.default_rng(sample_count)
    rows, columns = np.tril_indices(term_count, -1)
    basis = rng.normal(size=(term_count, sample_count))
    covariance_weights = np.vstack([basis**2, 2 * basis[rows] * basis[columns]]).T
    coefficients, errors = rng.uniform(0.5, 2, (2, star_count, term_count))
    correlation_matrices = np.tile(np.eye(term_count), (star_count, 1, 1))
    correlations = None
    if is_correlated:
        correlations = rng.uniform(-0.1, 0.1, (star_count, len(rows)))
        correlation_matrices[:, rows, columns] = correlations
        correlation_matrices[:, columns, rows] = correlations

    flux, flux_error = np.zeros((2, star_count, first_column + sample_count), np.float32)
    expand_coefficients(
        basis=np.pad(basis, ((0, 0), (0, -sample_count % BASIS_PADDING))),
        covariance_weights=np.ascontiguousarray(covariance_weights, np.float32),
        scale=scale,
        coefficients=coefficients,
        errors=errors,
        correlations=correlations,
        flux=flux,
        flux_error=flux_error,
        first_column=first_column,
        thread_count=2,
    )

    covariances = errors[:, :, None] * correlation_matrices * errors[:, None, :]
    variances = np.einsum("ts,ntu,us->ns", basis, covariances, basis)
    assert_allclose(flux[:, first_column:], scale * coefficients @ basis, rtol=1e-6, atol=1e-6)
    assert_allclose(flux_error[:, first_column:], scale * np.sqrt(variances), rtol=1e-4)
    assert not flux[:, :first_column].any()
