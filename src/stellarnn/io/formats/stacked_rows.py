"""FITS images whose rows are the wavelength, the flux and optionally the error and flags.

Spextool writes them for IRTF's SpeX and other spectrographs, with the units in XUNITS and YUNITS.
Its unmerged files are cubes of (NORDERS × NAPS, rows, samples), in which the aperture varies
fastest and NaN pads the shorter orders. Its flag bits 0 to 3 mark a sample that is beyond the
linear range, replaced, interpolated, or not optimally extracted; each of them masks the sample.

Observers' scripts write the same rows, or columns, often under a header whose wavelength scale is
redundant or belongs to the raw frame.

A *stack* is the rows of one order of one aperture.
"""

import logging
from collections import defaultdict

import astropy.units as u
import numpy as np
from astropy.io import fits

from ..._utils.formatting import sanitize_text
from ..._utils.validation import Array
from ...spectra.container import Spectra
from ...spectra.metadata import HeaderMeta
from ..columns import is_role_overridden
from ..merge_arms import group_arms, splice_spectra
from ..origins import record_origin
from ..spectrum_file import SpectrumFile
from ..unit_aliases import parse_unit
from . import infrared
from .base import Format
from .fits_access import get_card_number, get_image_shape, read_image
from .fits_extensions import WAVELENGTH_ROLES, Image, get_label_role, get_row_labels, list_images
from .image_planes import build_spectra
from .multispec import compute_multispec_wavelengths, is_multispec
from .spectrum_names import make_row_names, merge_extensions
from .wcs_axes import compute_wcs_wavelengths, find_spectral_axis, get_axis_unit

_ROW_ROLES = "wavelength", "flux", "error", "mask"
# Up to two rows, such as a transmission and a response, may follow Spextool's error. Its 2-D
# extractions have more: a row of flux for each position along the slit, and then their errors.
_MAX_SPEXTOOL_ROW_COUNT = 5
_MIN_SAMPLE_COUNT = 5
# The fraction of the steps between wavelengths that have one sign. Orders may overlap.
_MIN_MONOTONIC_FRACTION = 0.95
_SCALE_RELATIVE_TOLERANCE = 0.01  # between a row of wavelengths and the header's scale
# A scale without a unit that spans less than this fraction of its values is a sky coordinate.
_MIN_SCALE_RELATIVE_SPAN = 0.01
# A first row that contradicts the header's scale holds wavelengths only if its values exceed
# _MIN_WAVELENGTH, and the second row is noisy or differs by more than _MAX_FLUX_RATIO.
_MIN_WAVELENGTH = 0.01
_MAX_FLUX_RATIO = 1e6
_MIN_NOISY_REVERSAL_FRACTION = 0.1
# Even pure noise has a median error of only 1.5 times its median absolute value.
_MAX_ERROR_TO_FLUX_RATIO = 5

_LOGGER = logging.getLogger("stellarnn")


def identify(source: SpectrumFile) -> bool:
    """Return whether the first row of the first flux image in `source` holds wavelengths."""
    has_rows = any(len(get_image_shape(hdu)) > 1 for hdu in source.hdus)
    if not has_rows or source.chunk.first_row > 0:
        return False
    images = _list_candidate_images(source)
    if not images or not _has_wavelength_row(source, images[0]):
        return False
    return not infrared.identify(source) and not source.columns.find("flux")


def load(source: SpectrumFile) -> list[Spectra]:
    """Return one spectrum per image and aperture of `source`, with the orders spliced."""
    images = _list_candidate_images(source)
    batches: list[Spectra] = []
    extension_names: list[str] = []
    for image in images:
        if not _has_wavelength_row(source, image):
            raise ValueError(
                f"row 1 of the image {images[0].label} holds wavelengths, but that of the image "
                f"{image.label} does not; save them as separate files"
            )
        extension_name = image.hdu.name if len(images) > 1 else ""
        apertures = _read_apertures(source, image, extension_name)
        record_origin(apertures, source, image.header)
        batches += apertures
        extension_names += [extension_name] * len(apertures)
    return merge_extensions(batches, extension_names)


def _list_candidate_images(source: SpectrumFile) -> list[Image]:
    """Return the images whose names allow flux, or [] if an extension holds the wavelengths."""
    images = list_images(source, user_columns={})
    if any(image.role in WAVELENGTH_ROLES for image in images):
        return []
    return [image for image in images if image.role == "flux"]


def _is_spextool(header: fits.Header) -> bool:
    return "XUNITS" in header or "NORDERS" in header


def _read_stacks(image: Image) -> Array:
    """Return the data of `image` in the shape (stacks, rows, samples)."""
    data = read_image(image.hdu)
    is_transposed = data.ndim == 2 and data.shape[1] <= len(_ROW_ROLES) < len(data)
    if is_transposed:
        data = data.T
    if data.ndim == 3 and data.shape[1] == 1:  # IRAF's (bands, 1 aperture, samples)
        data = data[:, 0]
    return data.reshape(-1, *data.shape[-2:])


def _has_wavelength_row(source: SpectrumFile, image: Image) -> bool:
    """Return whether `image` has unlabelled rows, of which the first holds wavelengths."""
    header = image.header
    if len(image.shape) not in (2, 3) or find_spectral_axis(header, len(image.shape)) != 1:
        return False
    has_one_stack = len(image.shape) == 2 or 1 in image.shape[:2]
    if not has_one_stack and not _is_spextool(header):
        return False
    if any(get_label_role(label) in WAVELENGTH_ROLES for label in get_row_labels(image)):
        return False
    stacks = _read_stacks(image)
    if stacks.shape[1] < 2 or not any(_is_monotonic(stack[0]) for stack in stacks):
        return False
    if _is_spextool(header):
        return True
    first_row, second_row = stacks[0, :2]
    if (first_row < 0).any():
        return False
    scale = _compute_header_scale(source, header, len(first_row))
    if scale is None or _matches_scale(first_row, scale):
        return True
    return _is_wavelength_beside_flux(first_row, second_row)


def _is_valid_wavelength(values: Array) -> Array:
    """Return whether each of `values` is a wavelength, and not padding such as NaN or 0."""
    return np.isfinite(values) & (values > 0)


def _is_monotonic(row: Array) -> bool:
    """Return whether nearly all steps between the positive values of `row` have one sign."""
    values = row[_is_valid_wavelength(row)].astype(float)
    if len(values) < _MIN_SAMPLE_COUNT:
        return False
    steps = np.diff(values)
    return bool(max(np.mean(steps > 0), np.mean(steps < 0)) >= _MIN_MONOTONIC_FRACTION)


def _compute_header_scale(
    source: SpectrumFile, header: fits.Header, sample_count: int
) -> Array | None:
    """Return the wavelengths that `header` or the primary header defines, or None."""
    if "CRVAL1" not in header and "COEFF0" not in header and not is_multispec(header):
        header = source.header
    stated_unit = get_axis_unit(header, fits_axis=1)
    unit = parse_unit(str(stated_unit)) if stated_unit else None
    try:
        if is_multispec(header):
            return compute_multispec_wavelengths(header, 1, sample_count)[0]
        scale = compute_wcs_wavelengths(header, 1, sample_count, unit or u.AA, source.hdus)
    except ValueError:
        return None
    has_spectral_unit = unit is not None and unit.is_equivalent(u.m, u.spectral())
    is_wide = np.ptp(scale) > _MIN_SCALE_RELATIVE_SPAN * np.abs(scale).max()
    return scale if has_spectral_unit or is_wide else None


def _matches_scale(row: Array, scale: Array | None) -> bool:
    if scale is None or len(scale) != len(row):
        return False
    is_valid = _is_valid_wavelength(row)
    return np.allclose(row[is_valid], scale[is_valid], rtol=_SCALE_RELATIVE_TOLERANCE, atol=0)


def _is_wavelength_beside_flux(first_row: Array, second_row: Array) -> bool:
    """Return whether the monotonic `first_row` differs too much from `second_row` to be a flux."""
    wavelength = first_row[_is_valid_wavelength(first_row)].astype(float)
    flux = second_row[np.isfinite(second_row) & (second_row != 0)].astype(float)
    if not _MIN_WAVELENGTH < wavelength[0] < wavelength[-1] or len(flux) < _MIN_SAMPLE_COUNT:
        return False
    is_reversal = np.diff(np.sign(np.diff(flux))) != 0
    is_noisy = is_reversal.mean() > _MIN_NOISY_REVERSAL_FRACTION
    return bool(is_noisy or np.median(wavelength) > _MAX_FLUX_RATIO * np.median(np.abs(flux)))


def _read_apertures(source: SpectrumFile, image: Image, extension_name: str) -> list[Spectra]:
    """Return the spectrum of each aperture in `image`. `extension_name` is a fallback name."""
    header = image.header
    stacks = _read_stacks(image)
    row_indices = _assign_rows(source, header, stacks)
    source.role_sources |= {role: f"row {index + 1}" for role, index in row_indices.items()}
    if "error" in row_indices:
        _warn_if_error_exceeds_flux(source, stacks, row_indices)
    wavelength_unit = _resolve_wavelength_unit(source, header, first_row=stacks[0, 0])
    flux_unit = source.resolve_unit("flux", source.get_keyword("YUNITS", "BUNIT", header=header))

    identifiers = source.get_identifiers(header, extension_name)
    orders = {}
    for index, stack in enumerate(stacks):
        is_valid = _is_valid_wavelength(stack[row_indices["wavelength"]])
        if not is_valid.any():  # an order that was not extracted
            continue
        planes = {role: stack[np.newaxis, row, is_valid] for role, row in row_indices.items()}
        if "mask" in planes:
            planes["mask"] = np.nan_to_num(planes["mask"]) != 0
        wavelengths = list(planes["wavelength"] * wavelength_unit)
        [orders[index]] = build_spectra(planes, wavelengths, flux_unit, HeaderMeta(identifiers))

    apertures = [splice_spectra(group) for group in _group_orders(orders, header, len(stacks))]
    if len(apertures) > 1:
        names = make_row_names(str(identifiers.get("name", source.stem)), len(apertures))
        for aperture, name in zip(apertures, names, strict=True):
            aperture.meta = {"name": [name]}
    return apertures


def _warn_if_error_exceeds_flux(
    source: SpectrumFile, stacks: Array, row_indices: dict[str, int]
) -> None:
    """Warn if the row of errors may hold S/N, as in some files of the SpeX Prism Library."""
    flux = stacks[:, row_indices["flux"]]
    error = stacks[:, row_indices["error"]]
    is_valid = np.isfinite(flux) & np.isfinite(error) & (flux != 0)
    if not is_valid.any():
        return
    ratio = float(np.median(error[is_valid])) / float(np.median(np.abs(flux[is_valid])))
    if ratio > _MAX_ERROR_TO_FLUX_RATIO:
        _LOGGER.warning(
            "%s: row %d is read as the error, but its median is %.3g times that of the flux; "
            "if it holds the signal-to-noise ratio, replace it by the flux divided by that ratio",
            sanitize_text(str(source.display_path)),
            row_indices["error"] + 1,
            ratio,
        )


def _resolve_wavelength_unit(
    source: SpectrumFile, header: fits.Header, first_row: Array
) -> u.UnitBase:
    """Return the unit in XUNITS, or else that of the header's scale if it matches `first_row`."""
    stated_unit = source.get_keyword("XUNITS", header=header)
    if stated_unit is None:
        scale = _compute_header_scale(source, header, len(first_row))
        if _matches_scale(first_row, scale):
            stated_unit = get_axis_unit(header, fits_axis=1)
    return source.resolve_unit("wavelength", stated_unit)


def _assign_rows(source: SpectrumFile, header: fits.Header, stacks: Array) -> dict[str, int]:
    """Return the index of the row of `stacks` for each role. The user may give row numbers."""
    row_count = stacks.shape[1]
    row_indices = dict(zip(_ROW_ROLES, range(row_count), strict=False))
    if "mask" in row_indices and not _is_flag_array(stacks[:, row_indices["mask"]]):
        del row_indices["mask"]
    max_row_count = _MAX_SPEXTOOL_ROW_COUNT if _is_spextool(header) else len(row_indices)
    if source.user_columns:
        user_indices = {
            role: _parse_row_number(role, number, row_count) - 1
            for role, number in source.user_columns.items()
        }
        defaults = {
            role: index
            for role, index in row_indices.items()
            if index not in user_indices.values()
            and not is_role_overridden(role, source.user_columns)
        }
        row_indices = defaults | user_indices
    elif row_count > max_row_count:
        raise ValueError(
            f"row 1 of the image holds wavelengths, but the roles of its other {row_count - 1} "
            "rows are unknown; give their numbers with columns= or --column flux=2 --column error=3"
        )
    if missing_roles := {"wavelength", "flux"} - row_indices.keys():
        raise ValueError(f"columns must also give the row number of the {min(missing_roles)}")
    return row_indices


def _parse_row_number(role: str, number: object, row_count: int) -> int:
    if not str(number).isdecimal() or not 1 <= int(str(number)) <= row_count:
        raise ValueError(f"the {role} must be a row number from 1 to {row_count}, not {number!r}")
    return int(str(number))


def _is_flag_array(values: Array) -> bool:
    """Return whether `values` are non-negative integers, of which some are 0 or NaN."""
    flags = np.where(np.isfinite(values), values, 0)
    return bool((flags == 0).any() and (flags >= 0).all() and (flags % 1 == 0).all())


def _group_orders(
    orders: dict[int, Spectra], header: fits.Header, stack_count: int
) -> list[list[Spectra]]:
    """Return `orders`, whose keys are their indices among `stack_count`, grouped by aperture.

    If the cards NAPS and NORDERS do not match `stack_count`, the wavelength ranges decide.
    """
    if stack_count == 1:
        return [list(orders.values())]
    aperture_count = int(get_card_number(header, "NAPS", default=0))
    default_order_count = stack_count // max(aperture_count, 1)
    order_count = get_card_number(header, "NORDERS", default=default_order_count)
    if aperture_count < 1 or aperture_count * order_count != stack_count:
        parts = list(orders.values())
        groups = group_arms(parts, ["one object"] * len(parts))
        return [[parts[index] for index in group] for group in groups]
    by_aperture = defaultdict(list)
    for index, order in orders.items():
        by_aperture[index % aperture_count].append(order)
    return [by_aperture[aperture] for aperture in sorted(by_aperture)]


FORMAT = Format("stacked-rows", "an image whose first row holds wavelengths", identify, load)
