"""Simulated observations of stars and of outliers, on which a DIVA model is trained."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import astropy.units as u
import numpy as np
from numpy.random import Generator

from .._utils.threads import map_in_threads
from .._utils.validation import Array
from ..model.inputs import InputArrays
from ..spectra.atmospheres import Atmospheres, Cells
from ..spectra.container import Spectra
from ..spectra.units import F_LAMBDA
from ..synthetic.model_error import ModelError
from ..synthetic.priors import PriorSampler
from ..training.batch import Batch, concatenate_batches
from ..training.outlier_classes import OutliersByClass
from ..training.outliers import draw_non_stellar
from .features import EBV_COLUMN, LOG_TEFF_COLUMN, PARAMETERS
from .instrument.design import Instrument
from .observations import Observations
from .simulate.observe import observe

# A set is simulated in equal groups, which differ in frame count, extraction and background.
_GROUP_COUNT = 20
_MIN_FRACTION_INSIDE_GRID = 0.02
# The relative calibration errors of the detectors, which are added along with the model error.
_PIXEL_CALIBRATION_ERROR = 0.002
_BAND_CALIBRATION_ERROR = 0.01
_FRACTION_WITHOUT_BANDS = 0.15
_V_MAG_MARGIN = 0.3  # beyond each end of the range that the model is meant for
_GALAXY_STAR_TEFF = 5000


class _Sources(NamedTuple):
    """Unreddened spectra, their (sources, 4) parameters as a prior gives them, and their class."""

    spectra: Spectra
    parameters: Array
    class_names: str | Array


type _SourceSampler = Callable[[int, Generator], _Sources]


@dataclass(frozen=True)
class TrainingSetSimulator:
    """Simulates what `instrument` records in `frame_count` frames, for V within `v_mags`.

    Each method returns about `count` rows. `stream` selects an independent set for the same `seed`,
    and `noiseless_fraction` is the probability that a group is observed without noise.
    """

    atmospheres: Atmospheres
    model_error: ModelError | None
    instrument: Instrument
    v_mags: tuple[float, float]
    frame_count: int
    seed: int

    def simulate_stars(
        self, prior: PriorSampler, count: int, stream: int, noiseless_fraction: float = 0
    ) -> Batch:
        """Return stars from `prior`, labelled with ln Teff, log g, [M/H] and E(B-V)."""

        def draw_sources(source_count: int, rng: Generator) -> _Sources:
            stars = prior(source_count, rng)
            cells = self.atmospheres.find_cells(stars)
            inside_indices = np.flatnonzero(cells.density)
            if len(inside_indices) < _MIN_FRACTION_INSIDE_GRID * source_count:
                raise ValueError(
                    "almost none of the prior's stars lie inside the library's grid: "
                    f"{len(inside_indices)} of {source_count}"
                )
            stars = stars[inside_indices]
            cells = Cells(*(array[inside_indices] for array in cells))
            if self.model_error is None:
                spectra = self.atmospheres.blend_models(cells, threads=1)
            else:
                spectra = self.model_error.simulate_spectra(stars, cells, rng)
            return _Sources(spectra, stars, "star")

        batch, _ = self._observe_groups(draw_sources, count, stream, noiseless_fraction)
        batch.labels[:, LOG_TEFF_COLUMN] *= np.log(10)  # from log10 Teff to ln Teff
        return batch

    def simulate_non_stellar(
        self, count: int, stream: int, noiseless_fraction: float
    ) -> OutliersByClass:
        """Return white dwarfs, quasars and other objects that are not ordinary stars."""
        min_nm, max_nm = self.instrument.wavelength_range_nm
        # The spectra must also cover the V band, which sets their brightness.
        wavelength_nm = np.geomspace(min(min_nm, 460), max(max_nm, 710), 400)

        def draw_sources(source_count: int, rng: Generator) -> _Sources:
            flux, class_names = draw_non_stellar(wavelength_nm, source_count, rng)
            # A few sources get white noise of a random relative amplitude in their spectra.
            has_scatter = rng.random((source_count, 1)) < 0.05
            relative_scatter = np.where(has_scatter, rng.random((source_count, 1)), 0)
            flux *= 1 + relative_scatter * rng.normal(size=flux.shape)
            ebv = rng.exponential(0.04, source_count).clip(0, 1)
            is_reddened = rng.random(source_count) < 0.5
            parameters = np.zeros((source_count, len(PARAMETERS)))
            parameters[:, EBV_COLUMN] = np.where(is_reddened, ebv, 0)
            return _Sources(Spectra(wavelength_nm * u.nm, flux * F_LAMBDA), parameters, class_names)

        batch, class_names = self._observe_groups(draw_sources, count, stream, noiseless_fraction)
        return OutliersByClass(batch.rows, class_names)

    def simulate_galaxies(
        self, prior: PriorSampler, count: int, stream: int, noiseless_fraction: float
    ) -> OutliersByClass:
        """Return cool stars, which dominate the light of a galaxy, at redshifts of 0.07 to 0.6."""
        wavelength_nm = self.atmospheres.library.grid.nm
        order = np.argsort(wavelength_nm)

        def draw_sources(source_count: int, rng: Generator) -> _Sources:
            stars = prior(2 * source_count, rng)
            stars = stars[self.atmospheres.find_cells(stars).density > 0]
            teff_distance = np.abs(stars[:, LOG_TEFF_COLUMN] - np.log10(_GALAXY_STAR_TEFF))
            stars = stars[np.argsort(teff_distance)[:source_count]]
            cells = self.atmospheres.find_cells(stars)
            rest_flux = self.atmospheres.blend_models(cells, threads=1).flux
            rest_nm = wavelength_nm / rng.uniform(1.07, 1.6, (len(stars), 1))
            rest_columns = order[np.searchsorted(wavelength_nm[order], rest_nm)]
            flux = np.take_along_axis(rest_flux, rest_columns, axis=1)
            parameters = np.zeros((len(stars), len(PARAMETERS)))
            return _Sources(Spectra(wavelength_nm * u.nm, flux), parameters, "galaxy")

        batch, class_names = self._observe_groups(draw_sources, count, stream, noiseless_fraction)
        return OutliersByClass(batch.rows, class_names)

    def _observe_groups(
        self, draw_sources: _SourceSampler, count: int, stream: int, noiseless_fraction: float
    ) -> tuple[Batch, Array]:
        """Return the detected sources of all groups with their parameters, and their classes."""

        def observe_group(group_index: int) -> tuple[Batch, Array]:
            rng = np.random.default_rng([self.seed, stream, group_index])
            sources = draw_sources(math.ceil(count / _GROUP_COUNT), rng)
            has_noise = rng.random() >= noiseless_fraction
            observations = self._observe_sources(sources, group_index, has_noise, rng)
            rows = self._convert_to_rows(observations, rng)
            has_flux = rows.values[:, : self.instrument.pixel_count].any(axis=1)
            is_detected = has_flux & np.isfinite(rows.values).all(axis=1)
            class_names = np.broadcast_to(sources.class_names, len(is_detected))
            return Batch(rows, sources.parameters).take(is_detected), class_names[is_detected]

        batches, class_names = zip(*map_in_threads(observe_group, range(_GROUP_COUNT)), strict=True)
        return concatenate_batches(batches), np.concatenate(class_names)

    def _observe_sources(
        self, sources: _Sources, group_index: int, has_noise: bool, rng: Generator
    ) -> Observations:
        """Observe `sources` at random magnitudes, with the settings of the group `group_index`."""
        brightest = self.v_mags[0] - _V_MAG_MARGIN
        faintest = self.v_mags[1] + _V_MAG_MARGIN
        # The exponent favours faint stars, which are more common and have larger errors.
        v_mag = brightest + (faintest - brightest) * rng.random(len(sources.spectra)) ** 0.6

        # Each non-default setting applies to every n-th group, offset so that few coincide.
        has_other_frame_count = group_index % 10 == 4
        extraction = "sum" if group_index % 6 == 1 else "profile"
        background = "estimated" if group_index % 4 == 3 else "known"
        frame_count = self.frame_count
        if has_other_frame_count:
            log_frame_count = rng.uniform(-0.5, np.log(2 * self.frame_count))
            frame_count = max(round(np.exp(log_frame_count)), 1)
            # Shift V to keep the S/N: by more for bright stars, which are limited by photon noise.
            magnitudes_per_dex = np.interp(v_mag, (brightest, faintest), (2.4, 1.4))
            v_mag += np.log10(frame_count / self.frame_count) * magnitudes_per_dex
        return observe(
            sources.spectra,
            v_mag,
            sources.parameters[:, EBV_COLUMN],
            frame_count,
            extraction,
            noise=has_noise,
            seed=int(rng.integers(2**63)),
            instrument=self.instrument,
            threads=1,
            background=background,
        )

    def _convert_to_rows(self, observations: Observations, rng: Generator) -> InputArrays:
        """Return model input in which some stars lack the bands, with any calibration errors."""
        has_bands = rng.random(len(observations)) > _FRACTION_WITHOUT_BANDS
        values, errors = observations.model_arrays(has_bands)
        if self.model_error is not None:
            sigma = np.repeat(
                [_PIXEL_CALIBRATION_ERROR, _BAND_CALIBRATION_ERROR],
                [self.instrument.pixel_count, len(self.instrument.bands)],
            )
            deviates = rng.standard_normal((len(observations), len(sigma)), np.float32)
            values[:, : len(sigma)] *= 1 + sigma * deviates
        return InputArrays(values, errors)
