import pytest
from diva_helpers import make_run_result

from stellarnn.papers.diva.claims import ABSTRACT_CLAIMS, DISCUSSION_CLAIMS, Finding
from stellarnn.papers.diva.study import Study

# The verdict on this claim depends on the noise realisation.
MARGINAL_CLAIM = "UV helps Teff most for hot stars"
CONFIRMED_CLAIMS = {
    "Teff to about 2% on average, 2000 to 20000 K, at V = 13",
    "[M/H] better than 0.2, 2000 to 5000 K, to V = 12",
    "Teff better than 10% at V = 14 without UV",
    "UV takes Teff in H1 from 5% to 3%",
    "With extinction, from 9% to 4%",
    "log g is poorest in L2",
    "With extinction, from 0.8 to 0.6",
    "UV improves E(B-V)",
    "Single orders are a little better to V = 13, and worse beyond",
    "Teff in L2 and L3 better than 5%, to V = 14, without UV",
    "With UV, about 2%",
    "[M/H] in L2 and L3 better than 0.2, to V = 12",
    "log g and [M/H] get harder towards high Teff",
}


@pytest.mark.slow
def test_full_study_confirms_13_of_24_claims(library):
    study = Study(library, seed=0, quick=False)
    checks = ABSTRACT_CLAIMS | DISCUSSION_CLAIMS
    confirmed = {claim for claim, check in checks.items() if check(study.get_result).holds}
    assert confirmed - {MARGINAL_CLAIM} == CONFIRMED_CLAIMS
    assert len(checks) == 24


@pytest.mark.parametrize(
    ("error", "expected"),
    [(0.1, Finding("at most 0.10", True)), (0.3, Finding("0.30 in L2, 0.30 in L3", False))],
)
def test_error_bound_check_lists_violating_ranges(error, expected):
    check = DISCUSSION_CLAIMS["[M/H] in L2 and L3 better than 0.2, to V = 12"]
    assert check(lambda run: make_run_result(error)) == expected
