from types import SimpleNamespace

import numpy as np
from diva_helpers import make_run_result

from stellarnn._utils.progress import ignore_progress
from stellarnn.papers.diva.verdicts import DOES_NOT_HOLD, NOT_TESTED, evaluate_claims


def test_evaluate_claims_failed_claim_reports_sufficient_change():
    def get_result(run):
        return make_run_result(0.01 if run.noiseless_uv else 0.1)

    table = evaluate_claims(SimpleNamespace(get_result=get_result), ignore_progress)

    [row] = table[table["claim"] == "E(B-V) better than 0.07, to V = 14"]
    assert row["verdict"] == DOES_NOT_HOLD
    assert row["better_uv"] == "at most 0.010: would hold"
    assert "would hold" not in row["brighter"]


def test_evaluate_claims_unscored_errors_give_not_tested():
    study = SimpleNamespace(get_result=lambda run: make_run_result(np.nan))
    table = evaluate_claims(study, ignore_progress)
    assert table["verdict"][table["source"] == "abstract"].tolist() == [NOT_TESTED] * 4
