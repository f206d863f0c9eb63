"""The quantitative claims of the paper's abstract and section 7, each with a check.

Magnitudes are those at the end of the mission. Where the paper states no conditions, a claim is
checked with the UV bands and without extinction, and at V = 14 if it compares two values.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._utils.validation import Array
from ...diva import protocol
from ...diva.features import LOG_TEFF_COLUMN, PARAMETER_FORMATS, PARAMETERS
from .published import MISSION_V_MAGS, SINGLE_FRAME_V_MAGS, UNTRAINED_ERRORS
from .ratios import compute_geometric_mean, compute_ratios
from .study import Run, RunResult

# "About x" means within this factor of x.
TOLERANCE_FACTOR = 4 / 3

_ALL_RANGES = tuple(protocol.TEFF_RANGES)
_COOL_RANGES = ("L1", "L2", "L3")
_HOT_RANGES = ("M2", "H1", "H2")
_SOLAR_TYPE_RANGES = ("L2", "L3")
_RANGES_BELOW_20000_K = _ALL_RANGES[:-1]

_FAINT_RUN = Run(14)
_FAINT_REDDENED_RUN = Run(14, extinction=True)


class Finding(NamedTuple):
    """The result of a check: the measured values as text, and whether the claim holds."""

    summary: str
    holds: bool


class UntestableClaimError(Exception):
    """The library has no models in the part of parameter space that a claim refers to."""


type ResultGetter = Callable[[Run], RunResult]
type ClaimCheck = Callable[[ResultGetter], Finding]


@dataclass(frozen=True)
class _ErrorBelow:
    """Check that the error of `parameter` is below `limit` in all of `ranges` and `runs`."""

    parameter: str
    limit: float
    ranges: Sequence[str]
    runs: Sequence[Run]

    def __call__(self, get_result: ResultGetter) -> Finding:
        errors = [_get_errors(get_result(run), self.parameter, self.ranges) for run in self.runs]
        max_errors = np.max(errors, axis=0)
        format_spec = PARAMETER_FORMATS[self.parameter]
        violations = [
            f"{error:{format_spec}} in {range_name}"
            for range_name, error in zip(self.ranges, max_errors, strict=True)
            if error >= self.limit
        ]
        if violations:
            return Finding(", ".join(violations), holds=False)
        return Finding(f"at most {max_errors.max():{format_spec}}", holds=True)


@dataclass(frozen=True)
class _MeanErrorAbout:
    """Check that the error of `parameter`, averaged over `ranges`, is about `expected` or less."""

    parameter: str
    expected: float
    ranges: Sequence[str]
    run: Run

    def __call__(self, get_result: ResultGetter) -> Finding:
        error = float(_get_errors(get_result(self.run), self.parameter, self.ranges).mean())
        summary = format(error, PARAMETER_FORMATS[self.parameter])
        return Finding(summary, holds=error <= self.expected * TOLERANCE_FACTOR)


@dataclass(frozen=True)
class _UvReducesError:
    """Check that the UV bands reduce an error from about `without_uv` to about `with_uv`."""

    parameter: str
    range_name: str
    without_uv: float
    with_uv: float
    run: Run = _FAINT_RUN

    def __call__(self, get_result: ResultGetter) -> Finding:
        ranges = [self.range_name]
        [before] = _get_errors(get_result(replace(self.run, uv=False)), self.parameter, ranges)
        [after] = _get_errors(get_result(replace(self.run, uv=True)), self.parameter, ranges)
        matches_paper = _is_about(before, self.without_uv) and _is_about(after, self.with_uv)
        format_spec = PARAMETER_FORMATS[self.parameter]
        summary = f"from {before:{format_spec}} to {after:{format_spec}}"
        return Finding(summary, holds=after < before and matches_paper)


def _check_cool_star_metallicity(get_result: ResultGetter) -> Finding:
    predicted, true = get_result(Run(12))
    is_cool = 10 ** true[:, LOG_TEFF_COLUMN] < 5000.5  # includes the models at 5000 K
    error = protocol.compute_mean_errors(predicted[is_cool], true[is_cool])["mh"]
    _require_scored(error)
    return Finding(f"{error:.2f}", holds=error < 0.2)


def _check_uv_benefit_for_hot_stars(get_result: ResultGetter) -> Finding:
    cool_ratio = _compute_uv_ratio(get_result, "teff", _COOL_RANGES, _FAINT_RUN)
    hot_ratio = _compute_uv_ratio(get_result, "teff", _HOT_RANGES, _FAINT_RUN)
    summary = f"the error is × {hot_ratio:.2f} in M2 to H2, × {cool_ratio:.2f} in L1 to L3"
    return Finding(summary, holds=hot_ratio < cool_ratio)


def _check_gravity_worst_in_l2(get_result: ResultGetter) -> Finding:
    runs = _list_runs(max_v_mag=14)
    errors = np.mean([_get_errors(get_result(run), "logg", _ALL_RANGES) for run in runs], axis=0)
    second_worst, worst = np.argsort(errors)[-2:]
    summary = (
        f"{errors[worst]:.2f} in {_ALL_RANGES[worst]}, "
        f"then {errors[second_worst]:.2f} in {_ALL_RANGES[second_worst]}"
    )
    return Finding(summary, holds=_ALL_RANGES[worst] == "L2")


def _check_uv_benefit_for_extinction(get_result: ResultGetter) -> Finding:
    ratio = _compute_uv_ratio(get_result, "ebv", _ALL_RANGES, _FAINT_REDDENED_RUN)
    return Finding(f"the error is × {ratio:.2f}", holds=ratio < 1)


def _check_separate_orders(get_result: ResultGetter) -> Finding:
    def compute_error_ratio(v_mag: float) -> float:
        run = Run(v_mag, extinction=True)
        separate_errors = get_result(replace(run, separate_orders=(1, 2, 3))).errors
        return compute_geometric_mean(compute_ratios(separate_errors, get_result(run).errors))

    bright_ratio = compute_error_ratio(12)
    faint_ratio = compute_error_ratio(14)
    summary = f"the errors are × {bright_ratio:.2f} at V = 12, × {faint_ratio:.2f} at V = 14"
    return Finding(summary, holds=1 / TOLERANCE_FACTOR < bright_ratio < 1 < faint_ratio)


def _check_gravity_needs_uv(get_result: ResultGetter) -> Finding:
    [with_uv] = _get_errors(get_result(Run(13, uv=True)), "logg", ["L2"])
    [without_uv] = _get_errors(get_result(Run(13, uv=False)), "logg", ["L2"])
    summary = f"{with_uv:.2f}, and {without_uv:.2f} without UV"
    return Finding(summary, holds=with_uv < 0.3 <= without_uv)


def _check_parameter_ranking(get_result: ResultGetter) -> Finding:
    """Rank the parameters by their errors, relative to those of untrained networks."""
    errors = get_result(_FAINT_REDDENED_RUN).errors
    relative_errors = [
        compute_geometric_mean(errors[:, column] / np.array(UNTRAINED_ERRORS[name]))
        for column, name in enumerate(PARAMETERS)
    ]
    _require_scored(relative_errors)
    teff, logg, mh, ebv = relative_errors
    summary = (
        f"of Table 3's errors: Teff {teff:.2f}, log g {logg:.2f}, E(B-V) {ebv:.2f}, [M/H] {mh:.2f}"
    )
    return Finding(summary, holds=teff < logg < min(mh, ebv))


def _check_errors_increase_with_teff(get_result: ResultGetter) -> Finding:
    result = get_result(_FAINT_RUN)
    logg_l1, logg_h2 = _get_errors(result, "logg", ["L1", "H2"])
    mh_l1, mh_l3 = _get_errors(result, "mh", ["L1", "L3"])
    summary = (
        f"log g {logg_l1:.2f} in L1, {logg_h2:.2f} in H2; "
        f"[M/H] {mh_l1:.2f} in L1, {mh_l3:.2f} in L3"
    )
    return Finding(summary, holds=logg_l1 < logg_h2 and mh_l1 < mh_l3)


def _get_errors(result: RunResult, parameter: str, ranges: Sequence[str]) -> Array:
    """Return the mean absolute error of `parameter` in each of the named Teff `ranges`."""
    range_indices = [_ALL_RANGES.index(range_name) for range_name in ranges]
    errors = result.errors[range_indices, PARAMETERS.index(parameter)]
    _require_scored(errors)
    return errors


def _require_scored(errors: float | Sequence[float] | Array) -> None:
    if np.isnan(errors).any():
        raise UntestableClaimError


def _compute_uv_ratio(
    get_result: ResultGetter, parameter: str, ranges: Sequence[str], run: Run
) -> float:
    """Return the error with the UV bands divided by that without, as a mean over `ranges`."""
    with_uv = _get_errors(get_result(replace(run, uv=True)), parameter, ranges)
    without_uv = _get_errors(get_result(replace(run, uv=False)), parameter, ranges)
    return compute_geometric_mean(compute_ratios(with_uv, without_uv))


def _is_about(actual: float, expected: float) -> bool:
    return bool(expected / TOLERANCE_FACTOR <= actual <= expected * TOLERANCE_FACTOR)


def _list_runs(max_v_mag: float, uv: bool = True, extinction: bool = False) -> list[Run]:
    """Return an end-of-mission run for each of the paper's magnitudes up to `max_v_mag`."""
    v_mags = [v_mag for v_mag in MISSION_V_MAGS if v_mag <= max_v_mag]
    return [Run(v_mag, uv=uv, extinction=extinction) for v_mag in v_mags]


_SINGLE_FRAME_REDDENED_RUNS = [
    Run(v_mag, frames=1, extinction=True) for v_mag in SINGLE_FRAME_V_MAGS
]

ABSTRACT_CLAIMS: dict[str, ClaimCheck] = {
    "Teff to about 2% on average, 2000 to 20000 K, at V = 13": _MeanErrorAbout(
        "teff", 0.02, _RANGES_BELOW_20000_K, Run(13)
    ),
    "log g better than 0.25 at all Teff, to V = 12": _ErrorBelow(
        "logg", 0.25, _ALL_RANGES, _list_runs(max_v_mag=12)
    ),
    "[M/H] better than 0.2, 2000 to 5000 K, to V = 12": _check_cool_star_metallicity,
    "E(B-V) better than 0.07, to V = 14": _ErrorBelow(
        "ebv", 0.07, _ALL_RANGES, _list_runs(max_v_mag=14, extinction=True)
    ),
}

DISCUSSION_CLAIMS: dict[str, ClaimCheck] = {
    "Teff better than 10% at V = 14 without UV": _ErrorBelow(
        "teff", 0.1, _ALL_RANGES, _list_runs(max_v_mag=14, uv=False)
    ),
    "UV helps Teff most for hot stars": _check_uv_benefit_for_hot_stars,
    "UV takes Teff in H1 from 5% to 3%": _UvReducesError(
        "teff", "H1", without_uv=0.05, with_uv=0.03
    ),
    "With extinction, from 9% to 4%": _UvReducesError(
        "teff", "H1", without_uv=0.09, with_uv=0.04, run=_FAINT_REDDENED_RUN
    ),
    "UV takes log g in M1 from 0.4 to 0.15": _UvReducesError(
        "logg", "M1", without_uv=0.4, with_uv=0.15
    ),
    "UV takes log g in L3 from 0.85 to 0.15": _UvReducesError(
        "logg", "L3", without_uv=0.85, with_uv=0.15
    ),
    "log g is poorest in L2": _check_gravity_worst_in_l2,
    "[M/H] better than about 0.3, to V = 14": _ErrorBelow(
        "mh", 0.3 * TOLERANCE_FACTOR, _COOL_RANGES, _list_runs(max_v_mag=14)
    ),
    "With extinction, [M/H] in L1 better than 0.3 at all magnitudes": _ErrorBelow(
        "mh", 0.3, ["L1"], _SINGLE_FRAME_REDDENED_RUNS
    ),
    "UV takes [M/H] in L3 from 0.45 to 0.3": _UvReducesError(
        "mh", "L3", without_uv=0.45, with_uv=0.3
    ),
    "With extinction, from 0.8 to 0.6": _UvReducesError(
        "mh", "L3", without_uv=0.8, with_uv=0.6, run=_FAINT_REDDENED_RUN
    ),
    "UV improves E(B-V)": _check_uv_benefit_for_extinction,
    "Single orders are a little better to V = 13, and worse beyond": _check_separate_orders,
    "Teff in L2 and L3 better than 5%, to V = 14, without UV": _ErrorBelow(
        "teff", 0.05, _SOLAR_TYPE_RANGES, _list_runs(max_v_mag=14, uv=False)
    ),
    "With UV, about 2%": _MeanErrorAbout("teff", 0.02, _SOLAR_TYPE_RANGES, _FAINT_RUN),
    "log g in L2 better than 0.3 to V = 13, but only with UV": _check_gravity_needs_uv,
    "[M/H] in L2 and L3 better than 0.2, to V = 12": _ErrorBelow(
        "mh", 0.2, _SOLAR_TYPE_RANGES, _list_runs(max_v_mag=12)
    ),
    "E(B-V) better than 0.08 at all Teff, to V = 14": _ErrorBelow(
        "ebv", 0.08, _ALL_RANGES, _list_runs(max_v_mag=14, extinction=True)
    ),
    "Teff is measured best, then log g, then E(B-V) and [M/H]": _check_parameter_ranking,
    "log g and [M/H] get harder towards high Teff": _check_errors_increase_with_teff,
}
