from diva_helpers import observe_counts
from numpy.testing import assert_allclose

from stellarnn import diva
from stellarnn.diva.instrument.coverage import crop_library


def test_crop_library_preserves_counts(select_dwarfs):
    stars = select_dwarfs(4000, 9000)
    cropped = crop_library(stars, [diva.Instrument()])
    assert len(cropped.wavelength) < len(stars.wavelength)
    assert_allclose(observe_counts(cropped), observe_counts(stars), rtol=1e-5)
