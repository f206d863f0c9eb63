"""FITS images whose slowest axis separates *bands*: the flux, its error, a mask, the sky.

iraf
    An image of (bands, apertures, samples), (apertures, samples) or (bands, samples). The cards
    BANDIDn describe the bands; 2dF, 6dF and GAMA use ROWn instead, and others ARRAYn. The
    wavelengths are a WCS, or a multispec scale per aperture (see `multispec`). The apertures of an
    echelle are spliced.
uves-popler
    UVES_popler's combined spectrum. The cards ARRAYn describe the rows: the normalised flux, its
    error, a status that is 1 for a valid sample, and diagnostics. The wavelengths are in Å.
sdss-spspec
    SDSS up to DR7. The 4 or 5 rows are the flux, the flux minus the continuum, the error, the mask
    bits, and optionally one more. COEFF0 and COEFF1 give the wavelengths.
lamost-image
    LAMOST's older releases. The 4 or 5 rows are the flux, the inverse variance, the wavelengths
    (in the first releases, the flux minus the continuum), and one or two masks.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from astropy.io import fits

from ..._utils.validation import Array
from ...spectra.container import Spectra
from ..merge_arms import group_arms, splice_spectra
from ..spectrum_file import SpectrumFile
from . import sdss_plate, stacked_rows
from .archives import ALL_BITS, SDSS_BAD_BITS, SDSS_FLUX_UNIT, has_any_bit
from .base import Format
from .fits_access import get_card_text, get_image_shape, get_telescope, read_image
from .fits_extensions import Image, find_spectral_images, get_label_role, get_row_labels
from .image_planes import (
    Planes,
    build_meta,
    build_spectra,
    read_planes,
    read_wavelengths,
    resolve_flux_units,
)
from .multispec import compute_physical_pixels, get_axis_mapping, is_multispec

_IRAF_BAND_AXIS = 3
_IRAF_NON_FLUX_LABELS = "BACKGROUND", "SKY", "SIGMA"
_POPLER_VALID_STATUS = 1

_has_any_flag = partial(has_any_bit, bits=ALL_BITS)


def _load_bands(
    source: SpectrumFile,
    band_roles: Sequence[str],
    default_flux_unit: str | None = None,
    default_wavelength_unit: str | None = None,
    is_bad: Callable[[Array], Array] = _has_any_flag,
) -> list[Spectra]:
    """Return the spectra in the first spectral image of `source`.

    `band_roles` has the role of each band, or is empty if the whole image is flux. `is_bad`
    converts the values of the mask to booleans.
    """
    spectral_images = find_spectral_images(source)
    if not spectral_images:
        raise ValueError("the image has no wavelength scale; add the card CRVAL1 or COEFF0")
    image = spectral_images[0]
    header = image.flux.header
    planes = read_planes(source, image)
    if band_roles:
        planes |= _split_bands(source, image.flux, planes["flux"], band_roles)
    if "mask" in planes:
        planes["mask"] = is_bad(np.nan_to_num(planes["mask"]))

    wavelengths = read_wavelengths(source, image, planes, default_wavelength_unit)
    unit, stated_error_unit = resolve_flux_units(source, image, default_flux_unit)
    aperture_count = len(planes["flux"])
    meta = build_meta(source, image, aperture_count)
    apertures = build_spectra(planes, wavelengths, unit, meta, stated_error_unit)
    if not _is_echelle(apertures, header, aperture_count):
        return apertures
    spliced = splice_spectra(apertures)
    spliced.meta = source.get_identifiers(header)
    return [spliced]


def _split_bands(
    source: SpectrumFile, image: Image, rows: Array, band_roles: Sequence[str]
) -> Planes:
    """Return the first band of each role in `rows`, the data of `image` with its bands stacked."""
    bands = rows.reshape(len(band_roles), -1, image.shape[-1])
    planes = {}
    for index, role in enumerate(band_roles):
        if role != "other" and role not in planes:
            planes[role] = bands[index]
            source.role_sources[role] = f"band {index + 1}"
    return planes


def _is_echelle(apertures: list[Spectra], header: fits.Header, aperture_count: int) -> bool:
    """Return whether `apertures` cover different wavelengths, and `header` names one object."""
    object_names = {header.get(f"APID{number}") for number in range(1, aperture_count + 1)}
    if len(apertures) < 2 or len(object_names) > 1:
        return False
    shared_keys = ["one object"] * aperture_count
    return any(len(group) > 1 for group in group_arms(apertures, shared_keys))


def _get_iraf_band_roles(image: Image) -> list[str]:
    """Return the role of each band of `image`, or [] if its slowest axis counts apertures."""
    header = image.header
    band_count = image.shape[0]
    band_numbers = range(1, band_count + 1)
    is_single_aperture = (
        len(image.shape) == 2
        and f"BANDID{band_count}" in header
        and "APNUM2" not in header
        and not is_multispec(header)
    )
    band_image_axis = get_axis_mapping(header, _IRAF_BAND_AXIS).image_axis
    axis_count = len(image.shape)
    has_band_axis = axis_count == 3 or (axis_count > 1 and band_image_axis == axis_count)
    if row_labels := get_row_labels(image):
        labels = row_labels
    elif has_band_axis or is_single_aperture:
        labels = [header.get("BANDID1", "spectrum")]
        labels += [header.get(f"BANDID{number}", "") for number in band_numbers[1:]]
    else:
        return []
    roles = [get_label_role(label) for label in labels]
    if "flux" not in roles:
        starts_with_wavelength = roles[0] == "wavelength" and band_count > 1
        flux_index = 1 if starts_with_wavelength else 0
        roles[flux_index] = "flux"
    return roles


def _reject_non_flux_section(header: fits.Header) -> None:
    """Raise ValueError if an IRAF section such as [*,*,3] kept only the sky or the error."""
    if get_axis_mapping(header, _IRAF_BAND_AXIS).image_axis:
        return
    band_number = round(compute_physical_pixels(header, _IRAF_BAND_AXIS, length=1)[0])
    label = get_card_text(header, f"BANDID{band_number}")
    if label.startswith(_IRAF_NON_FLUX_LABELS):
        raise ValueError(
            f"the image holds only band {band_number}, {label.lower()!r}, which is not the flux; "
            "copy band 1, or read it anyway with format='image' or --format image"
        )


def _identify_iraf(source: SpectrumFile) -> bool:
    """Return whether `source` has one flux image, with a multispec scale or labelled rows."""
    spectral_images = find_spectral_images(source)
    if len(spectral_images) != 1:
        return False
    image = spectral_images[0].flux
    has_labels = any(keyword in image.header for keyword in ("BANDID1", "APNUM1", "ROW2"))
    has_labels |= any(get_label_role(label) != "flux" for label in get_row_labels(image))
    if not (is_multispec(image.header) or (len(image.shape) > 1 and has_labels)):
        return False
    # These formats have such cards too, or inherit them from an earlier step of the reduction.
    specific_formats = _identify_popler, _identify_sdss, _identify_lamost, stacked_rows.identify
    return not any(identify(source) for identify in specific_formats)


def _load_iraf(source: SpectrumFile) -> list[Spectra]:
    [image] = find_spectral_images(source)
    _reject_non_flux_section(image.flux.header)
    return _load_bands(source, _get_iraf_band_roles(image.flux))


def _identify_popler(source: SpectrumFile) -> bool:
    if not get_card_text(source.header, "ARRAY1").startswith(("NORMALIZED", "NORMALISED")):
        return False
    return any(get_row_labels(image.flux) for image in find_spectral_images(source)[:1])


def _load_popler(source: SpectrumFile) -> list[Spectra]:
    labels = get_row_labels(find_spectral_images(source)[0].flux)
    roles = ["mask" if label.lower() == "status" else get_label_role(label) for label in labels]
    return _load_bands(
        source,
        ["flux", *roles[1:]],
        default_flux_unit="",
        default_wavelength_unit="Angstrom",
        is_bad=lambda status: status != _POPLER_VALID_STATUS,
    )


def _has_four_or_five_rows(source: SpectrumFile) -> bool:
    shape = get_image_shape(source.hdus[0])
    return len(shape) == 2 and shape[0] in (4, 5)


def _identify_sdss(source: SpectrumFile) -> bool:
    is_sdss = get_telescope(source).startswith("SDSS")
    return is_sdss and _has_four_or_five_rows(source) and not sdss_plate.identify(source)


def _load_sdss(source: SpectrumFile) -> list[Spectra]:
    row_count, _ = get_image_shape(source.hdus[0])
    roles = ["flux", "other", "error", "mask", "other"]
    return _load_bands(source, roles[:row_count], is_bad=partial(has_any_bit, bits=SDSS_BAD_BITS))


def _identify_lamost(source: SpectrumFile) -> bool:
    return get_telescope(source).startswith("LAMOST") and _has_four_or_five_rows(source)


def _load_lamost(source: SpectrumFile) -> list[Spectra]:
    """Return the spectrum in `source`. The third row holds wavelengths only if it ascends."""
    rows = read_image(source.hdus[0])
    is_third_row_ascending = (np.diff(rows[2]) > 0).all()
    roles = ["flux", "ivar", "wavelength" if is_third_row_ascending else "other", "mask", "other"]
    return _load_bands(source, roles[: len(rows)], default_flux_unit=SDSS_FLUX_UNIT)


FORMATS = (
    Format("iraf", "BANDIDn, APNUMn or a multispec scale", _identify_iraf, _load_iraf),
    Format("uves-popler", "ARRAY1 = Normalized flux spectrum", _identify_popler, _load_popler),
    Format("sdss-spspec", "TELESCOP = SDSS, and 4 or 5 rows", _identify_sdss, _load_sdss),
    Format("lamost-image", "TELESCOP = LAMOST, and 4 or 5 rows", _identify_lamost, _load_lamost),
)
