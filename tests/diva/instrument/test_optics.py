import astropy.units as u
import numpy as np
from numpy.testing import assert_allclose

import stellarnn as snn
from stellarnn import diva
from stellarnn.diva.instrument.optics import build_optics


def test_prism_line_positions_follow_dispersion_curve():
    nm = np.arange(320.0, 1010)
    flux = np.full((2, len(nm)), 1e-3)
    flux[0, nm == 400] += 1
    flux[1, nm == 700] += 1
    prism = diva.Instrument.from_toml("prism")

    observations = diva.observe(snn.Spectra(nm * u.nm, flux * u.Jy), instrument=prism, noise=False)

    assert observations.uv is None
    # The preset's window starts at column 11. Its curve puts the lines 23 and 54 columns from 75.
    peak_columns = 11 + observations.dispi.argmax(axis=1)
    assert peak_columns.tolist() == [75 - 23, 75 - 54]


def test_row_fractions_sum_to_one_over_area_rows():
    instrument = diva.Instrument()
    rows = instrument.get_central_rows(instrument.area_rows)
    assert_allclose(build_optics(instrument).compute_row_fractions(rows).sum(axis=1), 1)
