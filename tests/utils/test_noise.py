import astropy.units as u
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import ARRAY_LAYOUTS

import stellarnn as snn

MEANS = np.arange(600, dtype=np.float32).reshape(20, 30)


@pytest.mark.parametrize("layout", ARRAY_LAYOUTS)
def test_add_noise_invariant_to_memory_layout(layout):
    means = ARRAY_LAYOUTS[layout](MEANS)
    assert_array_equal(snn.add_noise(means), snn.add_noise(MEANS))
    assert_array_equal(means, MEANS)


@pytest.mark.parametrize("shape", [(), (0,), (0, 5), (5, 0), (1,), (2, 3, 4)])
def test_add_noise_preserves_shape(shape):
    assert snn.add_noise(np.ones(shape)).shape == shape


def test_add_noise_distinct_for_each_seed_and_star():
    means = np.ones((50, 9))
    global_state = np.random.get_state()[1].copy()  # noqa: NPY002
    draws = [snn.add_noise(means, seed=seed) for seed in (0, 1, 2**32, 2**64 - 1)]
    draws.append(snn.add_noise(means, start=50))
    assert len(np.unique(draws)) == np.size(draws)
    assert_array_equal(np.random.get_state()[1], global_state)  # noqa: NPY002


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"electrons": [[1, 2], [3, np.nan]]}, r"finite.*electrons\[1, 1\] is nan"),
        ({"electrons": [np.inf]}, "finite"),
        ({"electrons": np.ma.array([1, 2], mask=[0, 1])}, "masked"),
        ({"electrons": [1, -1e-9]}, r"non-negative.*electrons\[1\]"),
        ({"electrons": [1e16]}, r"at most 1e\+15"),
        ({"electrons": ["a"]}, "real numbers"),
        ({"electrons": [1j]}, "real numbers"),
        ({"electrons": [[1], [1, 2]]}, "rectangular"),
        ({"read_noise": -1}, "read_noise must be at least 0"),
        ({"read_noise": np.nan}, "read_noise must be finite"),
        ({"read_noise": 2 * u.m}, "read_noise must be a number of electrons"),
        ({"seed": -1}, "seed"),
        ({"seed": 1.5}, "seed must be an integer"),
        ({"start": 2**62}, "start must be at most"),
        ({"threads": 0}, "threads"),
    ],
)
def test_add_noise_invalid_argument_raises(arguments, message):
    defaults = {"electrons": np.ones((2, 2))}
    with pytest.raises((ValueError, TypeError), match=message):
        snn.add_noise(**(defaults | arguments))


def test_add_noise_accepts_only_electron_quantities():
    counts = snn.add_noise([5, 50] * u.electron, 3 * u.electron)
    assert_array_equal(counts, snn.add_noise([5, 50], 3))
    with pytest.raises(ValueError, match="not in electron / s"):
        snn.add_noise([5, 50] * u.electron / u.s)
