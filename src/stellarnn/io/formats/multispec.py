"""The wavelengths of IRAF's multispec images, as defined by IRAF's help page `specwcs`.

The cards WAT2_001, WAT2_002, ... hold one long string with an entry for each image row N::

    specN = "ap beam dtype w1 dw nw z aplow aphigh [function ...]"

The row has nw valid pixels and the Doppler factor z. If dtype is 0, the wavelength starts at w1 and
has the step dw. If dtype is 1, that holds for its log10. If dtype is 2, the wavelength is a
weighted mean of dispersion functions, each of which is "weight offset ftype size parameters...".
"""

import math
import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

import numpy as np
from astropy.io import fits
from numpy.polynomial import chebyshev, legendre

from ..._utils.limits import MAX_SAMPLES
from ..._utils.validation import Array
from .fits_access import check_card_integer, get_card_number
from .wcs_axes import convert_log10_axis

_CARD_VALUE_LENGTH = 68
_ROW_ENTRY = re.compile(r'spec(\d+)\s*=\s*"([^"]*)"')
_FIXED_FIELD_COUNT = 9  # from ap to aphigh


class _Dispersion(IntEnum):
    """The values of dtype."""

    LINEAR = 0
    LOG_LINEAR = 1
    NONLINEAR = 2


class _Function(IntEnum):
    """The values of ftype."""

    CHEBYSHEV = 1
    LEGENDRE = 2
    CUBIC_SPLINE = 3
    LINEAR_SPLINE = 4
    PIXEL_ARRAY = 5
    SAMPLED_ARRAY = 6


class AxisMapping(NamedTuple):
    """The effect of an IRAF section, such as [*,3,*], on one axis of the original image."""

    image_axis: int  # its FITS axis in the section, or 0 if the section removed it
    selected_index: int  # the zero-based index that the section kept of a removed axis


def is_multispec(header: fits.Header) -> bool:
    return str(header.get("CTYPE1", "")).startswith("MULTISPE")


def get_axis_mapping(header: fits.Header, physical_axis: int) -> AxisMapping:
    """Return what the card WAXMAP01 of `header` states about `physical_axis`, counted from 1."""
    fields = str(header.get("WAXMAP01", "")).split()[2 * physical_axis - 2 : 2 * physical_axis]
    if len(fields) < 2:
        return AxisMapping(image_axis=physical_axis, selected_index=0)
    return AxisMapping(*(check_card_integer("WAXMAP01", field) for field in fields))


def compute_multispec_wavelengths(
    header: fits.Header, row_count: int, sample_count: int
) -> list[Array]:
    """Return the wavelengths of the valid pixels in each row of the image that `header` describes.

    The image has the shape (row_count, sample_count).
    """
    # FITS strips trailing spaces, but a card may end in the space between two numbers.
    text = "".join(
        str(header[keyword]).ljust(_CARD_VALUE_LENGTH)
        for keyword in header
        if keyword.startswith("WAT2_")
    )
    entries = dict(_ROW_ENTRY.findall(text))
    pixels = compute_physical_pixels(header, physical_axis=1, length=sample_count)
    physical_rows = compute_physical_pixels(header, physical_axis=2, length=row_count)
    if len(entries) == 1 and "LTV2" not in header:
        # Starlink writes WAXMAP01 = "1 0 0 1" for a single spectrum, which is not a section.
        physical_rows = np.arange(1, row_count + 1)
    wavelengths = []
    for physical_row in physical_rows:
        entry_number = f"{physical_row:.0f}"
        if entry_number not in entries:
            raise ValueError(f"the multispec cards WAT2_nnn lack the entry spec{entry_number}")
        fields = [float(word) for word in entries[entry_number].split()]
        wavelengths.append(_evaluate_entry(fields, pixels))
    return wavelengths


def compute_physical_pixels(header: fits.Header, physical_axis: int, length: int) -> Array:
    """Return the coordinates, counted from 1, that `length` pixels had before cropping or binning.

    The entries refer to these physical pixels. LTVn and LTMn_n map them to the image's pixels.
    """
    mapping = get_axis_mapping(header, physical_axis)
    # IRAF writes the index of a removed axis to both WAXMAP01 and LTVn. Only LTVn also includes
    # earlier sections, so it takes precedence.
    offset = get_card_number(header, f"LTV{physical_axis}", default=-mapping.selected_index)
    scale_keyword = f"LTM{physical_axis}_{physical_axis}"
    scale = get_card_number(header, scale_keyword, default=1)
    if scale == 0:
        raise ValueError(f"the header card {scale_keyword} must not be 0")
    pixels = np.arange(1, length + 1) if mapping.image_axis else np.ones(length)
    return (pixels - offset) / scale


def _evaluate_entry(fields: list[float], pixels: Array) -> Array:
    """Return the rest wavelengths at the valid `pixels`, given the `fields` of one row's entry."""
    if not all(map(math.isfinite, fields)):
        raise ValueError("a multispec entry in the cards WAT2_nnn holds NaN or infinity")
    remaining = iter(fields)
    _, _, dispersion, start, step, pixel_count, redshift, _, _ = _take_fields(
        remaining, _FIXED_FIELD_COUNT
    )
    pixels = pixels[pixels < pixel_count + 0.5]
    if dispersion == _Dispersion.LINEAR:
        wavelengths = start + step * (pixels - 1)
    elif dispersion == _Dispersion.LOG_LINEAR:
        wavelengths = convert_log10_axis(start + step * (pixels - 1))
    elif dispersion == _Dispersion.NONLINEAR:
        wavelengths = _average_functions(remaining, pixels)
    else:
        raise ValueError(
            f"the image has no wavelength scale (multispec dtype {dispersion:g}); "
            "run IRAF's dispcor on it first"
        )
    return wavelengths / (1 + redshift)


def _average_functions(fields: Iterator[float], pixels: Array) -> Array:
    """Return the weighted mean at `pixels` of the dispersion functions in `fields`.

    IRAF divides by the sum of the weights, although `specwcs` describes a weighted sum.
    """
    weighted_sum = np.zeros(len(pixels))
    total_weight = 0.0
    for weight in fields:  # each iteration consumes the fields of one function
        offset, function, size = _take_fields(fields, 3)
        values = _evaluate_function(int(function), int(size), fields, pixels)
        weighted_sum += weight * (offset + values)
        total_weight += weight
    if total_weight == 0:
        raise ValueError("the weights of a multispec entry in the cards WAT2_nnn must not sum to 0")
    return weighted_sum / total_weight


def _evaluate_function(function: int, size: int, fields: Iterator[float], pixels: Array) -> Array:
    """Return a dispersion function at `pixels`, and consume its parameters from `fields`.

    `function` is the ftype, and `size` its number of coefficients, spline segments or points.
    """
    if function not in _Function or not 1 <= size <= MAX_SAMPLES:
        raise ValueError(
            f"a multispec function must have an ftype from 1 to 6 and a size from 1 to "
            f"{MAX_SAMPLES:,}, not {function} and {size}"
        )
    if function == _Function.PIXEL_ARRAY:  # one wavelength per pixel
        return np.interp(pixels, np.arange(1, size + 1), _take_fields(fields, size))
    if function == _Function.SAMPLED_ARRAY:  # one unused value, then (pixel, wavelength) pairs
        _, *pairs = _take_fields(fields, 1 + 2 * size)
        return np.interp(pixels, pairs[0::2], pairs[1::2])

    first_pixel, last_pixel = _take_fields(fields, 2)
    position = (pixels - first_pixel) / (last_pixel - first_pixel)  # from 0 to 1
    if function == _Function.CHEBYSHEV:
        return chebyshev.chebval(2 * position - 1, _take_fields(fields, size))
    if function == _Function.LEGENDRE:
        return legendre.legval(2 * position - 1, _take_fields(fields, size))

    segment = np.floor(position * size).astype(int).clip(0, size - 1)
    # `specwcs` calls the distances from the end and from the start of the segment a and b.
    b = position * size - segment
    a = 1 - b
    if function == _Function.CUBIC_SPLINE:
        bases = [a**3, 1 + 3 * a * (1 + a * b), 1 + 3 * b * (1 + a * b), b**3]
    else:
        bases = [a, b]
    coefficients = np.array(_take_fields(fields, size + len(bases) - 1))
    terms = [coefficients[segment + index] * basis for index, basis in enumerate(bases)]
    return np.sum(terms, axis=0)


def _take_fields(fields: Iterator[float], count: int) -> list[float]:
    """Consume and return the next `count` of `fields`."""
    values = list(islice(fields, count))
    if len(values) < count:
        raise ValueError(
            f"a multispec entry in the cards WAT2_nnn is missing {count - len(values)} numbers"
        )
    return values
