import numpy as np
import pytest
from numpy.testing import assert_allclose

import stellarnn as snn
from stellarnn.synthetic.priors import as_prior_sampler

STAR_TABLE = {"teff": [10_000], "logg": [4], "mh": [-1], "ebv": [0.2]}


@pytest.fixture(scope="module")
def atmospheres(library):
    return snn.Atmospheres(library)


@pytest.mark.parametrize(("name", "max_ebv"), [("grid", 1), ("field", 3)])
def test_named_prior_spans_ebv_range(atmospheres, name, max_ebv):
    stars = as_prior_sampler(name, atmospheres)(2000, np.random.default_rng(0))
    assert 1900 < len(stars) <= 2000
    ebv = stars[:, 3]
    assert ebv.min() >= 0
    assert 0.9 * max_ebv < ebv.max() <= max_ebv


@pytest.mark.parametrize("prior", [STAR_TABLE, lambda count, rng: STAR_TABLE])
def test_custom_prior_returns_log_teff(atmospheres, prior):
    stars = as_prior_sampler(prior, atmospheres)(1, np.random.default_rng(0))
    assert_allclose(stars, [[4, 4, -1, 0.2]])


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ("halo", "prior must be one of"),
        ({"teff": [5000]}, "teff, logg, mh and ebv"),
        (STAR_TABLE | {"ebv": [-1]}, "ebv must be from 0 to 10"),
    ],
)
def test_invalid_prior_raises(atmospheres, prior, message):
    with pytest.raises(ValueError, match=message):
        as_prior_sampler(prior, atmospheres)
