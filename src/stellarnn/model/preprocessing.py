"""The parameters of the preprocessing steps, which turn input columns into features.

An input row holds the samples, followed by any context, such as which detector was used. A model's
steps always start with `Normalise` and `RelativeNoise`. The kernel in _core/infer/preprocess.pyx
runs them, selecting the code by each step's `kind`. `FeatureLayout` describes their output.
"""

from dataclasses import dataclass
from typing import ClassVar

from .._utils.validation import Array


@dataclass(frozen=True)
class Normalise:
    """Divide the samples and their errors by the level ``sum(weight * abs(samples))``.

    The absolute values keep the level positive, however noisy the spectrum is.

    Each auxiliary input becomes two features: ``(value - centre) / spread``, and a 1 that marks its
    presence. Both are 0 if the value is missing. A magnitude is first shifted by the same factor as
    the flux.

    Attributes
    ----------
    weight : float64 ndarray of shape (samples,)
        The weight of each sample in the level.
    auxiliary : float64 ndarray of shape (auxiliary inputs, 3) or None
        For each auxiliary input: its centre, its spread, and 1 if it is a magnitude or else 0.
    """

    kind: ClassVar = "normalise"
    weight: Array
    auxiliary: Array | None = None


@dataclass(frozen=True)
class RelativeNoise:
    """Append the root mean square of the normalised errors in each group of samples.

    One more feature follows, which is 1 if the row has errors and 0 otherwise.

    Attributes
    ----------
    bounds : int64 ndarray of shape (groups + 1,)
        The index of the first sample of each group, followed by the number of samples.
    """

    kind: ClassVar = "noise"
    bounds: Array


@dataclass(frozen=True)
class Asinh:
    """Replace each feature x by ``asinh(gain * x)``, where `gain` is float32, (features,).

    This compresses large values like a logarithm, but is also defined for noisy values near or
    below 0.
    """

    kind: ClassVar = "asinh"
    gain: Array


@dataclass(frozen=True)
class Standardise:
    """Replace each feature x by ``max((x - offset) * gain, floor)``.

    Each array is float32, with shape (features,).
    """

    kind: ClassVar = "standardise"
    offset: Array
    gain: Array
    floor: Array


@dataclass(frozen=True)
class Project:
    """Replace the samples by their coefficients in `basis`, and by measures of the residual.

    The first measure is ``log(1e-6 + mean(residual**2))``.

    The second, which requires `spike_gain`, is the size of the largest spike. The height of a
    sample is its residual minus the mean residual of its two neighbours, times `spike_gain`. If M
    is the largest squared height and S is the sum of them all, the feature is
    ``log(1 + M / (1 + max(S - 1.5 * M, 0) / samples))``. A lone spike adds 1.5 M to S: M itself,
    and M / 4 for each neighbour.

    Attributes
    ----------
    basis : float32 ndarray of shape (samples, components)
        Orthonormal columns.
    spike_gain : float32 ndarray of shape (samples,) or None
        The inverse of the typical height of each sample.
    rank : int or None
        The number of leading components that are subtracted to get the residual, or None for all.
        It is needed if the basis is complete, which would leave no residual.
    """

    kind: ClassVar = "project"
    basis: Array
    spike_gain: Array | None = None
    rank: int | None = None


type Step = Normalise | RelativeNoise | Asinh | Standardise | Project
