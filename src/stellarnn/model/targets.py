"""What a model predicts, and the stored networks that predict it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._core.infer.estimate import NOISE_LEVELS
from .._core.net.ensemble import predict_ensemble
from .._core.net.mlp import Mlp
from .._utils.validation import Array
from ..nn.committee import Committee
from ..nn.network import check_layers

NO_EDGE = -1e300  # the `Target.edge_low` of a non-negative target, which no estimate falls below
ONE_SIGMA = 0.6827  # the probability within one standard deviation of a Gaussian
TAIL_PROBABILITIES = (0.8, 0.9, 0.95, 0.98, 0.99, 0.997)  # of the intervals in `Target.tails`

type ClassLabel = str | int | float | bool


@dataclass(frozen=True)
class NetworkWeights:
    """The weights of one or more trained networks of the same architecture.

    `layers`, `activation` and `loss` are as in `Network`. `weights` has shape (networks, weights),
    and each row is laid out as `Network.weights`.
    """

    layers: tuple[int, ...]
    activation: str
    loss: str
    weights: Array

    @classmethod
    def from_committee(cls, committee: Committee) -> Self:
        """Return a copy of the weights of the trained `committee`, without its scalings."""
        weights = np.array([network.weights for network in committee.networks])
        return cls(committee.networks[0].layers, committee.activation, committee.loss, weights)

    def build_mlp(self) -> Mlp:
        """Return the kernel object that describes this architecture."""
        return Mlp(check_layers(self.layers), self.activation, self.loss)

    def predict_mean(self, inputs: Array) -> Array:
        """Return the networks' mean estimates or probabilities for `inputs`, (rows, inputs)."""
        inputs = np.ascontiguousarray(inputs, np.float32)
        mean, _variance = predict_ensemble(self.build_mlp(), self.weights, inputs, 1)
        return mean


@dataclass(frozen=True)
class ReliabilityClassifier:
    """A binary classifier that rejects unreliable outputs of the committee.

    The inputs of `network` are the committee's mean for each target, followed by the logarithm of
    each variance. A row is rejected if the second logit exceeds the first by more than `threshold`.
    """

    network: NetworkWeights
    threshold: float


@dataclass(frozen=True)
class Target:
    """A quantity that a regression model estimates, with the calibration of its error.

    A quantity with a physical limit at 0, such as extinction, is declared with
    `mark_non_negative`, and recognised by `is_non_negative`.

    Attributes
    ----------
    name : str
        The name of the label column and of the result column.
    unit : str
        The unit of the labels, or "" if they have none.
    is_log : bool
        Whether the networks estimate the natural logarithm of the quantity. If so, the attributes
        from `offset` to `noise_gain` refer to the logarithm too.
    offset, scale : float
        The estimate is ``offset + scale * output``, where ``output`` is the committee's mean.
    low, high : float
        The range of the training labels, to which estimates are clipped.
    edge_low, edge_high : float
        An estimate outside this range gets `Flag.EDGE`.
    error_scales : tuple of float
        The factors of the error for input without errors, and for input with errors.
    error_floor : float
        Added to the error in quadrature, after `error_scales` is applied.
    noise_gain : float
        Multiplied by the relative noise of the input, and added to the error in quadrature before
        `error_scales` is applied.
    tails : tuple of float
        The half-width, in units of the error, of the interval for each of `TAIL_PROBABILITIES`. It
        is shorter if there were too few calibration stars to measure the widest intervals.
    noise_scales : tuple of float
        Additional factors of the error at each of the kernel's noise levels, or empty for none.
    label_support : ReliabilityClassifier or None
        Rejects the kinds of star that had no label in training. Their estimate is NaN.
    is_extra : bool
        Whether `Model.predict_arrays` omits this target unless it is requested by name.
    """

    name: str
    unit: str
    is_log: bool
    offset: float = 0
    scale: float = 1
    low: float = 0
    high: float = 0
    edge_low: float = 0
    edge_high: float = 0
    error_scales: tuple[float, float] = (1, 1)
    error_floor: float = 0
    noise_gain: float = 0
    tails: tuple[float, ...] = ()
    noise_scales: tuple[float, ...] = ()
    label_support: ReliabilityClassifier | None = None
    is_extra: bool = False

    @property
    def is_non_negative(self) -> bool:
        """Whether `low` is the physical limit of the quantity, and not just the end of the data.

        An estimate at that limit does not get `Flag.EDGE`, and intervals do not extend below it.
        """
        return self.edge_low == NO_EDGE

    def mark_non_negative(self) -> Self:
        """Return a copy for which `is_non_negative` is true. The mark is stored in `edge_low`."""
        return replace(self, edge_low=NO_EDGE)

    @property
    def label_range(self) -> tuple[float, float]:
        """The lowest and highest training label, in `unit`."""
        low, high = np.exp([self.low, self.high]) if self.is_log else (self.low, self.high)
        return float(low), float(high)

    def compute_half_width(self, probability: float) -> float:
        """Return the half-width, in errors, of the interval that has this `probability`.

        The half-width of a Laplace distribution is proportional to -ln(1 - probability). So the
        measured half-widths are interpolated in that variable, and extrapolated in proportion.
        """
        measured_probabilities = np.array([0, ONE_SIGMA, *TAIL_PROBABILITIES[: len(self.tails)]])
        measured_half_widths = [0, 1, *self.tails]
        measured_positions = -np.log1p(-measured_probabilities)
        position = -np.log1p(-probability)
        extrapolation_factor = max(position / measured_positions[-1], 1)
        half_width = np.interp(position, measured_positions, measured_half_widths)
        return float(half_width * extrapolation_factor)

    @property
    def effective_noise_scales(self) -> tuple[float, ...]:
        """`noise_scales`, or a factor of 1 for every noise level if there are none."""
        return self.noise_scales or (1,) * len(NOISE_LEVELS)

    def pack_parameters(self) -> list[float]:
        """Return the numeric attributes in the order of the kernel's `Target` struct."""
        return [
            self.is_log,
            self.offset,
            self.scale,
            self.low,
            self.high,
            self.edge_low,
            self.edge_high,
            *self.error_scales,
            self.error_floor,
            self.noise_gain,
            *self.effective_noise_scales,
        ]


@dataclass(frozen=True)
class Classes:
    """The classes that a classifier distinguishes.

    Attributes
    ----------
    labels : tuple
        The label of each output of the networks.
    descriptions : tuple of str
        A description of each class, or empty.
    temperature : float
        The divisor of the logits, which calibrates the probabilities.
    column : str
        The column of ``meta`` that held the training labels.
    min_probability : float
        A star whose highest probability is lower gets `Flag.AMBIGUOUS`.
    """

    labels: tuple[ClassLabel, ...]
    descriptions: tuple[str, ...] = ()
    temperature: float = 1
    column: str = ""
    min_probability: float = 0.5
