"""The flags that count as a rejection in the manual's tables."""

import numpy as np

from stellarnn import Flag


def is_rejected(flags: np.ndarray) -> np.ndarray:
    """Return whether each of `flags` includes `UNFAMILIAR` or `UNUSABLE`."""
    return (flags & (Flag.UNFAMILIAR | Flag.UNUSABLE)) > 0
