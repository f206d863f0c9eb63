"""Validated access to FITS header values and image data.

Astropy does not validate a file, so a card may hold text instead of a number, and an HDU may lack
its data. These functions raise ValueError for such content.
"""

import math
from contextlib import suppress
from numbers import Real

from astropy.io import fits

from ..._utils.validation import Array
from ...tables.errors import translate_parser_errors
from ...tables.fits_hdus import ImageHDU, TableHDU
from ..spectrum_file import SpectrumFile


def check_card_number(keyword: str, value: object) -> float:
    """Return `value`, from the card `keyword`, as a float. Numeric text is accepted."""
    if isinstance(value, Real | str) and not isinstance(value, bool):
        with suppress(ValueError):
            if math.isfinite(float(value)):
                return float(value)
    raise ValueError(f"the header card {keyword} must be a number, not {value!r}")


def check_card_integer(keyword: str, value: object) -> int:
    """Return `value`, from the card `keyword`, as an int, without losing digits of a long one."""
    if isinstance(value, int | str):
        with suppress(ValueError):
            return int(value)
    return int(check_card_number(keyword, value))


def get_card_number(header: fits.Header, keyword: str, default: float | None = None) -> float:
    """Return the number in the card `keyword` of `header`, or `default` if it is absent."""
    if keyword in header:
        return check_card_number(keyword, header[keyword])
    if default is None:
        raise ValueError(f"the header lacks the card {keyword}")
    return default


def get_card_text(header: fits.Header, keyword: str) -> str:
    """Return the card `keyword` of `header` as stripped upper-case text, or "" if it is absent."""
    return str(header.get(keyword, "")).strip().upper()


def get_telescope(source: SpectrumFile) -> str:
    """Return the TELESCOP card of the primary header of `source`, in upper case."""
    return get_card_text(source.header, "TELESCOP")


def get_image_shape(hdu: ImageHDU | TableHDU) -> tuple[int, ...]:
    """Return the shape of the image in `hdu` without reading it, or () if it holds no image."""
    if not isinstance(hdu, fits.PrimaryHDU | fits.ImageHDU | fits.CompImageHDU):
        return ()
    with translate_parser_errors():
        return tuple(map(int, hdu.shape)) if hdu.is_image else ()


def read_image(hdu: ImageHDU | TableHDU, ndim: int | None = None) -> Array:
    """Return the image in `hdu`, which must have `ndim` axes if that is given."""
    shape = get_image_shape(hdu)
    with translate_parser_errors():
        data = hdu.data if shape else None
    if data is None:
        raise ValueError(f"the extension {hdu.name} must be an image, but holds no image data")
    if ndim is not None and len(shape) != ndim:
        raise ValueError(f"the image {hdu.name} must be {ndim}-D, but has the shape {shape}")
    return data
