import numpy as np
import pytest
from numpy.testing import assert_allclose

from stellarnn import diva

CENTRAL_ROW = 57


@pytest.mark.parametrize(
    ("row_offset", "cosmic_ray_electrons"), [(-10, 0), (-3, 1e6), (1, 0), (4, 0)]
)
def test_extract_offset_trace_matches_centred_trace(library, row_offset, cosmic_ray_electrons):
    centred_images = diva.expose(library[::1000], v_mag=12, frames=100)
    offset_images = np.roll(centred_images, row_offset, axis=2)
    offset_images[0, 50, CENTRAL_ROW + 12] += cosmic_ray_electrons

    expected = diva.extract(centred_images, frames=100).dispi
    assert_allclose(diva.extract(offset_images, frames=100).dispi, expected, atol=1)
