import astropy.units as u
import numpy as np
from astropy.table import Table
from file_helpers import NM
from numpy.testing import assert_allclose, assert_array_equal
from support import FLAM

import stellarnn as snn
from stellarnn.io.merge_arms import merge_arms


def make_arm(nm, level, error):
    flux = np.full(len(nm), level) * u.Jy
    return snn.Spectra(nm * u.nm, flux, error * u.Jy, meta={"name": "Vega"})


def test_read_orders_in_rows_as_one_spectrum(tmp_path):
    columns = {"SPORDER": [1, 2], "WAVELENGTH": [NM, NM + 200] * u.nm, "FLUX": [NM, NM] * FLAM}
    Table(columns).write(tmp_path / "x1d.fits")
    star = snn.read(tmp_path / "x1d.fits")
    assert_array_equal(star.grid.nm, np.arange(400, 900, 10))
    assert_array_equal(star.flux.value, [np.r_[NM[:20], NM[20:] - 100, NM[10:]]])


def test_merge_arms_weights_overlap_by_inverse_variance():
    [star] = merge_arms([make_arm(NM[:16], 1.0, error=1), make_arm(NM[15:], 6.0, error=2)])
    assert_allclose(star.flux.value[0, 14:17], [1, 2, 6])
    assert_allclose(star.error.value[0, 14:17], [1, 1.25**-0.5, 2], rtol=1e-6)


def test_merge_arms_keeps_repeat_visits_separate():
    assert len(merge_arms([make_arm(NM, 1.0, error=1), make_arm(NM + 1, 1.0, error=1)])) == 2
