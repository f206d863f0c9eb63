"""Examples of outliers, each with the name of its class."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from .._utils.validation import Array
from ..model.inputs import InputArrays
from .batch import concatenate_rows


class OutliersByClass(Mapping[str, InputArrays]):
    """A mapping from a class name, such as "white_dwarf" or "spike", to its examples.

    The examples of all classes are stored together, in the order in which they were simulated. So
    an augmentation can change all of them in one call, and how finely they are divided into
    classes has no effect on the weights that a seed gives.

    Parameters
    ----------
    rows : InputArrays
        The examples of all classes.
    class_names : str, or ndarray of str of shape (rows,)
        The class of all rows, or of each.
    """

    def __init__(self, rows: InputArrays, class_names: str | Array) -> None:
        self.rows = rows
        self.class_names: Array = np.broadcast_to(class_names, len(rows.values))

    def __getitem__(self, class_name: str) -> InputArrays:
        is_member = self.class_names == class_name
        if not is_member.any():
            raise KeyError(class_name)
        return self.rows.take(is_member)

    def __iter__(self) -> Iterator[str]:
        return iter(np.unique(self.class_names).tolist())

    def __len__(self) -> int:
        return len(np.unique(self.class_names))

    def replace_rows(self, rows: InputArrays) -> OutliersByClass:
        """Return the same classes with `rows`, a changed version of `self.rows`."""
        return OutliersByClass(rows, self.class_names)


def label_outliers(flux: Array, class_names: str | Array) -> OutliersByClass:
    """Return the rows of `flux` as outliers without errors, of one class or of one class each."""
    return OutliersByClass(InputArrays(flux), class_names)


def concatenate_outliers(parts: Sequence[OutliersByClass]) -> OutliersByClass:
    """Stack sets of outliers, which may have classes in common."""
    rows = concatenate_rows([part.rows for part in parts])
    return OutliersByClass(rows, np.concatenate([part.class_names for part in parts]))
