import numpy as np
import pytest
from diva_helpers import repeat_star
from numpy.testing import assert_array_equal

import stellarnn as snn
from stellarnn import diva

# DIVA's sky and dark current in one pixel of one frame, and the variance of its read noise.
BACKGROUND_ELECTRONS = 11.424
READ_VARIANCE = 4


def test_expose_background_has_sky_dark_current_and_read_noise(select_dwarfs):
    images = diva.expose(repeat_star(select_dwarfs(4500), 1500), v_mag=11, frames=3, seed=1)
    assert images.shape == (1500, 150, 114)
    corner = images[:, 145:, :20]
    assert corner.mean() == pytest.approx(3 * BACKGROUND_ELECTRONS, rel=2e-3)
    assert corner.var() == pytest.approx(3 * (BACKGROUND_ELECTRONS + READ_VARIANCE), rel=0.015)


def test_expose_zeroth_order_only_on_request(select_dwarfs):
    star = select_dwarfs(4500)
    origin = (0, 122, 57)
    assert diva.expose(star, v_mag=8, zeroth_order=False)[origin] < 40
    assert diva.expose(star, v_mag=8, zeroth_order=True)[origin] > 500


def test_expose_nan_star_leaves_other_stars_unchanged(select_dwarfs):
    stars = select_dwarfs(5000, 6000)
    images = diva.expose(snn.Spectra(stars.wavelength, stars.flux * [[np.nan], [1]]))
    assert np.isnan(images[0]).all()
    assert_array_equal(images[1], diva.expose(stars[1], start=1)[0])


def test_render_no_stars_returns_empty_array(library):
    assert diva.render(library[:0]).shape == (0, 150, 114)
