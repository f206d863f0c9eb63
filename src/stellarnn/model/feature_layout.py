"""The position of each group of features in the vector that the networks receive."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

from .preprocessing import Normalise, Project, RelativeNoise, Step


@dataclass(frozen=True)
class FeatureLayout:
    """Named slices of the feature vector that a sequence of preprocessing steps produces.

    The attributes are listed in the order of the features. A group that the steps do not produce
    has an empty slice, so ``features[:, layout.spike]`` is valid for every layout.

    Attributes
    ----------
    samples : slice
        The normalised samples. Empty after a `Project` step, which replaces them.
    components : slice
        The coefficients of the samples in the basis of the `Project` step.
    residual : slice
        One feature: the logarithm of the mean square residual of the projection.
    spike : slice
        One feature: the size of the largest spike in that residual. It requires
        `Project.spike_gain`.
    context : slice
        The input columns that describe the observation, such as which detector was used.
    auxiliary_values : slice
        The value of each auxiliary input.
    auxiliary_presence : slice
        For each auxiliary input, whether the star has a value.
    noise : slice
        The relative noise of each group of samples.
    has_errors : int
        The index of the last feature, which tells whether the input has errors.
    """

    samples: slice
    components: slice
    residual: slice
    spike: slice
    context: slice
    auxiliary_values: slice
    auxiliary_presence: slice
    noise: slice
    has_errors: int

    @classmethod
    def from_steps(cls, steps: Sequence[Step], column_count: int) -> Self:
        """Return the layout of the features that the preprocessing kernel computes with `steps`.

        `steps` starts with `Normalise` and `RelativeNoise`, and may be the start of a model's
        steps. `column_count` is the number of input columns, including every auxiliary input.
        """
        normalise, relative_noise, *later_steps = steps
        assert isinstance(normalise, Normalise) and isinstance(relative_noise, RelativeNoise)
        sample_count = len(normalise.weight)
        auxiliary_count = 0 if normalise.auxiliary is None else len(normalise.auxiliary)
        widths = {
            "samples": sample_count,
            "components": 0,
            "residual": 0,
            "spike": 0,
            "context": column_count - sample_count - auxiliary_count,
            "auxiliary_values": auxiliary_count,
            "auxiliary_presence": auxiliary_count,
            "noise": len(relative_noise.bounds) - 1,
        }
        for step in later_steps:
            if isinstance(step, Project):
                widths.update(samples=0, components=step.basis.shape[1], residual=1)
                # A spike is measured against neighbouring samples, which a single sample lacks.
                if step.spike_gain is not None and sample_count > 1:
                    widths["spike"] = 1

        edges = list(accumulate(widths.values(), initial=0))
        slices = [slice(start, stop) for start, stop in pairwise(edges)]
        return cls(**dict(zip(widths, slices, strict=True)), has_errors=edges[-1])

    @property
    def feature_count(self) -> int:
        """The length of the feature vector."""
        return self.has_errors + 1

    @property
    def has_spike(self) -> bool:
        """Whether the features include the size of the largest spike."""
        return self.spike.stop > self.spike.start

    @property
    def auxiliary(self) -> slice:
        """The features derived from the auxiliary inputs: their values, then their presence."""
        return slice(self.auxiliary_values.start, self.auxiliary_presence.stop)

    @property
    def error_features(self) -> slice:
        """The features derived from the input errors: `noise`, then `has_errors`."""
        return slice(self.noise.start, self.feature_count)
