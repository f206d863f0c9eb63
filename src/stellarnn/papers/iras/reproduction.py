"""Run the paper's protocol, and write its tables and its report."""

from pathlib import Path

import numpy as np
from astropy.table import Table

from ...iras.classes import CLASS_COUNT, AgreementCounts, compute_agreement, get_label_column
from ...spectra.container import Spectra
from ...tables.writer import write_table
from .protocol import LABEL_COLUMNS, NO_LABEL, Sample, Trial, classify, simulate_sample
from .report import build_report

OUTPUT_FILES = (
    "report.html",
    "confusion-simulated.ecsv",
    "confusion-real.ecsv",
    "misclassified-simulated.ecsv",
    "misclassified-real.ecsv",
)


class Reproduction:
    """The results of the protocol on simulated spectra, and on `real_batches` if there are any.

    The real spectra need classes in one of `LABEL_COLUMNS`, or Kwok's letters in kwok_class.

    Attributes
    ----------
    trials : dict of str to Trial
        The trial on "simulated" spectra, and one on "real" spectra if they have enough classes.
    real_agreement : AgreementCounts or None
        How often the network of the simulated trial agrees with the real spectra's labels.
    """

    def __init__(self, real_batches: list[Spectra], seed: int) -> None:
        self.trials = {"simulated": Trial(simulate_sample(seed), seed, is_simulated=True)}
        self.real_agreement: AgreementCounts | None = None
        if not real_batches:
            return
        sample = Sample.concatenate([Sample.from_spectra(spectra) for spectra in real_batches])
        letters = np.concatenate(
            [get_label_column(spectra.meta, "kwok_class", "") for spectra in real_batches]
        )
        predicted = classify(self.trials["simulated"].network, sample.flux)
        self.real_agreement = compute_agreement(predicted, letters, sample.label)
        if not self.real_agreement:
            raise ValueError(
                "the real spectra need classes in a column "
                f"{', '.join(LABEL_COLUMNS)} or kwok_class"
            )
        if _has_enough_classes(sample):
            self.trials["real"] = Trial(sample, seed, is_simulated=False)

    def write(self, output_directory: Path, overwrite: bool) -> None:
        """Write the report, and two tables for each trial. `OUTPUT_FILES` lists their names."""
        page = build_report(self.trials, self.real_agreement)
        for origin, trial in self.trials.items():
            tables = {
                "confusion": _build_confusion_table(trial),
                "misclassified": trial.list_misclassified(),
            }
            for name, table in tables.items():
                table.meta["spectra"] = origin
                write_table(table, output_directory / f"{name}-{origin}.ecsv", overwrite)
        page.write(output_directory / "report.html", overwrite)


def _has_enough_classes(sample: Sample) -> bool:
    """Return whether at least two classes have both a spectrum to train on and one to test."""
    class_sizes = np.bincount(sample.label[sample.label != NO_LABEL])
    return bool(np.count_nonzero(class_sizes >= 2) >= 2)


def _build_confusion_table(trial: Trial) -> Table:
    """Return a row for each true `label`, with a column as_N for each predicted label N."""
    column_names = [f"as_{label}" for label in range(CLASS_COUNT)]
    table = Table(trial.compute_confusion_matrix(), names=column_names)
    table.add_column(range(CLASS_COUNT), index=0, name="label")
    return table
