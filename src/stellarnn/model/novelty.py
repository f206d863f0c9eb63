"""The novelty detector, which flags features that are unlike those of the training set."""

from dataclasses import dataclass

from .._utils.validation import Array
from .targets import NetworkWeights


@dataclass(frozen=True)
class NoveltyDetector:
    """Two tests of a row's features. A row that fails either gets `Flag.UNFAMILIAR`.

    The network was trained on example outliers, so it detects subtle differences. The bounds need
    no examples, so they also catch kinds of outlier that training did not anticipate.

    Attributes
    ----------
    network : NetworkWeights
        One network, whose outputs are the logits of an inlier and of an outlier.
    threshold : float
        A row fails if the second logit exceeds the first by more than this.
    low, high : float32 ndarray of shape (features,)
        A row fails if any feature lies outside these bounds. The upper bound of the spike feature
        also decides whether the model imputes a spiked sample.
    """

    network: NetworkWeights
    threshold: float
    low: Array
    high: Array
