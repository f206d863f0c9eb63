"""Collect the simulated observations or images of several batches of spectra."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._utils.validation import Array
from ..spectra.container import Spectra
from ..spectra.metadata import get_display_names
from .instrument.design import Instrument
from .observations import Observations, concatenate_observations
from .reduction.extract import extract
from .reduction.frame_files import write_frames
from .simulate.frames import expose
from .simulate.observe import observe

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class StarSummary(NamedTuple):
    """A star's name, the total electrons in its DISPI, and the highest S/N of any pixel."""

    name: str
    electrons: float
    peak_snr: float


class Simulation:
    """The result of `stellarnn diva simulate`. The batches may differ in wavelength grid.

    Parameters
    ----------
    images : bool
        Whether to simulate images with `expose`, or observations with `observe`.
    instrument : Instrument
    frames : int
        The number of frames that are summed.
    options : dict
        Other keywords of `expose` or `observe`.
    """

    def __init__(
        self, images: bool, instrument: Instrument, frames: int, options: dict[str, Any]
    ) -> None:
        self._has_images = images
        self._instrument = instrument
        self._frames = frames
        self._options = options
        self._image_batches: list[Array] = []
        self._observation_batches: list[Observations] = []
        self._star_names: list[str] = []

    def add(self, spectra: Spectra) -> None:
        """Simulate `spectra`, with noise that is independent of that of the earlier batches."""
        options: dict[str, Any] = {
            **self._options,
            "instrument": self._instrument,
            "frames": self._frames,
            "start": len(self._star_names),
        }
        if self._has_images:
            self._image_batches.append(expose(spectra, **options))
        else:
            self._observation_batches.append(observe(spectra, **options))
        self._star_names += get_display_names(spectra.meta, len(spectra))

    def write(self, path: Path, overwrite: bool) -> None:
        """Write the images as a FITS cube, or the observations as a table."""
        if self._has_images:
            write_frames(self._get_images(), self._frames, self._star_names, path, overwrite)
        else:
            self._get_observations().write(path, overwrite)

    def summarize(self) -> list[StarSummary]:
        """Return a summary of each star's DISPI."""
        observations = self._get_observations()
        snr = observations.dispi / np.sqrt(np.maximum(observations.variance, 1e-30))
        peak_snr = np.fmax.reduce(snr, axis=1)  # `fmax` ignores saturated pixels, which are NaN.
        electrons = observations.dispi.sum(axis=1)
        rows = zip(self._star_names, electrons, peak_snr, strict=True)
        return [StarSummary(*row) for row in rows]

    def plot(self) -> Figure:
        """Plot the first few stars."""
        from .plots import plot_frames, plot_observations  # Matplotlib is slow to import.

        if self._has_images:
            return plot_frames(self._get_images(), self._star_names)
        return plot_observations(self._get_observations(), self._star_names)

    def _get_images(self) -> Array:
        return np.concatenate(self._image_batches)

    def _get_observations(self) -> Observations:
        if self._has_images:
            return extract(self._get_images(), frames=self._frames, instrument=self._instrument)
        return concatenate_observations(self._observation_batches)
