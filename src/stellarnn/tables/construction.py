"""Fast construction of result tables."""

from collections.abc import Mapping
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import Column, QTable

from .._utils.validation import Array


def assemble_table(
    columns: Mapping[str, Array | Column | u.Quantity], meta: dict[str, Any]
) -> QTable:
    """Return a `QTable` of `columns`, in a third of the time that its constructor takes.

    Nothing is validated or copied. The columns must have the same length, and must not belong
    to another table.
    """
    table = QTable(meta=meta, copy=False)
    for name, values in columns.items():
        column: Any = values.view(Column) if type(values) is np.ndarray else values
        if type(column) is Column and column.unit is None:
            attributes = column
        elif type(column) is u.Quantity:
            attributes = column.info
        else:
            # Masked columns and columns with a unit need Astropy's conversion.
            table.add_column(column, name=name, copy=False)
            continue
        attributes.name = name
        attributes.parent_table = table
        table.columns[name] = column
    return table
