"""Compute all results of the paper, and write them as tables and an HTML report."""

from pathlib import Path

from astropy.table import Table

from ..._utils.progress import Progress, scale_progress
from ...tables.writer import write_table
from . import tables
from .comparison import compare_with_shipped_model
from .range_classifier import evaluate_range_classifiers
from .report import build_report
from .side_experiments import VARIANT_RUNS, compare_variants
from .study import Study
from .verdicts import evaluate_claims

# The keys of the result of `reproduce`. They are listed here too, so that a caller can check the
# output files before the slow computation.
_TABLE_NAMES = (
    "table1",
    "table2",
    "table3",
    "errors",
    "frames",
    "variants",
    "classifier",
    "claims",
    "gain",
)
_REPORT_FILE = "report.html"
OUTPUT_FILES = (*(f"{name}.ecsv" for name in _TABLE_NAMES), _REPORT_FILE)


def reproduce(study: Study, progress: Progress) -> dict[str, Table]:
    """Run all experiments of `study`, and return their tables, keyed by the stem of their file."""
    study.cache_results([*VARIANT_RUNS, *tables.PROTOCOL_RUNS], scale_progress(progress, 0, 0.5))
    return {
        "table1": tables.build_snr_table(study),
        "table2": tables.build_training_size_table(study),
        "table3": tables.build_untrained_error_table(study),
        "errors": tables.build_error_table(study),
        "frames": tables.build_magnitude_table(study),
        "variants": compare_variants(study),
        "classifier": evaluate_range_classifiers(study, scale_progress(progress, 0.5, 0.6)),
        "claims": evaluate_claims(study, scale_progress(progress, 0.6, 0.95)),
        "gain": compare_with_shipped_model(study.seed),
    }


def write_results(
    study: Study, results: dict[str, Table], output_directory: Path, overwrite: bool
) -> None:
    """Write `OUTPUT_FILES` into `output_directory`. `results` is from `reproduce`."""
    page = build_report(study, results)
    for name, table in results.items():
        table.meta.update(spectra="simulated", seed=study.seed, quick=study.quick)
        write_table(table, output_directory / f"{name}.ecsv", overwrite)
    page.write(output_directory / _REPORT_FILE, overwrite)
