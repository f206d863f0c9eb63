"""Simulate observations directly from spectra, without rendering frames."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..._core.sim.measure import add_measurement_noise
from ..._core.sim.noise import MAX_MEAN
from ..._utils.noise import WORK_PER_PIXEL, check_start
from ..._utils.threads import choose_thread_count
from ..._utils.validation import Array, check_choice, check_seed
from ...spectra.container import Spectra
from ..instrument.design import Instrument, InstrumentLike, check_frame_count, check_instrument
from ..instrument.extraction import (
    BACKGROUND_METHODS,
    EXTRACTION_METHODS,
    Extraction,
    build_extraction,
)
from ..observations import Observations
from .outputs import build_dispi_outputs
from .renderer import render_electrons

# Each detector draws its noise from an independent random stream.
_SPECTROGRAPH_STREAM = 1
_PHOTOMETER_STREAM = 2
_BACKGROUND_STREAM = 3


def observe(
    spectra: Spectra,
    v_mag: ArrayLike = 12,
    ebv: ArrayLike = 0,
    frames: int | None = None,
    extraction: str = "profile",
    uv: bool = True,
    noise: bool = True,
    seed: int = 0,
    start: int = 0,
    instrument: InstrumentLike | None = None,
    threads: int | None = None,
    background: str = "known",
    band: str = "V",
) -> Observations:
    """Redden each spectrum, scale it to an apparent magnitude, and simulate its observation.

    The result has the same mean and variance as `stellarnn.diva.expose` followed by
    `stellarnn.diva.extract`, but no frames are rendered.

    Parameters
    ----------
    spectra : stellarnn.Spectra
        Spectra of calibrated flux. Only their shapes matter, since they are scaled to ``v_mag``.
    v_mag : float or array_like of shape (n_stars,), default 12
        The apparent magnitude in ``band``, after reddening.
    ebv : float or array_like of shape (n_stars,), default 0
        The E(B-V), in magnitudes, by which the spectra are reddened.
    frames : int, optional
        The number of frames that are summed. The default is the instrument's: 100 for DIVA.
    extraction : {"profile", "sum"}, default "profile"
        Whether to fit a profile to the central rows, or to sum them as Willemsen et al. 2003 do.
    uv : bool, default True
        Whether to record the instrument's photometric bands too.
    noise : bool, default True
        Whether to add noise. Variances are then estimated from the noisy counts, as for real data.
    seed : int, default 0
        The seed of the noise.
    start : int, default 0
        The index of the first star in the noise stream, as in `stellarnn.add_noise`.
    instrument : stellarnn.diva.Instrument, str or path-like, optional
        An instrument, the name of a preset or a TOML file. The default is DIVA.
    threads : int, optional
        The maximum number of threads. By default all cores may be used.
    background : {"known", "estimated"}, default "known"
        ``"estimated"`` adds the error of a background level that is measured in one detector
        column, as in `stellarnn.diva.extract`.
    band : str, default "V"
        The band of ``v_mag``: one of those of `stellarnn.Spectra.magnitude`.

    Returns
    -------
    stellarnn.diva.Observations
        One row for each spectrum, with a copy of ``spectra.meta``.

    Raises
    ------
    ValueError
        If the spectra do not cover the instrument's wavelengths, if a star is too bright for exact
        noise, or if an argument is out of range.
    TypeError
        If an argument has the wrong type.
    """
    instrument = check_instrument(instrument)
    method = check_choice("extraction", extraction, EXTRACTION_METHODS)
    frames = check_frame_count(instrument.frames if frames is None else frames)
    check_choice("background", background, BACKGROUND_METHODS)
    seed = check_seed(seed)

    outputs = build_dispi_outputs(instrument, method)
    arrays, is_interpolated = render_electrons(
        outputs, spectra, v_mag=v_mag, ebv=ebv, frames=frames, threads=threads, band=band
    )
    dispi = arrays[0]
    photon_variance = None if method == "sum" else arrays[1]

    start = check_start(start, len(dispi), max(instrument.pixel_count, len(instrument.bands)))
    detectors = _DetectorNoise(instrument, frames, noise, seed, start, threads)
    variance, background_error = detectors.measure_dispi(
        dispi, photon_variance, build_extraction(instrument, method), background
    )
    band_counts = None
    band_variance = None
    if uv and instrument.bands:
        band_counts = arrays[-1]
        band_variance = detectors.measure_bands(band_counts)

    return Observations(
        dispi=dispi,
        variance=variance,
        uv=band_counts,
        uv_variance=band_variance,
        background_error=background_error,
        bridged=is_interpolated,
        frames=frames,
        extraction=method,
        instrument=instrument,
        meta=spectra.meta.copy(),
    )


@dataclass
class _DetectorNoise:
    """The noise of the spectrograph and the photometer, in a sum of `frames` frames.

    The methods modify their float32 arrays in place, which avoids copies of large batches. If
    `is_enabled` is False, they compute the variances but draw no noise.
    """

    instrument: Instrument
    frames: int
    is_enabled: bool
    seed: int
    start: int
    threads: int | None

    @property
    def pixel_read_variance(self) -> float:
        """The variance of one detector pixel from read noise, in electrons²."""
        return self.frames * self.instrument.read_noise.value**2

    @property
    def pixel_variance(self) -> float:
        """The variance of one detector pixel from sky, dark current and read noise."""
        return self.frames * self.instrument.background + self.pixel_read_variance

    def measure_dispi(
        self, dispi: Array, photon_variance: Array | None, extraction: Extraction, background: str
    ) -> tuple[Array, Array | None]:
        """Add noise to `dispi`, and set its saturated pixels to NaN.

        Return the total variance, and the error of the background level, which is None unless
        `background` is "estimated". `photon_variance` is overwritten. It is None for a plain sum,
        whose photon variance equals `dispi`. All arrays have shape (n_stars, n_pixels).
        """
        is_saturated = None
        if extraction.saturation_level is not None:
            is_saturated = dispi >= self.frames * extraction.saturation_level

        row_count = self.instrument.extraction_rows
        if photon_variance is None:
            variance = dispi + np.float32(row_count * self.pixel_variance)
        else:
            variance = photon_variance
            variance += (extraction.effective_rows * self.pixel_variance).astype(np.float32)
        self._add_noise(
            dispi,
            variance,
            gain_squared=extraction.effective_rows / row_count,
            read_variance=row_count * self.pixel_read_variance,
            stream=_SPECTROGRAPH_STREAM,
        )

        background_error = None
        if background == "estimated":
            background_error = self._add_background_error(dispi, extraction)
            variance += background_error**2

        if is_saturated is not None:
            dispi[is_saturated] = np.nan
            variance[is_saturated] = np.nan
        return variance, background_error

    def measure_bands(self, band_counts: Array) -> Array:
        """Add noise to `band_counts`, of shape (n_stars, n_bands), and return their variance."""
        background_variance = self.frames * self.instrument.band_noise.value**2
        variance = band_counts + np.float32(background_variance)
        self._add_noise(
            band_counts,
            variance,
            gain_squared=np.ones(len(self.instrument.bands)),
            read_variance=background_variance,
            stream=_PHOTOMETER_STREAM,
        )
        return variance

    def _add_background_error(self, dispi: Array, extraction: Extraction) -> Array:
        """Add to `dispi` the error of a background level that is the mean of one detector column.

        Return the standard deviation of that error, with shape (n_stars, n_pixels).
        """
        row_count = self.instrument.rows
        column_residual = np.zeros((len(dispi), 1), np.float32)
        column_variance = np.full((len(dispi), 1), row_count * self.pixel_variance, np.float32)
        self._add_noise(
            column_residual,
            column_variance,
            gain_squared=np.ones(1),
            read_variance=row_count * self.pixel_read_variance,
            stream=_BACKGROUND_STREAM,
        )
        dispi_per_column_sum = extraction.weight_sums.astype(np.float32) / row_count
        dispi -= column_residual * dispi_per_column_sum
        return np.sqrt(column_variance) * dispi_per_column_sum

    def _add_noise(
        self, values: Array, variance: Array, gain_squared: Array, read_variance: float, stream: int
    ) -> None:
        """Add noise to `values`, and replace `variance` by its estimate from the noisy values.

        Each value is drawn as a Poisson count with read noise, times the gain of its column.
        """
        if not self.is_enabled:
            return
        thread_count = choose_thread_count(values.size * WORK_PER_PIXEL, self.threads)
        read_noise = read_variance**0.5
        is_in_range = add_measurement_noise(
            values, variance, gain_squared, read_noise, self.seed, self.start, stream, thread_count
        )
        if not is_in_range:
            raise ValueError(
                "v_mag or the background is too bright: "
                f"noise is exact up to {MAX_MEAN:g} electrons"
            )
