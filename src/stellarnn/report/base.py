"""Define the interface through which a run passes its results to an HTML report."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from astropy.table import Table

from ..model.predictor import Prediction
from .examples import Example, ExampleSelector
from .page import Page


class Report(ABC):
    """Accumulates totals and examples from any number of result tables, in bounded memory."""

    def __init__(self, selector: ExampleSelector) -> None:
        self.selector = selector
        self.examples: list[Example] = []

    def add_results(self, results: Table, examples: Sequence[Example] = ()) -> None:
        """Add the next table of `results`, with the `examples` that `selector` took from it."""
        self.examples = self.selector.prune_examples([*self.examples, *examples])
        self._update_totals(results)

    def add_prediction(self, prediction: Prediction) -> None:
        """Add the results of `prediction`, and select their examples."""
        self.add_results(prediction.table, self.selector.collect_examples(prediction))

    def needs_examples_from(self, results: Table) -> bool:
        """Return whether the page would plot a row of `results` if they were added next."""
        return self.selector.has_better_rows(results, self.examples)

    @abstractmethod
    def _update_totals(self, results: Table) -> None:
        """Include `results` in the statistics that cover all rows."""

    @abstractmethod
    def build_page(self) -> Page:
        """Return the page for all results that were added."""
