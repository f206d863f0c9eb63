"""Report the least certain infrared classifications, for visual review."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure

from .._utils.flags import Flag
from .._utils.formatting import sanitize_text
from .._utils.validation import Array
from ..model.inputs import SpectralInput
from ..report.base import Report
from ..report.examples import Example, ExampleSelector, Ranking
from ..report.page import Page
from ..spectra.container import Spectra
from .instrument import resample_to_channels
from .plots import compute_typical_spectra, plot_gallery

_MAX_EXAMPLE_COUNT = 60
_EXAMPLES_PER_FIGURE = 12


class ReviewReport(Report):
    """A gallery of the least certain spectra, each over the typical spectrum of its class."""

    def __init__(self) -> None:
        super().__init__(ExampleSelector(_rank_by_certainty, _MAX_EXAMPLE_COUNT))
        self._total_count = 0
        self._unusable_count = 0

    def _update_totals(self, results: Table) -> None:
        self._total_count += len(results)
        self._unusable_count += int(np.count_nonzero(results["flags"] & Flag.UNUSABLE))

    def build_page(self) -> Page:
        examples = sorted(self.examples, key=lambda example: example.score)
        page = Page("Mid-infrared classes, for visual review")
        page.add_paragraph(
            f"{len(examples)} of {self._total_count:,} spectra, least certain first; the page "
            f"shows at most {_MAX_EXAMPLE_COUNT}. {self._unusable_count:,} were unusable. Each is "
            "plotted at the resolution of the LRS, over the typical simulated spectrum of its "
            "class in grey."
        )
        for start in range(0, len(examples), _EXAMPLES_PER_FIGURE):
            group = examples[start : start + _EXAMPLES_PER_FIGURE]
            numbers = range(start + 1, start + 1 + len(group))
            caption = f"Spectra {numbers[0]} to {numbers[-1]}."
            page.add_figure(_plot_examples(group, numbers), caption)
            _add_example_table(page, group, numbers)
        return page


def _rank_by_certainty(results: Table) -> Ranking:
    """Prefer unfamiliar spectra, and then those with a low probability. Exclude unusable ones."""
    flags = np.asarray(results["flags"])
    certainty = np.array(results["probability"], float)
    certainty[(flags & Flag.UNFAMILIAR) != 0] -= 1
    certainty[(flags & Flag.UNUSABLE) != 0] = np.nan
    return Ranking(categories=np.zeros(len(results), int), scores=certainty)


def _plot_examples(examples: Sequence[Example], numbers: Sequence[int]) -> Figure:
    """Plot a panel for each of `examples`, whose title starts with its entry in `numbers`."""
    titles = []
    for number, example in zip(numbers, examples, strict=True):
        result = example.result
        titles.append(
            f"{number}. {sanitize_text(example.name)}\n"
            f"class {result['label']}, {result['probability']:.0%} {_format_flags(example)}"
        )
    flux = np.vstack([_resample_example(example) for example in examples])
    typical_flux = compute_typical_spectra()[[example.result["label"] for example in examples]]
    # Both curves get a mean of 1 over the channels that the spectrum has.
    typical_flux /= typical_flux.mean(axis=1, where=np.isfinite(flux), keepdims=True)
    return plot_gallery(flux, titles, typical_flux)


def _resample_example(example: Example) -> Array:
    """Return the spectrum with shape (1, 93), and NaN in the channels that its model ignores."""
    model_input = cast("SpectralInput", example.model.input)
    return resample_to_channels(cast("Spectra", example.data), model_input)


def _add_example_table(page: Page, examples: Sequence[Example], numbers: Sequence[int]) -> None:
    rows = []
    for number, example in zip(numbers, examples, strict=True):
        results = example.result["label", "description", "probability", "runner_up"]
        rows.append((number, example.name, *results, _format_flags(example)))
    page.add_table(
        "",
        ("", "Name", "Class", "Description", "Probability", "Runner-up", "Flags"),
        ("d", "s", "d", "s", ".2f", "d", "s"),
        rows,
    )


def _format_flags(example: Example) -> str:
    return Flag(int(example.result["flags"])).name or ""
