"""The HTML page that compares the reproduction's results with the paper's."""

from collections import defaultdict

from scipy.stats import binomtest

from ...iras.classes import CLASS_COUNT, CLASSES, PUBLISHED_CLASS_COUNTS, AgreementCounts
from ...model.serialization.model_file import load_model
from ...report.page import Page
from ...report.plots import plot_confusion_matrix
from . import figures
from .protocol import LEARNING_RATE, MOMENTUM, Trial
from .published import CONFUSION_MATRIX, MERGED_CORRECT_COUNT

_MAX_LISTED_SOURCES = 1000
_CONFIDENCE_LEVEL = 0.683
_SUBSET_TITLES = {"letters": "All letter classes", "classes": "Exact classes"}


def build_report(trials: dict[str, Trial], real_agreement: AgreementCounts | None) -> Page:
    """Return the page for the `trials` and `real_agreement` of a `Reproduction`."""
    page = Page("Gupta et al. 2004, reproduced")
    page.add_paragraph(
        f"The paper's network got {CONFUSION_MATRIX.trace():,} of 2,000 real spectra right, and "
        f"{MERGED_CORRECT_COUNT:,} with class 12 trained as class 6. 148 of its 170 training "
        "spectra were also tested; ours never are. Its labelled spectra are not public, so the "
        "protocol runs here on simulated ones. Accuracy on simulated spectra says nothing about "
        "the sky, and cannot be compared with the paper's."
    )
    _add_method_section(page)
    for origin, trial in trials.items():
        _add_trial_section(page, origin, trial)
        _add_misclassified_table(page, origin, trial)
    _add_agreement_section(page, real_agreement)
    return page


def _add_method_section(page: Page) -> None:
    page.add_heading("The classes and the network")
    page.add_table(
        "Table 1. The classes, and how many of each the paper tested.",
        ("Class", "Description", "Group", "Tested"),
        ("d", "s", "s", "d"),
        [
            (label, description, group, PUBLISHED_CLASS_COUNTS[label])
            for label, (description, group) in enumerate(CLASSES)
        ],
    )
    page.add_figure(
        figures.plot_network_diagram(),
        "Fig. 7. The network. The paper gives no rate, momentum or scaling; we use "
        f"{LEARNING_RATE}, {MOMENTUM}, and λF_λ over its mean.",
    )


def _add_trial_section(page: Page, origin: str, trial: Trial) -> None:
    """Add the accuracy and the figures of `trial`. `origin` is "simulated" or "real"."""
    confusion = trial.compute_confusion_matrix()
    merged_confusion = trial.compute_confusion_matrix(is_merged=True)
    test_count = confusion.sum()
    page.add_heading(f"The protocol on {origin} spectra")
    page.add_paragraph(
        f"Trained on {len(trial.training.label)} {origin} spectra for "
        f"{len(trial.rms_history):,} iterations, the network gets "
        f"{confusion.trace() / test_count:.1%} of {test_count:,} others right, and "
        f"{merged_confusion.trace() / test_count:.1%} with class 12 trained and counted as class 6."
    )
    page.add_figure(
        figures.plot_class_examples(trial.training),
        f"Fig. 1 ({origin}). A training spectrum of each class.",
    )
    page.add_figure(
        figures.plot_learning_and_accuracy(trial),
        f"Figs. 2 and 3 ({origin}). The learning curve, and the histograms of the test spectra.",
    )
    page.add_figure(
        figures.plot_accuracy_by_class(confusion, merged_confusion),
        f"Figs. 4 to 6 ({origin}). Where each class goes; the paper shows classes 4, 6 and 13.",
    )
    matrices = {
        f"Ours, {origin} spectra": confusion,
        "The paper, its own real spectra": CONFUSION_MATRIX,
    }
    page.add_figure(
        plot_confusion_matrix(matrices, [str(label) for label in range(CLASS_COUNT)]),
        "Table 2. The confusion matrices. They come from different spectra, so compare only which "
        "classes are confused.",
    )


def _add_misclassified_table(page: Page, origin: str, trial: Trial) -> None:
    """Add the names of the misclassified sources, grouped by true and predicted label."""
    misclassified = trial.list_misclassified()
    listed = misclassified[:_MAX_LISTED_SOURCES]
    names_by_labels = defaultdict(list)
    for name, true_label, predicted_label in listed.iterrows("name", "label", "network"):
        names_by_labels[true_label, predicted_label].append(name)
    page.add_table(
        f"Table 3 ({origin}). {len(listed)} of the {len(misclassified)} misclassified sources.",
        ("True class", "Network's", "Sources"),
        ("d", "d", "s"),
        [(*labels, ", ".join(names)) for labels, names in sorted(names_by_labels.items())],
    )


def _add_agreement_section(page: Page, real_agreement: AgreementCounts | None) -> None:
    page.add_heading("Agreement with classes given by eye")
    if real_agreement:
        _add_agreement_table(
            page,
            "The paper's network, trained on simulated spectra, on the given real ones.",
            real_agreement,
        )
    _add_agreement_table(
        page,
        "The shipped classifier, iras.classify: its stored, cross-validated figures on real "
        "spectra. Its exact classes are K. Volk's, for spectra that the paper's network got wrong.",
        load_model("iras").scores["cross_validated"],
    )


def _add_agreement_table(page: Page, caption: str, counts: AgreementCounts) -> None:
    """Add the agreeing fraction of each subset in `counts`, with its Wilson interval."""
    rows = []
    for subset, (agreeing_count, total_count) in counts.items():
        title = _SUBSET_TITLES.get(subset, f"Letter {subset}")
        low, high = binomtest(agreeing_count, total_count).proportion_ci(
            _CONFIDENCE_LEVEL, "wilson"
        )
        rows.append((title, total_count, agreeing_count / total_count, f"{low:.0%} to {high:.0%}"))
    page.add_table(
        caption, ("Labels", "Spectra", "Agreement", "68% interval"), ("s", "d", ".1%", ""), rows
    )
