"""Select the few spectra that a report plots, so that its memory is independent of the input size.

The selection runs next to the prediction, possibly on a Dask worker. Only the selected rows of the
input are kept and sent to the report.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from astropy.table import Row, Table

from .._utils.validation import Array
from ..model.model import Model
from ..model.predictor import InputData, Prediction
from ..spectra.metadata import get_display_names


class Ranking(NamedTuple):
    """The order in which rows qualify as examples. Both arrays have shape (rows,)."""

    categories: Array  # each category has a separate limit on its number of examples
    scores: Array  # lower is preferred, then the earlier row; a row with NaN is never selected


@dataclass(frozen=True)
class Example:
    """One spectrum of a report. `model`, `data`, `values` and `errors` are as in `RowSource`."""

    name: str
    result: Row
    model: Model
    data: InputData
    values: Array
    errors: Array
    category: int
    score: float


@dataclass(frozen=True)
class ExampleSelector:
    """Selects the `max_count` best rows of each category, as ranked by `rank_rows(results)`."""

    rank_rows: Callable[[Table], Ranking]
    max_count: int

    def collect_examples(self, prediction: Prediction) -> list[Example]:
        """Return the selected rows of `prediction`, in input order."""
        ranking = self.rank_rows(prediction.table)
        return [
            _create_example(prediction, ranking, int(row_index))
            for row_index in self._select_indices(ranking)
        ]

    def prune_examples(self, examples: Sequence[Example]) -> list[Example]:
        """Return those of `examples` that remain selected when they are ranked together."""
        return [examples[index] for index in self._select_indices(_get_ranking(examples))]

    def has_better_rows(self, results: Table, examples: Sequence[Example]) -> bool:
        """Return whether a row of `results` would be selected after the earlier `examples`."""
        earlier = _get_ranking(examples)
        later = self.rank_rows(results)
        combined = Ranking(
            categories=np.concatenate([earlier.categories, later.categories]),
            scores=np.concatenate([earlier.scores, later.scores]),
        )
        return bool((self._select_indices(combined) >= len(examples)).any())

    def _select_indices(self, ranking: Ranking) -> Array:
        """Return the indices of the selected rows, in ascending order."""
        is_selected = np.zeros(len(ranking.scores), bool)
        is_eligible = ~np.isnan(ranking.scores)
        for category in np.unique(ranking.categories):
            candidates = np.flatnonzero(is_eligible & (ranking.categories == category))
            order = np.argsort(ranking.scores[candidates], kind="stable")
            is_selected[candidates[order[: self.max_count]]] = True
        return np.flatnonzero(is_selected)


def _get_ranking(examples: Sequence[Example]) -> Ranking:
    return Ranking(
        categories=np.array([example.category for example in examples], int),
        scores=np.array([example.score for example in examples], float),
    )


def _create_example(prediction: Prediction, ranking: Ranking, row_index: int) -> Example:
    """Copy one row of `prediction`. A view would keep the whole chunk in memory."""
    source = prediction.get_row_source(row_index)
    assert isinstance(source.model, Model)
    meta = source.data.meta
    return Example(
        name=get_display_names(meta, 1)[0] if meta.columns else f"Row {row_index}",
        result=prediction.table[[row_index]][0],
        model=source.model,
        data=source.data,
        values=source.values,
        errors=source.errors,
        category=int(ranking.categories[row_index]),
        score=float(ranking.scores[row_index]),
    )
