import numpy as np
from support import make_toy_spectra
from training_helpers import make_toy_rows

import stellarnn as snn
from stellarnn.model.targets import NO_EDGE, Target
from stellarnn.nn.scaling import Scaling
from stellarnn.training.batch import Batch
from stellarnn.training.committee import fit_target_ranges


def test_committee_ignores_errors_correlated_with_class():
    stars = make_toy_spectra(800)
    is_rare = np.random.default_rng(1).random(800) < 0.4
    error = stars.error * np.where(is_rare, 0, 1)[:, None]
    meta = {"kind": np.where(is_rare, "rare", "common")}
    stars = snn.Spectra(stars.wavelength, stars.flux, error, meta=meta)
    assert snn.train(stars, "kind", members=1, epochs=30).scores["accuracy"] < 0.7


def test_fit_target_ranges_lower_edge_depends_on_mark_not_name():
    targets = [Target("ebv", "", False), Target("dust", "", False).mark_non_negative()]
    examples = Batch(make_toy_rows(50), np.linspace([0, 0], [1, 1], 50))
    unmarked, marked = fit_target_ranges(targets, examples, Scaling(np.zeros(2), np.ones(2)))
    assert unmarked.edge_low > 0
    assert marked.edge_low == NO_EDGE
