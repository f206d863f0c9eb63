import numpy as np
import pytest
from astropy.table import Table
from support import assert_same_table

import stellarnn as snn
from stellarnn import diva


def sample_solar_type_prior(star_count, rng):
    limits = {"teff": (5250, 6500), "logg": (3, 5), "mh": (-0.3, 0.3), "ebv": (0, 0.1)}
    return Table({name: rng.uniform(low, high, star_count) for name, (low, high) in limits.items()})


def test_train_other_instrument_gives_accurate_storable_model(tmp_path, small_library):
    prism = diva.Instrument.from_toml("prism")
    model = diva.train(prism, small_library, sample_solar_type_prior, effort=0.03)
    model.save(tmp_path / "prism.fits")

    observations = diva.observe(small_library, v_mag=12, ebv=0.05, instrument=prism)
    table = diva.estimate(observations, model=snn.load(tmp_path / "prism.fits"))
    assert_same_table(table, model.predict(observations))
    assert np.abs(table["teff"].value - small_library.meta["teff"].value).mean() < 150


def test_train_prior_outside_library_raises():
    white_dwarf_prior = {"teff": [9e4], "logg": [8], "mh": [0], "ebv": [0]}
    with pytest.raises(ValueError, match="inside the library's grid"):
        diva.train(prior=white_dwarf_prior, effort=0.01)
