"""Simulate whole detector frames."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._utils.noise import add_noise
from ..._utils.validation import check_seed
from ...spectra.container import Spectra
from ..instrument.design import InstrumentLike, check_frame_count, check_instrument
from .outputs import build_frame_outputs
from .renderer import render_electrons


def render(
    spectra: Spectra,
    v_mag: ArrayLike = 12,
    ebv: ArrayLike = 0,
    zeroth_order: bool = False,
    instrument: InstrumentLike | None = None,
    threads: int | None = None,
    band: str = "V",
) -> NDArray[np.float32]:
    """Compute each star's electrons in one frame, without background or noise.

    Parameters
    ----------
    spectra : stellarnn.Spectra
        Spectra of calibrated flux. Only their shapes matter, since they are scaled to ``v_mag``.
    v_mag : float or array_like of shape (n_stars,), default 12
        The apparent magnitude in ``band``, after reddening.
    ebv : float or array_like of shape (n_stars,), default 0
        The E(B-V), in magnitudes, by which the spectra are reddened.
    zeroth_order : bool, default False
        Whether to add the star's undispersed image.
    instrument : stellarnn.diva.Instrument, str or path-like, optional
        An instrument, the name of a preset or a TOML file. The default is DIVA.
    threads : int, optional
        The maximum number of threads. By default all cores may be used.
    band : str, default "V"
        The band of ``v_mag``: one of those of `stellarnn.Spectra.magnitude`.

    Returns
    -------
    numpy.ndarray of float32, shape (n_stars, columns, rows)
        The electrons in each pixel. A star is NaN if it has too many masked samples, or no flux in
        ``band``.

    Raises
    ------
    ValueError
        If the spectra do not cover the instrument's wavelengths, or an argument is out of range.
    """
    instrument = check_instrument(instrument)
    outputs = build_frame_outputs(instrument, zeroth_order=bool(zeroth_order))
    [images] = render_electrons(
        outputs, spectra, v_mag=v_mag, ebv=ebv, frames=1, threads=threads, band=band
    ).arrays
    return images.reshape(len(images), instrument.columns, instrument.rows)


def expose(
    spectra: Spectra,
    v_mag: ArrayLike = 12,
    frames: int = 1,
    seed: int = 0,
    ebv: ArrayLike = 0,
    zeroth_order: bool = False,
    noise: bool = True,
    start: int = 0,
    instrument: InstrumentLike | None = None,
    threads: int | None = None,
    band: str = "V",
) -> NDArray[np.float64]:
    """Simulate a sum of frames of each star, with sky, dark current and noise.

    Parameters
    ----------
    spectra : stellarnn.Spectra
        Spectra of calibrated flux. Only their shapes matter, since they are scaled to ``v_mag``.
    v_mag : float or array_like of shape (n_stars,), default 12
        The apparent magnitude in ``band``, after reddening.
    frames : int, default 1
        The number of frames that are summed.
    seed : int, default 0
        The seed of the noise.
    ebv : float or array_like of shape (n_stars,), default 0
        The E(B-V), in magnitudes, by which the spectra are reddened.
    zeroth_order : bool, default False
        Whether to add the star's undispersed image.
    noise : bool, default True
        Whether to add photon noise and read noise.
    start : int, default 0
        The index of the first star in the noise stream, as in `stellarnn.add_noise`.
    instrument : stellarnn.diva.Instrument, str or path-like, optional
        An instrument, the name of a preset or a TOML file. The default is DIVA.
    threads : int, optional
        The maximum number of threads. By default all cores may be used.
    band : str, default "V"
        The band of ``v_mag``: one of those of `stellarnn.Spectra.magnitude`.

    Returns
    -------
    numpy.ndarray of float64, shape (n_stars, columns, rows)
        The electrons in each pixel. A saturated pixel is ``frames`` times the instrument's
        ``full_well``. A star is NaN if it has too many masked samples, or no flux in ``band``.

    Raises
    ------
    ValueError
        If the spectra do not cover the instrument's wavelengths, or an argument is out of range.
    """
    instrument = check_instrument(instrument)
    frames = check_frame_count(frames)
    check_seed(seed)

    mean_images = render(spectra, v_mag, ebv, zeroth_order, instrument, threads, band)
    mean_images += np.float32(instrument.background)
    mean_images *= frames

    if noise:
        # `add_noise` rejects NaN, so unobservable stars pass through it as zeros.
        is_unobservable = np.isnan(mean_images[:, 0, 0])
        mean_images[is_unobservable] = 0
        read_noise = instrument.read_noise * frames**0.5
        images = add_noise(mean_images, read_noise, seed, start, threads)
        images[is_unobservable] = np.nan
    else:
        images = mean_images.astype(np.float64)

    if instrument.full_well is not None:
        np.minimum(images, frames * instrument.full_well.value, out=images)
    return images
