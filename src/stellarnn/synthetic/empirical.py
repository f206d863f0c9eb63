"""Generate optical spectra that resemble real stars, from a model fitted to stellar libraries.

The model has three components, all fitted by tools/train_optical.py:

1. A Gaussian mixture draws the labels: ln Teff, log g and [M/H].
2. An ensemble of networks predicts the mean ln flux for those labels.
3. Random multiples of residual patterns add the scatter of similar real stars about that mean.

One more network converts labels to MK spectral types.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.cluster.vq import vq

from .._utils.validation import Array
from ..nn import Network

WEIGHTS_PATH = Path(__file__).parent / "data" / "empirical.npz"
LIBRARY_FWHM_NM = 0.3

# The layer sizes of the networks that predict spectra, and of the one that predicts types.
SPECTRUM_LAYERS = (3, 48, 48, 40)
TYPE_LAYERS = (3, 24, 24, 4)

# Each has an entry for ln Teff, log g and [M/H].
_LABEL_CENTRE = np.array([8.7, 3, -0.4])
_LABEL_SCALE = np.array([0.25, 1.5, 0.9])
_MIN_LABELS = np.array([np.log(2600), -0.3, -3.2])
_MAX_LABELS = np.array([np.log(48000), 5.4, 0.7])

# A subtype counts from O0 = 0, so that K5 = 55 and M0 = 60. The type network predicts "steps",
# which count only the subtypes in use: K5 and M0 are two steps apart, with K7 between them.
SUBTYPE_KNOTS = (0, 55, 57, 60, 70)
STEP_KNOTS = (0, 55, 56, 57, 67)
_K5_STEP, _K7_STEP, _M0_STEP = 55, 56, 57
_MIN_SUBTYPE = 3  # O3
_SUBTYPE_NAMES = np.array([f"{letter}{digit}" for letter in "OBAFGKM" for digit in range(10)])
_LUMINOSITY_NAMES = np.array(["I", "II", "III", "IV", "V"])
_DWARF_LUMINOSITY_CLASS = 5

# The key in the weights file of each field of `EmpiricalStars`.
_FILE_KEYS = {
    "nm": "nm",
    "mixture_weights": "shares",
    "mixture_means": "means",
    "mixture_cholesky_factors": "roots",
    "spectrum_weights": "spectrum_weights",
    "spectrum_basis": "basis",
    "cluster_centres": "kinds",
    "patterns": "patterns",
    "pattern_basis": "pattern_basis",
    "type_weights": "type_weights",
}
_HALF_PRECISION_KEYS = ("patterns", "pattern_basis")


def scale_labels(labels: Array) -> Array:
    """Return (stars, 3) ln Teff, log g and [M/H] on the scale of the networks' inputs."""
    return (labels - _LABEL_CENTRE) / _LABEL_SCALE


@dataclass(frozen=True)
class EmpiricalStars:
    """The fitted weights of the generative model.

    Attributes
    ----------
    nm : ndarray of shape (samples,)
        Wavelengths in air.
    mixture_weights : ndarray of shape (components,)
        The probability of each Gaussian.
    mixture_means : ndarray of shape (components, 3)
        The mean of each Gaussian, in scaled labels.
    mixture_cholesky_factors : ndarray of shape (components, 3, 3)
        The Cholesky factor of each Gaussian's covariance.
    spectrum_weights : ndarray of shape (members, weights)
        The weights of each network with `SPECTRUM_LAYERS`.
    spectrum_basis : ndarray of shape (outputs + 1, samples)
        The ln flux per unit of each network output. The last row is the intercept.
    cluster_centres : ndarray of shape (clusters, 3)
        Scaled labels. A star uses the patterns of the nearest cluster.
    patterns : ndarray of shape (clusters, patterns, terms)
        The residual patterns of each cluster, as coefficients of `pattern_basis`.
    pattern_basis : ndarray of shape (terms, samples)
        The ln flux per unit of each coefficient.
    type_weights : ndarray of shape (weights,)
        The weights of the network with `TYPE_LAYERS`. Its first two outputs are the subtype in
        steps, and the luminosity class from I = 1.
    """

    nm: Array
    mixture_weights: Array
    mixture_means: Array
    mixture_cholesky_factors: Array
    spectrum_weights: Array
    spectrum_basis: Array
    cluster_centres: Array
    patterns: Array
    pattern_basis: Array
    type_weights: Array

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the .npz file at `path`, and widen its float16 arrays to float32."""
        arrays = {}
        with np.load(path) as stored:
            for field_name, key in _FILE_KEYS.items():
                array = stored[key]
                is_half_precision = array.dtype == np.float16
                arrays[field_name] = array.astype(np.float32) if is_half_precision else array
        return cls(**arrays)

    def write(self, path: Path) -> None:
        """Write the .npz file at `path`, with the two largest arrays in float16."""
        arrays = {key: getattr(self, field_name) for field_name, key in _FILE_KEYS.items()}
        for key in _HALF_PRECISION_KEYS:
            arrays[key] = arrays[key].astype(np.float16)
        np.savez_compressed(path, **arrays)

    def draw_labels(self, count: int, rng: Generator) -> Array:
        """Return (count, 3) ln Teff, log g and [M/H]. Rare types of star are oversampled."""
        candidate_count = 2 * count  # some fall outside the limits
        component = rng.choice(len(self.mixture_weights), candidate_count, p=self.mixture_weights)
        deviates = rng.normal(size=(candidate_count, 3))
        offsets = np.matvec(self.mixture_cholesky_factors[component], deviates)
        labels = _LABEL_CENTRE + _LABEL_SCALE * (self.mixture_means[component] + offsets)
        is_in_range = ((labels > _MIN_LABELS) & (labels < _MAX_LABELS)).all(axis=1)
        return labels[is_in_range][:count]

    def compute_flux(self, labels: Array, samples: slice, rng: Generator | None = None) -> Array:
        """Return F_λ at `nm[samples]` on an arbitrary scale, with a row for each of the `labels`.

        With `rng`, the spectra scatter as real stars do. Without it, they are the mean spectra.
        """
        scaled_labels = scale_labels(labels)
        member_outputs = np.array(
            [
                _run_network(SPECTRUM_LAYERS, "tanh", weights, scaled_labels)
                for weights in self.spectrum_weights
            ]
        )
        outputs = member_outputs.mean(axis=0)
        intercept = np.ones((len(labels), 1))
        if rng is None:
            coefficients = [outputs, intercept]
            bases = [self.spectrum_basis[:, samples]]
        else:
            outputs += _draw_ensemble_scatter(member_outputs, outputs, rng)
            coefficients = [outputs, intercept, self._draw_residuals(scaled_labels, rng)]
            bases = [self.spectrum_basis[:, samples], self.pattern_basis[:, samples]]
        log_flux = np.hstack(coefficients, dtype=np.float32) @ np.vstack(bases)
        return np.exp(log_flux, out=log_flux)

    def _draw_residuals(self, scaled_labels: Array, rng: Generator) -> Array:
        """Return (stars, terms) coefficients of `pattern_basis`, from a nearby cluster."""
        star_count = len(scaled_labels)
        jittered_labels = scaled_labels + rng.normal(0, 0.15, scaled_labels.shape)
        nearest_cluster, _ = vq(jittered_labels, self.cluster_centres)
        amplitudes = rng.normal(size=(star_count, self.patterns.shape[1]))
        amplitudes *= rng.lognormal(-0.15, 0.35, (star_count, 1))  # a few stars are peculiar
        coefficients = np.empty((star_count, len(self.pattern_basis)))
        for cluster, cluster_patterns in enumerate(self.patterns):
            is_in_cluster = nearest_cluster == cluster
            coefficients[is_in_cluster] = amplitudes[is_in_cluster] @ cluster_patterns
        return coefficients

    def predict_spectral_types(self, labels: Array) -> Array:
        """Return a string such as "G2V" for each row of `labels`, or "" for a row with NaN."""
        inputs = np.nan_to_num(labels - _LABEL_CENTRE) / _LABEL_SCALE
        outputs = _run_network(TYPE_LAYERS, "elu", self.type_weights, inputs)
        exact_step = outputs[:, 0]
        step = exact_step.round()
        luminosity_class = outputs[:, 1].round().astype(int)

        # Giants are rarely classified as K7, so they get the nearer of K5 and M0.
        is_k7_giant = (step == _K7_STEP) & (luminosity_class < _DWARF_LUMINOSITY_CLASS)
        step = np.where(is_k7_giant, np.where(exact_step > _K7_STEP, _M0_STEP, _K5_STEP), step)

        subtype = np.interp(step, STEP_KNOTS, SUBTYPE_KNOTS).astype(int)
        subtype = subtype.clip(_MIN_SUBTYPE, len(_SUBTYPE_NAMES) - 1)
        luminosity_index = luminosity_class.clip(1, _DWARF_LUMINOSITY_CLASS) - 1
        type_names = np.strings.add(_SUBTYPE_NAMES[:, None], _LUMINOSITY_NAMES)
        return np.where(np.isfinite(labels).all(axis=1), type_names[subtype, luminosity_index], "")


def _draw_ensemble_scatter(member_outputs: Array, mean_outputs: Array, rng: Generator) -> Array:
    """Return for each star a random multiple of one member's deviation from `mean_outputs`.

    `member_outputs` has the shape (members, stars, outputs). The members disagree where the
    libraries have few stars, so the simulated stars vary most where the model is least certain.
    """
    member_count, star_count, _ = member_outputs.shape
    member = rng.integers(member_count, size=star_count)
    deviation = member_outputs[member, np.arange(star_count)] - mean_outputs
    return rng.normal(0, 1, (star_count, 1)) * deviation


def _run_network(layers: tuple[int, ...], activation: str, weights: Array, inputs: Array) -> Array:
    network = Network(layers, activation, threads=1)
    network.weights = weights
    return network.predict(inputs)


@cache
def load_empirical_stars() -> EmpiricalStars:
    """Return the shipped weights."""
    return EmpiricalStars.read(WEIGHTS_PATH)
