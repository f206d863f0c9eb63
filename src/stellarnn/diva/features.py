"""The inputs and outputs of the networks of Willemsen et al. 2003."""

import numpy as np

from .._utils.validation import Array
from .observations import Observations

PARAMETERS = ("teff", "logg", "mh", "ebv")
PARAMETER_LABELS = ("Teff", "log g", "[M/H]", "E(B-V)")
# The format of each parameter's error. That of Teff is a fraction.
PARAMETER_FORMATS = {"teff": ".1%", "logg": ".2f", "mh": ".2f", "ebv": ".3f"}

# A label array has one row per star, and these columns. The first is log10(Teff / K).
LOG_TEFF_COLUMN, LOGG_COLUMN, MH_COLUMN, EBV_COLUMN = range(len(PARAMETERS))

_BLUE_PIXEL_COUNT = 11  # the blue end of the window: pixels 70 to 80 in DIVA


def compute_features(observations: Observations, *other_orders: Observations) -> Array:
    """Return the network inputs, with shape (n_stars, n_features).

    They are the DISPI divided by its sum. If there are UV bands, they are followed by the asinh of
    the ratio of adjacent bands, and by each band divided by the blue end of the DISPI.

    `other_orders` are observations of the same stars in other grating orders. Their DISPIs are
    appended to that of `observations` before it is normalised.
    """
    dispi = observations.dispi.astype(np.float64)
    all_pixels = np.hstack([dispi, *(order.dispi for order in other_orders)])
    blocks = [_divide_by_abs(all_pixels, all_pixels.sum(axis=1, keepdims=True))]
    if observations.uv is not None:
        uv = observations.uv.astype(np.float64)
        blue_counts = dispi[:, -_BLUE_PIXEL_COUNT:].sum(axis=1, keepdims=True)
        blocks.append(np.arcsinh(_divide_by_abs(uv[:, :-1], uv[:, 1:])))
        blocks.append(_divide_by_abs(uv, blue_counts))
    return np.hstack(blocks)


def _divide_by_abs(numerator: Array, denominator: Array) -> Array:
    # Noise can make a sum zero or negative, which must not flip the sign of a whole spectrum.
    return numerator / np.maximum(np.abs(denominator), 1e-30)
