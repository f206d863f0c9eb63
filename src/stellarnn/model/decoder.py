"""The decoder, which maps a model's estimates back to the expected spectrum."""

from dataclasses import dataclass

import numpy as np

from .._utils.validation import Array
from .targets import NetworkWeights


@dataclass(frozen=True)
class Decoder:
    """A network that predicts the principal components of asinh(flux / `softening`).

    Attributes
    ----------
    network : NetworkWeights
        One network, from the standardised estimates to the coefficients of `basis`.
    offset, gain : ndarray of shape (outputs,)
        The network's input is ``(estimates - offset) * gain``, with 0 for a NaN estimate. For a
        classifier, the probabilities take the role of the estimates.
    basis : ndarray of shape (samples, components)
    mean, softening : ndarray of shape (samples,)
        The flux is ``softening * sinh(mean + basis @ coefficients)``.
    nuisance : ndarray of shape (samples, curves)
        The smooth changes of ln(flux) in which stars with the same labels differ most. They are
        mostly due to dust.
    """

    network: NetworkWeights
    offset: Array
    gain: Array
    basis: Array
    mean: Array
    softening: Array
    nuisance: Array

    def predict_flux(self, estimates: Array) -> Array:
        """Return the flux, (stars, samples), that is expected for `estimates`, (stars, outputs).

        The flux has a level of about 1. It is NaN for a star without any finite estimate.
        """
        inputs = np.nan_to_num((estimates - self.offset) * self.gain)
        has_estimate = np.isfinite(estimates).any(axis=1, keepdims=True)
        coefficients = np.where(has_estimate, self.network.predict_mean(inputs), np.nan)
        return self.softening * np.sinh(self.mean + coefficients @ self.basis.T)

    def validate(self, output_count: int, sample_count: int) -> None:
        """Raise ValueError unless this maps `output_count` estimates to `sample_count` samples."""
        expected_shapes = {
            "offset": (output_count,),
            "gain": (output_count,),
            "basis": (sample_count, self.basis.shape[1]),
            "mean": (sample_count,),
            "softening": (sample_count,),
            "nuisance": (sample_count, self.nuisance.shape[1]),
        }
        for name, expected_shape in expected_shapes.items():
            shape = getattr(self, name).shape
            if shape != expected_shape:
                raise ValueError(
                    f"decoder.{name} must have the shape {expected_shape}, got {shape}"
                )
        # Running the network checks its weights and its number of inputs.
        coefficient_count = self.network.predict_mean(np.empty((0, output_count))).shape[1]
        if coefficient_count != self.basis.shape[1]:
            raise ValueError(
                f"decoder.network must predict {self.basis.shape[1]} coefficients, "
                f"got {coefficient_count}"
            )
