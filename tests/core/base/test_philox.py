import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stellarnn._core.base.philox import generate_philox_bits

pytestmark = pytest.mark.kernel


def test_philox_zero_counter_matches_published_vector():
    assert generate_philox_bits(0, 0, 0, 0) == (0xE169C58D_6627E8D5, 0x9B00DBD8_BC57AC4C)


@given(
    seed=st.integers(0, 2**64 - 1),
    position=st.integers(0, 2**63 - 1),
    draw=st.integers(0, 2**32 - 1),
    family=st.integers(0, 2**32 - 1),
)
def test_philox_matches_oracle(seed, position, draw, family):
    expected = oracles.generate_philox_bits(seed, position, draw, family)
    assert generate_philox_bits(seed, position, draw, family) == expected
