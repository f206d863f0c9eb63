"""Train the committee of Willemsen et al. 2003 on simulated observations of any instrument."""

from dataclasses import replace
from typing import NamedTuple, TypedDict

import numpy as np

from ..._utils.validation import Array
from ...spectra.container import Spectra
from ...spectra.photometry import get_band_range
from ...training.pca import compute_principal_components
from .. import protocol
from ..features import compute_features
from ..instrument.design import MAX_V_MAG, MIN_V_MAG, Instrument
from ..instrument.extraction import build_extraction
from ..instrument.optics import build_optics
from ..observations import Observations
from ..simulate.observe import observe

# Larger inputs are projected onto principal components, fitted to a subset of the models.
_MAX_FEATURE_COUNT = 100
_COMPONENT_COUNT = 40
_PCA_MODEL_COUNT = 60

_SNR_PIXEL_COUNT = 10
_MAX_MAGNITUDE_JITTER = 1.3


class ObserveOptions(TypedDict):
    """The keywords of `observe` that are the same for all of an instrument's observations."""

    frames: int
    extraction: str
    seed: int
    band: str


class SignalQuality(NamedTuple):
    """The quality of the observations of some stars.

    Attributes
    ----------
    snr : float
        The median, over the stars, of the mean S/N of their ten best pixels.
    saturated_fraction : float
        The fraction of all their pixels that are saturated.
    """

    snr: float
    saturated_fraction: float


class CommitteeExperiment:
    """Observations by `instrument` at the magnitude `v_mag`, and a committee that is fit to them.

    The networks cannot take the NaN that `observe` gives for a saturated pixel. So the stars are
    observed without saturation, and their pixels are then clipped, as on a real detector.
    """

    def __init__(self, instrument: Instrument, v_mag: float, options: ObserveOptions) -> None:
        self._instrument = instrument
        self._unsaturable_instrument = replace(instrument, full_well=None)
        self._v_mag = v_mag
        self._options = options
        saturation_level = build_extraction(instrument, options["extraction"]).saturation_level
        if saturation_level is None:
            self._max_dispi = np.float32(np.inf)
        else:
            self._max_dispi = np.float32(options["frames"] * saturation_level)

    def estimate_labels(self, models: Spectra, stars: Spectra, ebv: Array) -> Array:
        """Train on `models`, and return the (n_stars, 4) labels of `stars`, reddened by `ebv`."""
        # The models follow the stars in the noise stream, so that their noise is independent.
        v_mags = self._draw_training_magnitudes(len(models))
        training_features = self._observe_models(models, v_mags, start=len(stars))
        test_features = self._compute_features(self._observe_stars(stars, ebv))

        if training_features.shape[1] > _MAX_FEATURE_COUNT:
            basis = self._find_principal_components(models)
            training_features = training_features @ basis
            test_features = test_features @ basis

        sample = protocol.attach_labels(models, training_features)
        committee = protocol.train_committee(sample, self._options["seed"], threads=1)
        return committee.predict(test_features)

    def measure_quality(self, stars: Spectra, ebv: Array) -> SignalQuality:
        """Return the expected S/N and saturation of `stars`, reddened by `ebv`."""
        observations = self._observe_stars(stars, ebv, noise=False)
        is_saturated = observations.dispi >= self._max_dispi
        pixel_snr = observations.dispi / np.sqrt(observations.variance.clip(1e-30))
        pixel_snr[is_saturated] = 0
        best_pixel_snr = np.sort(pixel_snr, axis=1)[:, -_SNR_PIXEL_COUNT:]
        return SignalQuality(
            snr=float(np.median(best_pixel_snr.mean(axis=1))),
            saturated_fraction=float(is_saturated.mean()),
        )

    def _draw_training_magnitudes(self, model_count: int) -> Array:
        """Return the magnitude of each training model, with shape (`model_count`,).

        The noise level reveals a star's brightness. If the reference band lies outside the
        instrument's range, a fixed magnitude would leak a colour that the instrument never
        measures. Random offsets prevent that.
        """
        band_low_nm, band_high_nm = get_band_range(self._options["band"])
        instrument_nm = build_optics(self._instrument).nm
        if instrument_nm[0] < (band_low_nm + band_high_nm) / 2 < instrument_nm[-1]:
            return np.full(model_count, self._v_mag, np.float64)
        jitter = _MAX_MAGNITUDE_JITTER * np.random.default_rng(0).uniform(-1, 1, model_count)
        return (self._v_mag + jitter).clip(MIN_V_MAG, MAX_V_MAG)

    def _find_principal_components(self, models: Spectra) -> Array:
        """Return an (n_features, n_components) basis for the noiseless features of `models`."""
        stride = max(len(models) // _PCA_MODEL_COUNT, 1)
        features = self._observe_models(models[::stride], self._v_mag, noise=False)
        centred = features - features.mean(axis=0)
        # Decompose the transpose, whose cost does not grow with the cube of the pixel count.
        example_components, _ = compute_principal_components(centred.T, _COMPONENT_COUNT)
        return centred.T @ example_components

    def _observe_models(
        self, models: Spectra, v_mag: float | Array, start: int = 0, noise: bool = True
    ) -> Array:
        """Return the features of `models` at each step of E(B-V)."""
        observations = protocol.observe_ebv_steps(
            models,
            v_mag,
            start=start,
            noise=noise,
            instrument=self._unsaturable_instrument,
            threads=1,
            **self._options,
        )
        return self._compute_features(observations)

    def _observe_stars(self, stars: Spectra, ebv: Array, noise: bool = True) -> Observations:
        return observe(
            stars,
            self._v_mag,
            ebv,
            noise=noise,
            instrument=self._unsaturable_instrument,
            threads=1,
            **self._options,
        )

    def _compute_features(self, observations: Observations) -> Array:
        clipped_dispi = np.minimum(observations.dispi, self._max_dispi)
        return compute_features(replace(observations, dispi=clipped_dispi))
