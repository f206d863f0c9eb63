import numpy as np
import pytest
from diva_helpers import select_samples

import stellarnn as snn
from stellarnn import diva
from stellarnn.diva.forecast.networks import ObserveOptions
from stellarnn.diva.forecast.trial import InstrumentTrial, draw_evaluation_set


def test_trial_uncovered_instrument_raises_unless_optional(small_library):
    is_covered = small_library.wavelength.value > 420
    red_flux = select_samples(small_library, is_covered)
    red_library = snn.Spectra(red_flux.wavelength, red_flux.flux, meta=small_library.meta)
    options = ObserveOptions(frames=100, extraction="sum", seed=0, band="V")
    with pytest.raises(ValueError, match="needs 200-1100 nm"):
        InstrumentTrial(diva.Instrument(), red_library, options)

    trial = InstrumentTrial(diva.Instrument(), red_library, options, is_optional=True)
    stars = draw_evaluation_set(trial.atmospheres, range_index=1, seed=0)
    assert np.isnan(list(trial.score_networks(stars, v_mag=12).errors.values())).all()
