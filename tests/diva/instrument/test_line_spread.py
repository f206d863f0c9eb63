import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtr

from stellarnn.diva.instrument.line_spread import integrate_line_spread


@pytest.mark.parametrize("sigma", [0, 1e-4])
def test_integrate_line_spread_diffraction_limit_matches_sinc_squared(sigma):
    # The central lobe of sinc² contains 90.28% of the light.
    actual = integrate_line_spread(np.array([-2.0, 0, 2]), np.array([[2.0]]), np.array([[sigma]]))
    assert_allclose(actual, [[-0.4514, 0, 0.4514]], atol=1e-3)


def test_integrate_line_spread_seeing_limit_matches_gaussian():
    x = np.linspace(-4, 4, 17)
    [actual] = integrate_line_spread(x, first_zero=np.array([[1e-4]]), sigma=np.array([[1.0]]))
    assert_allclose(actual, ndtr(x) - 0.5, atol=1e-3)
