"""Compare the variants that the paper mentions with its protocol, on the same stars."""

from dataclasses import replace
from typing import Any, NamedTuple

from astropy.table import Table

from ...diva.features import PARAMETERS
from .ratios import summarize_ratios
from .study import Run, Study


class _Variant(NamedTuple):
    """A description, the fields of `Run` that differ from the protocol, and the paper's finding."""

    name: str
    changes: dict[str, Any]
    paper_finding: str


# The end-of-mission magnitudes at which other methods are compared with the protocol.
COMPARISON_V_MAGS = (12, 14)

_VARIANTS = (
    _Variant("One Teff range, not seven", {"split_by_range": False}, "worse"),
    _Variant("One network per parameter", {"joint_outputs": False}, "no better"),
    _Variant(
        "Three separate orders",
        {"separate_orders": (1, 2, 3)},
        "a little better to V = 13, then worse",
    ),
    _Variant("The first order alone", {"separate_orders": (1,)}, "as above"),
    _Variant("7 rows, not 13", {"extraction_rows": 7}, "the highest S/N"),
    _Variant("45 pixels, not 51", {"window": (38, 82)}, "enough from 4000 K up"),
    _Variant("14 nodes per layer, not 7", {"hidden_layer_sizes": (14, 14)}, "hardly better"),
    _Variant("28 nodes per layer", {"hidden_layer_sizes": (28, 28)}, "hardly better"),
)
_BASELINE_RUNS = [Run(v_mag, extinction=True) for v_mag in COMPARISON_V_MAGS]
VARIANT_RUNS = [
    replace(baseline, **variant.changes) for variant in _VARIANTS for baseline in _BASELINE_RUNS
]


def compare_variants(study: Study) -> Table:
    """Return each variant's error divided by the protocol's, as a geometric mean over ranges."""
    rows = []
    for variant in _VARIANTS:
        for baseline in _BASELINE_RUNS:
            errors = study.get_result(replace(baseline, **variant.changes)).errors
            ratios = summarize_ratios(errors, study.get_result(baseline).errors)
            rows.append((variant.name, baseline.v_mag, *ratios, variant.paper_finding))
    return Table(rows=rows, names=("variant", "v_mag", *PARAMETERS, "all", "paper"))
