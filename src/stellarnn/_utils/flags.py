"""The quality flags in the ``flags`` column of every result table."""

from enum import IntFlag


class Flag(IntFlag):
    """Bits that explain why a row of results may be unreliable.

    A row whose ``flags`` value is 0 passed every check. Test a bit with
    ``table["flags"] & Flag.EDGE``.

    Attributes
    ----------
    UNUSABLE : int
        1. No estimate was possible, and the row is NaN.
    UNFAMILIAR : int
        2. The spectrum is unlike the training data.
    INCOMPLETE : int
        4. Samples or inputs were missing or excluded, and the errors are larger accordingly.
    EDGE : int
        8. An estimate is at the limit of the training range.
    AMBIGUOUS : int
        16. A second, distant solution is also likely.
    """

    UNUSABLE = 1
    UNFAMILIAR = 2
    INCOMPLETE = 4
    EDGE = 8
    AMBIGUOUS = 16
