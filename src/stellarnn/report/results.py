"""Report a predictor's results: statistics of all spectra, and plots of some examples."""

from collections import Counter

import numpy as np
from astropy.table import Table

from .._utils.flags import Flag
from .._utils.formatting import sanitize_text
from .._utils.output_files import PathLike, check_output
from .._utils.progress import Progress, ignore_progress
from .._utils.validation import Array
from ..model.predictor import InputData, Predictor
from ..model.results_table import PredictionArrays, build_target_columns
from .base import Report
from .examples import Example, ExampleSelector, Ranking
from .page import Page
from .result_plots import plot_example, plot_kiel_diagram

_INTERVAL_PROBABILITY = 0.95
_MAX_KIEL_POINTS = 20_000
_FLAG_MEANINGS = {
    Flag.UNUSABLE: "The spectrum has too few usable samples for a result.",
    Flag.UNFAMILIAR: "The spectrum is unlike the training spectra, so the results are meaningless.",
    Flag.INCOMPLETE: "Some input was missing, imputed or excluded. The errors allow for that.",
    Flag.EDGE: "An estimate is at the edge of the training range; the true value may lie beyond.",
    Flag.AMBIGUOUS: (
        "A second, distant solution is also likely, or the auxiliary inputs disagree with the "
        "spectrum."
    ),
}


def write_results_report(
    predictor: Predictor,
    data: InputData,
    path: PathLike,
    overwrite: bool,
    progress: Progress = ignore_progress,
) -> None:
    """Run `predictor` on `data`, and write the page of the results to `path`."""
    check_output(path, overwrite)
    report = ResultsReport(predictor)
    report.add_prediction(predictor.predict_with_sources(data, progress=progress))
    report.build_page().write(path, overwrite)


class ResultsReport(Report):
    """The flag counts, a Kiel diagram, and the first spectra without and with flags."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor_name = predictor.name
        self._style = predictor.report_style
        self._checksums: dict[str, None] = {}  # an ordered set
        self._count_by_flags = Counter[int]()
        self._kiel_sample = _PointSample(_MAX_KIEL_POINTS)
        super().__init__(ExampleSelector(_rank_in_input_order, self._style.max_example_count))

    def _update_totals(self, results: Table) -> None:
        flags = np.asarray(results["flags"])
        flag_values, counts = np.unique_counts(flags)
        self._count_by_flags.update(dict(zip(flag_values.tolist(), counts.tolist(), strict=True)))
        self._checksums |= dict.fromkeys(results.meta["SHA256"].split())
        kiel_columns = self._find_kiel_columns()
        if kiel_columns:
            points = np.column_stack([np.asarray(results[name]) for name in kiel_columns])
            self._kiel_sample.add_points(points, is_eligible=flags == 0)

    def _find_kiel_columns(self) -> list[str]:
        """Return the names of the targets Teff and log g, or [] if the model lacks either."""
        if not self.examples:
            return []
        # All models of one predictor have the same targets.
        names = {target.name.lower(): target.name for target in self.examples[0].model.targets}
        if "teff" in names and "logg" in names:
            return [names["teff"], names["logg"]]
        return []

    def build_page(self) -> Page:
        total_count = self._count_by_flags.total()
        unflagged_count = self._count_by_flags[0]
        page = Page(self._style.title or f"Results of the model {self._predictor_name}")
        page.add_paragraph(
            f"{total_count:,} spectra, processed by the model {self._predictor_name} "
            f"(checksum {', '.join(self._checksums)}). {self._style.note}"
        )
        self._add_flag_table(page)

        kiel_points = self._kiel_sample.get_points()
        if len(kiel_points) > 1:
            caption = f"The Kiel diagram of {len(kiel_points):,} stars without flags."
            page.add_figure(plot_kiel_diagram(kiel_points), caption)

        unflagged = [example for example in self.examples if not example.result["flags"]]
        flagged = [example for example in self.examples if example.result["flags"]]
        self._add_section(page, "Stars without flags", unflagged, unflagged_count)
        self._add_section(page, "Stars with flags", flagged, total_count - unflagged_count)
        return page

    def _add_flag_table(self, page: Page) -> None:
        rows = [("None", self._count_by_flags[0], "The results are reliable.")]
        for flag, meaning in _FLAG_MEANINGS.items():
            flagged_count = sum(
                count for flags, count in self._count_by_flags.items() if flags & flag
            )
            rows.append((str(flag.name), flagged_count, meaning))
        page.add_table("", ("Flag", "Spectra", "Meaning"), ("s", ",d", "s"), rows)

    def _add_section(
        self, page: Page, title: str, examples: list[Example], total_count: int
    ) -> None:
        """Add a table and a plot for each of `examples`, which are the first of `total_count`."""
        if not examples:
            return
        page.add_heading(title)
        if len(examples) < total_count:
            page.add_paragraph(f"These are the first {len(examples)} of {total_count:,}.")
        for example in examples:
            name = sanitize_text(example.name)
            details = self._style.describe_result(example.result)
            flag_meanings = _describe_flags(example.result["flags"])
            caption = " ".join(filter(None, (f"{name}.", details, flag_meanings)))
            if example.model.is_classifier:
                _add_class_table(page, example, caption)
            else:
                _add_estimate_table(page, example, caption)
            page.add_figure(plot_example(example, self._style.spectral_lines), name)


class _PointSample:
    """A uniform random sample of at most `max_count` points from a stream of 2-D points.

    Each point gets a random key, and the points with the lowest keys are the sample.
    """

    def __init__(self, max_count: int) -> None:
        self._max_count = max_count
        self._rng = np.random.default_rng(0)
        self._keys = np.empty(0)
        self._points = np.empty((0, 2))

    def add_points(self, points: Array, is_eligible: Array) -> None:
        """Add the rows of `points`, of shape (n, 2), for which `is_eligible` is True."""
        keys = self._rng.random(len(points))
        self._keys = np.concatenate([self._keys, keys[is_eligible]])
        self._points = np.concatenate([self._points, points[is_eligible]])
        if len(self._keys) > 2 * self._max_count:  # the margin amortises the partitioning
            kept_indices = np.argpartition(self._keys, self._max_count)[: self._max_count]
            self._keys = self._keys[kept_indices]
            self._points = self._points[kept_indices]

    def get_points(self) -> Array:
        """Return the sample, of shape (n, 2)."""
        return self._points[np.argsort(self._keys)[: self._max_count]]


def _rank_in_input_order(results: Table) -> Ranking:
    """Prefer the first rows, separately among those with and without flags."""
    is_flagged = np.asarray(results["flags"]) != 0
    return Ranking(categories=is_flagged, scores=np.zeros(len(results)))


def _describe_flags(flags: int) -> str:
    if flags & Flag.UNUSABLE:  # there is no result to which the other flags could apply
        return _FLAG_MEANINGS[Flag.UNUSABLE]
    meanings = [meaning for flag, meaning in _FLAG_MEANINGS.items() if flags & flag]
    return " ".join(meanings) or "No flag is set."


def _add_class_table(page: Page, example: Example, caption: str) -> None:
    result = example.result
    row = ("-", np.nan, "-")
    if not result["flags"] & Flag.UNUSABLE:
        row = (str(result["label"]), float(result["probability"]), str(result["runner_up"]))
    page.add_table(caption, ("Class", "Probability", "Runner-up"), ("s", ".2f", "s"), [row])


def _add_estimate_table(page: Page, example: Example, caption: str) -> None:
    """Add each target's estimate, error and interval."""
    # The interval follows from the estimate and its error, so the run's table need not have it.
    arrays = PredictionArrays(example.values, example.errors, np.array([example.result["flags"]]))
    results = build_target_columns(example.model.targets, arrays, _INTERVAL_PROBABILITY)
    rows = []
    for target in example.model.targets:
        columns = [results[target.name + suffix] for suffix in ("", "_error", "_low", "_high")]
        numbers = [np.asarray(column).item() for column in columns]
        rows.append((target.name, *numbers, target.unit))
    page.add_table(
        caption,
        ("Target", "Estimate", "Error", f"{_INTERVAL_PROBABILITY:.0%} from", "to", "Unit"),
        ("s", ".5g", ".3g", ".5g", ".5g", "s"),
        rows,
    )
