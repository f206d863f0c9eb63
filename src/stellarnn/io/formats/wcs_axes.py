"""The wavelengths of a FITS image, from the World Coordinate System (WCS) in its header.

`astropy.wcs` evaluates the spectral types of the FITS standard (WAVE, FREQ, WAVE-LOG, WAVE-TAB...).
Three older conventions are supported too: a linear axis with an informal or empty CTYPEn, IRAF's
DC-FLAG = 1 for an axis that is linear in log10, and SDSS's log10 λ = COEFF0 + COEFF1 × index.

A `fits_axis` is numbered from 1, starting with the fastest axis.
"""

import re
from functools import lru_cache

import astropy.units as u
import numpy as np
from astropy.io import fits

from ..._utils.validation import Array
from ...tables.errors import translate_parser_errors
from .fits_access import check_card_integer, check_card_number, get_card_number, get_card_text

type _Cards = dict[str, object]

# The cards that are passed to wcslib. CTYPEn and CUNITn are set separately.
_WCS_KEYWORD = re.compile(
    r"(CRVAL|CRPIX|CDELT)\d|(CD|PC|PV|PS)\d+_\d+|(CD|PC)00\d00\d|REST(FRQ|WAV)"
)
# The values of CTYPEn.
_STANDARD_TYPE = re.compile(r"(WAVE|AWAV|FREQ|WAVN|ENER)(-\w{3})?")
_INFORMAL_LINEAR_TYPE = re.compile(r"|LINEAR|PIXEL|WAVELEN.*|LAMBDA.*|ANGSTROM.*")
_LOG10_TYPES = ("LOG-LINEAR", "LOGLIN", "LOGLAM")
# The values of IRAF's DC-FLAG that mean a calibrated axis.
_DC_FLAG_LINEAR = 0
_DC_FLAG_LOG10 = 1
# IRAF treats an axis that is declared logarithmic as linear if a coordinate exceeds this.
_MAX_LOG10_WAVELENGTH = 20
_DEFAULT_REFERENCE_PIXEL = 0  # of the FITS standard, and of IRAF
_IRAF_UNIT = re.compile(r"units=(?P<unit>\w+)")  # in the card WAT1_001


def has_wavelength_scale(header: fits.Header) -> bool:
    """Return whether `header` has any card that could start a wavelength scale."""
    return any(keyword in header for keyword in ("CRVAL1", "COEFF0", "CTYPE1", "CRVAL2"))


def find_spectral_axis(header: fits.Header, axis_count: int) -> int:
    """Return the first of the `axis_count` FITS axes whose CTYPEn is spectral, or else 1."""
    for fits_axis in range(1, axis_count + 1):
        if _STANDARD_TYPE.fullmatch(get_card_text(header, f"CTYPE{fits_axis}")):
            return fits_axis
    return 1


def get_axis_unit(header: fits.Header, fits_axis: int) -> str | None:
    """Return the unit that `header` states for `fits_axis`, in CUNITn or in IRAF's WAT1_001."""
    iraf_match = _IRAF_UNIT.search(str(header.get("WAT1_001", "")))
    return header.get(f"CUNIT{fits_axis}") or (iraf_match["unit"] if iraf_match else None)


def is_reference_pixel_ambiguous(header: fits.Header, fits_axis: int) -> bool:
    """Return whether `fits_axis` lacks CRPIXn and a standard type, so its writer may mean 1."""
    is_missing = f"CRVAL{fits_axis}" in header and header.get(f"CRPIX{fits_axis}") in (None, "")
    return is_missing and not _STANDARD_TYPE.fullmatch(get_card_text(header, f"CTYPE{fits_axis}"))


def convert_log10_axis(values: Array) -> Array:
    """Return 10 to the power of `values`, or `values` if they are too large to be logarithms."""
    return values if (np.abs(values) > _MAX_LOG10_WAVELENGTH).any() else 10**values


def compute_wcs_wavelengths(
    header: fits.Header, fits_axis: int, sample_count: int, unit: u.UnitBase, hdus: fits.HDUList
) -> Array:
    """Return the coordinates in `unit` of the `sample_count` pixels along `fits_axis`.

    `hdus` is the file of `header`, which holds the lookup table of a -TAB axis.
    """
    cards = {keyword: header[keyword] for keyword in header if _WCS_KEYWORD.fullmatch(keyword)}
    axis_type = get_card_text(header, f"CTYPE{fits_axis}")
    dc_flag = header.get("DC-FLAG", _DC_FLAG_LINEAR)
    if isinstance(dc_flag, str):
        dc_flag = check_card_integer("DC-FLAG", dc_flag)
    is_log10 = dc_flag == _DC_FLAG_LOG10 or axis_type in _LOG10_TYPES
    # COEFF0 is only a fallback, since tools that rebin an SDSS spectrum leave it behind.
    if f"CRVAL{fits_axis}" not in cards and "COEFF0" in header:
        cards = {
            "CRVAL1": get_card_number(header, "COEFF0"),
            "CDELT1": get_card_number(header, "COEFF1"),
            "CRPIX1": 1,
        }
        is_log10 = True

    is_standard = bool(_STANDARD_TYPE.fullmatch(axis_type)) and not is_log10
    is_known_type = is_standard or is_log10 or _INFORMAL_LINEAR_TYPE.fullmatch(axis_type)
    if dc_flag not in (_DC_FLAG_LINEAR, _DC_FLAG_LOG10) or not is_known_type:
        raise ValueError(
            f"the axis of the image (CTYPE{fits_axis} = {axis_type!r}, DC-FLAG = {dc_flag!r}) is "
            "not a wavelength; calibrate and extract the spectrum first"
        )

    # wcslib treats an axis without a type or unit as linear, and leaves its values unchanged.
    cards[f"CTYPE{fits_axis}"] = axis_type if is_standard else ""
    cards[f"CUNIT{fits_axis}"] = _format_fits_unit(unit) if is_standard else ""
    if axis_type.endswith("-TAB"):
        _require_cards(cards, [f"PS{fits_axis}_0"])
        _require_cards(cards, [f"PS{fits_axis}_1"])
        return _evaluate_wcs(cards, fits_axis, sample_count, hdus)
    _check_scale_cards(cards, fits_axis)
    values = _evaluate_wcs_cached(tuple(cards.items()), fits_axis, sample_count)
    return convert_log10_axis(values) if is_log10 else values


def _check_scale_cards(cards: _Cards, fits_axis: int) -> None:
    """Require a numeric reference value, reference pixel and step for `fits_axis` in `cards`.

    wcslib would silently use a default for a card that is missing or holds text. Only a missing
    CRPIXn gets its default. Numbers that are stored as text are converted in place.
    """
    if cards.get(f"CRPIX{fits_axis}") in (None, ""):
        cards[f"CRPIX{fits_axis}"] = _DEFAULT_REFERENCE_PIXEL
    step_keywords = [
        f"CDELT{fits_axis}",
        f"CD{fits_axis}_{fits_axis}",
        f"PC{fits_axis}_{fits_axis}",
        f"PC00{fits_axis}00{fits_axis}",
        f"CD00{fits_axis}00{fits_axis}",
    ]
    for alternatives in ([f"CRVAL{fits_axis}"], [f"CRPIX{fits_axis}"], step_keywords):
        for keyword in _require_cards(cards, alternatives):
            cards[keyword] = check_card_number(keyword, cards[keyword])


def _require_cards(cards: _Cards, alternatives: list[str]) -> list[str]:
    """Return the keywords in `alternatives` that have a value in `cards`, and require one."""
    keywords = [keyword for keyword in alternatives if cards.get(keyword) not in (None, "")]
    if not keywords:
        raise ValueError(
            f"the header lacks {alternatives[0]}, so the wavelengths are unknown; add that card"
        )
    return keywords


def _evaluate_wcs(
    cards: _Cards, fits_axis: int, sample_count: int, hdus: fits.HDUList | None = None
) -> Array:
    """Return the world coordinates that `cards` give the `sample_count` pixels of `fits_axis`."""
    from astropy.wcs import WCS  # slow to import, and not needed for tables

    with translate_parser_errors():
        wcs = WCS(fits.Header(cards), hdus, fix=False, preserve_units=True)
        wcs.wcs.cdfix()
    pixels = np.zeros((sample_count, wcs.naxis))
    pixels[:, fits_axis - 1] = np.arange(sample_count)
    return wcs.wcs_pix2world(pixels, 0)[:, fits_axis - 1]


@lru_cache(maxsize=16)
def _evaluate_wcs_cached(
    card_items: tuple[tuple[str, object], ...], fits_axis: int, sample_count: int
) -> Array:
    """Cache `_evaluate_wcs`, which is slow, since the files of a survey often share one scale."""
    return _evaluate_wcs(dict(card_items), fits_axis, sample_count)


@lru_cache(maxsize=16)
def _format_fits_unit(unit: u.UnitBase) -> str:
    return str(unit.to_string("fits"))
