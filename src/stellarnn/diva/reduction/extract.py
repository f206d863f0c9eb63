"""Extract observations from detector frames."""

import os
from typing import NamedTuple

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from ..._utils.noise import to_electrons
from ..._utils.output_files import PathLike
from ..._utils.validation import Array, as_real_array, check_choice, check_matrix, require_finite
from ..instrument.design import Instrument, InstrumentLike, check_frame_count, check_instrument
from ..instrument.extraction import BACKGROUND_METHODS, EXTRACTION_METHODS, build_extraction
from ..observations import Observations
from .frame_files import read_frames
from .trace import find_trace_offsets

# Background pixels that differ from the median by more standard deviations than this are rejected.
_BACKGROUND_CLIP_SIGMA = 7


class _ExtractedRows(NamedTuple):
    """The weighted sums over the rows of some images, each with shape (n_stars, n_pixels).

    `counts` still includes the background: the level of one pixel, times `weight_sums`.
    """

    counts: Array
    variance: Array
    weight_sums: Array


def extract(
    images: ArrayLike | PathLike,
    uv: ArrayLike | None = None,
    frames: int | None = None,
    extraction: str = "profile",
    background: str | ArrayLike = "estimated",
    instrument: InstrumentLike | None = None,
) -> Observations:
    """Subtract the background from frames, and combine the rows around each spectral trace.

    Parameters
    ----------
    images : array_like of shape (n_stars, columns, rows) or (columns, rows), or path-like
        Electrons, as `stellarnn.diva.expose` returns them, or a FITS file of such images. A pixel
        that is masked, saturated or not finite makes its column of the DISPI NaN.
    uv : array_like of shape (n_stars, n_bands), optional
        The electrons in the photometric bands, with their background subtracted.
    frames : int, optional
        The number of frames that each image sums. The default is the file's ``NFRAMES``, or 1.
    extraction : {"profile", "sum"}, default "profile"
        Whether to fit a profile to the rows around the trace, or to sum them.
    background : {"estimated", "known"}, float or array_like of shape (n_stars,)
        ``"estimated"``, the default, measures the level in the instrument's ``background_column``.
        ``"known"`` takes it from the instrument's settings. Numbers give the electrons in one pixel
        of an image.
    instrument : stellarnn.diva.Instrument, str or path-like, optional
        An instrument, the name of a preset or a TOML file. The default is DIVA.

    Returns
    -------
    stellarnn.diva.Observations
        One row for each image.

    Raises
    ------
    ValueError
        If an array has the wrong shape or is not in electrons, if ``frames`` contradicts the file,
        or if an argument is out of range.
    """
    instrument = check_instrument(instrument)
    check_choice("extraction", extraction, EXTRACTION_METHODS)
    meta = Table()
    if isinstance(images, str | os.PathLike):
        images, frames, meta = _read_images(images, frames, instrument)
    frames = check_frame_count(1 if frames is None else frames)
    images = _check_images(images, instrument)

    level, level_variance = _get_background_level(images, background, frames, instrument)
    counts, variance, weight_sums = _combine_rows(images, extraction, frames, instrument)
    dispi = counts - level[:, None] * weight_sums
    background_error = None
    if level_variance is not None:
        background_error = (np.sqrt(level_variance)[:, None] * weight_sums).astype(np.float32)
        variance += background_error**2

    band_counts = None
    band_variance = None
    if uv is not None:
        band_counts = _check_band_counts(uv, len(images), instrument)
        band_variance = band_counts.clip(0) + np.float32(frames * instrument.band_noise.value**2)

    return Observations(
        dispi=dispi.astype(np.float32),
        variance=variance.astype(np.float32),
        uv=band_counts,
        uv_variance=band_variance,
        background_error=background_error,
        bridged=np.zeros(len(images), bool),
        frames=frames,
        extraction=extraction,
        instrument=instrument,
        meta=meta,
    )


def _read_images(
    path: PathLike, frames: int | None, instrument: Instrument
) -> tuple[Array, int | None, Table]:
    """Return a file's images, frame count and metadata. `frames` must agree with its NFRAMES."""
    images, file_frames, meta = read_frames(path, instrument)
    if frames is None:
        return images, file_frames, meta
    if file_frames is not None and frames != file_frames:
        raise ValueError(f"{path}: NFRAMES is {file_frames}, but frames is {frames}")
    return images, frames, meta


def _check_images(images: ArrayLike, instrument: Instrument) -> Array:
    """Return `images` in electrons, with shape (n_stars, columns, rows)."""
    array = as_real_array("images", to_electrons("images", images))
    if array.ndim not in (2, 3) or array.shape[-2:] != (instrument.columns, instrument.rows):
        raise ValueError(
            f"images must have the shape (n, {instrument.columns}, {instrument.rows}), with the "
            f"dispersion along the middle axis, not {array.shape}"
        )
    return array if array.ndim == 3 else array[None]


def _check_band_counts(uv: ArrayLike, star_count: int, instrument: Instrument) -> Array:
    """Return `uv` in electrons, as float32 with shape (`star_count`, n_bands)."""
    counts = np.atleast_2d(as_real_array("uv", to_electrons("uv", uv)))
    counts = check_matrix("uv", counts, len(instrument.bands), star_count)
    return _replace_inf_with_nan(counts).astype(np.float32)


def _combine_rows(
    images: Array, method: str, frames: int, instrument: Instrument
) -> _ExtractedRows:
    """Locate the trace of each image, and apply the extraction `method` to the rows around it."""
    read_variance = frames * instrument.read_noise.value**2
    trace_offsets = find_trace_offsets(images, read_variance, instrument)
    counts, variance, weight_sums = np.empty((3, len(images), instrument.pixel_count))
    for trace_offset in np.unique(trace_offsets).tolist():
        extraction = build_extraction(instrument, method, trace_offset)
        is_selected = trace_offsets == trace_offset
        window = _replace_inf_with_nan(images[:, instrument.pixels, extraction.rows][is_selected])
        if instrument.full_well is not None:
            window[window >= frames * instrument.full_well.value] = np.nan
        counts[is_selected] = np.einsum("nxy,xy->nx", window, extraction.weights)
        photon_variance = np.einsum("nxy,xy->nx", window, extraction.weights**2).clip(0)
        variance[is_selected] = photon_variance + extraction.effective_rows * read_variance
        weight_sums[is_selected] = extraction.weight_sums
    return _ExtractedRows(counts, variance, weight_sums)


def _get_background_level(
    images: Array, background: str | ArrayLike, frames: int, instrument: Instrument
) -> tuple[Array, Array | None]:
    """Return the background electrons in one pixel of each image, and their variance.

    Both have shape (n_stars,). The variance is None unless `background` is "estimated".
    """
    if isinstance(background, str):
        if check_choice("background", background, BACKGROUND_METHODS) == "estimated":
            return _estimate_background_level(images, frames, instrument)
        return np.full(len(images), frames * instrument.background), None

    level = as_real_array("background", to_electrons("background", background))
    if level.shape not in ((), (len(images),)):
        raise ValueError(
            f"background must be one number or one per image ({len(images)}), "
            f"got shape {level.shape}"
        )
    require_finite("background", level)
    return np.broadcast_to(level, len(images)), None


def _estimate_background_level(
    images: Array, frames: int, instrument: Instrument
) -> tuple[Array, Array]:
    """Return the clipped mean of each image's background column, and the variance of that mean."""
    read_variance = frames * instrument.read_noise.value**2
    column = np.ma.masked_invalid(_replace_inf_with_nan(images[:, instrument.background_column]))

    # Reject outliers, since a cosmic ray in this one column would offset the whole spectrum.
    median = np.ma.median(column, axis=1)[:, None]
    sigma = np.sqrt(median.clip(0) + read_variance + 1)
    is_outlier = (np.abs(column - median) > _BACKGROUND_CLIP_SIGMA * sigma).filled(True)
    column = np.ma.masked_where(is_outlier, column)

    level = column.mean(axis=1).filled(np.nan)
    valid_pixel_count = np.maximum(column.count(axis=1), 1)
    return level, (level.clip(0) + read_variance) / valid_pixel_count


def _replace_inf_with_nan(values: Array) -> Array:
    """Return a C-contiguous float64 copy of `values`, with NaN in place of infinities."""
    values = values.astype(np.float64, order="C")
    values[np.isinf(values)] = np.nan
    return values
