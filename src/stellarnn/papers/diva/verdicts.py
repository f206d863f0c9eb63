"""Check each of the paper's claims, and repeat the failed checks under modified conditions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from astropy.table import Table

from ..._utils.progress import Progress
from ..._utils.threads import map_in_threads
from .claims import ABSTRACT_CLAIMS, DISCUSSION_CLAIMS, ClaimCheck, UntestableClaimError
from .study import Run, Study

HOLDS = "holds"
DOES_NOT_HOLD = "does not hold"
NOT_TESTED = "not tested"

type _RunModifier = Callable[[Run], Run]

# Each isolates one way in which this simulation may differ from the paper's. The keys are column
# names. The results only explain a failure: they never change a verdict.
SENSITIVITY_TESTS: dict[str, _RunModifier] = {
    "metal_rich": lambda run: replace(run, include_metal_poor=False),
    "better_uv": lambda run: replace(run, noiseless_uv=True),
    "brighter": lambda run: replace(run, v_mag=run.v_mag - 1),
    "more_nodes": lambda run: replace(run, hidden_layer_sizes=(14, 14)),
}


class _Claim(NamedTuple):
    source: str
    text: str
    check: ClaimCheck


def evaluate_claims(study: Study, progress: Progress) -> Table:
    """Return a row for each claim, with the measured values (column "ours") and a verdict.

    For a claim that does not hold, the columns of `SENSITIVITY_TESTS` have the measured values
    after that one modification. For other claims they are empty.
    """
    claims = [_Claim("abstract", text, check) for text, check in ABSTRACT_CLAIMS.items()]
    claims += [_Claim("section 7", text, check) for text, check in DISCUSSION_CLAIMS.items()]
    rows = map_in_threads(partial(_evaluate_claim, study), claims, progress)
    return Table(rows=rows, names=("source", "claim", "ours", "verdict", *SENSITIVITY_TESTS))


def _evaluate_claim(study: Study, claim: _Claim) -> tuple[str, ...]:
    """Return the table row of `claim`."""
    try:
        finding = claim.check(study.get_result)
    except UntestableClaimError:
        summary = "the library lacks these stars"
        verdict = NOT_TESTED
    else:
        summary = finding.summary
        verdict = HOLDS if finding.holds else DOES_NOT_HOLD

    if verdict == DOES_NOT_HOLD:
        sensitivities = [
            _run_sensitivity_test(study, claim.check, modify_run)
            for modify_run in SENSITIVITY_TESTS.values()
        ]
    else:
        sensitivities = [""] * len(SENSITIVITY_TESTS)
    return claim.source, claim.text, summary, verdict, *sensitivities


def _run_sensitivity_test(study: Study, check: ClaimCheck, modify_run: _RunModifier) -> str:
    """Return the outcome of `check` as text, with `modify_run` applied to each of its runs."""
    try:
        finding = check(lambda run: study.get_result(modify_run(run)))
    except UntestableClaimError:
        return NOT_TESTED
    return f"{finding.summary}: would hold" if finding.holds else finding.summary
