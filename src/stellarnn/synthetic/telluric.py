"""The optical bands in which oxygen and water in the Earth's atmosphere absorb."""

import numpy as np

from .._utils.validation import Array

# (start, stop) in nm
TELLURIC_BANDS = np.array([(627, 630), (686, 695), (716, 733), (759, 771), (813, 835), (895, 1000)])


def is_outside_bands(nm: Array, bands: Array, margin_nm: float = 0) -> Array:
    """Return whether each of `nm` is more than `margin_nm` away from all the (n, 2) `bands`."""
    start, stop = bands.T
    is_outside = (nm[:, None] < start - margin_nm) | (nm[:, None] > stop + margin_nm)
    return is_outside.all(axis=1)
