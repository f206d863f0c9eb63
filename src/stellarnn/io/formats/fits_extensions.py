"""Classification of a FITS file's images: fluxes, and their errors, masks and wavelengths."""

import math
import re
from collections.abc import Mapping
from itertools import takewhile
from typing import NamedTuple

from astropy.io import fits

from ...spectra.units import get_flux_kind
from ...tables.fits_hdus import ImageHDU
from ..column_roles import is_identifier_candidate, parse_extension_name
from ..columns import is_role_overridden
from ..spectrum_file import SpectrumFile
from ..unit_aliases import get_unit_label, parse_unit
from .fits_access import get_image_shape
from .wcs_axes import has_wavelength_scale

WAVELENGTH_ROLES = "wavelength", "loglam"

# Header cards that declare an image's role, in order of preference, and their values.
_ROLE_KEYWORDS = "UTYPE", "HDUCLAS3", "HDUCLAS2"
_DECLARED_ROLES = {
    # Astropy's UTYPE
    "StdDevUncertainty": "error",
    "VarianceUncertainty": "variance",
    "InverseVariance": "ivar",
    # ESO's HDUCLAS3 and HDUCLAS2
    "RMSE": "error",
    "MSE": "variance",
    "INVMSE": "ivar",
    "QUALITY": "mask",
}
# The prefixes of the numbered cards that describe the rows of an image.
_ROW_LABEL_PREFIXES = "ROW", "ARRAY"


class Image(NamedTuple):
    """An image HDU and its role."""

    hdu: ImageHDU
    header: fits.Header
    shape: tuple[int, ...]
    role: str  # a key of `ROLES`, or "other" for an image that is ignored
    group: str  # the part of its name that the images of one arm share: "b" for B_IVAR
    label: str  # its name, or else its HDU index, for messages


class SpectralImage(NamedTuple):
    """An image of flux, and the images that belong to it, by role."""

    flux: Image
    companions: dict[str, Image]


def find_spectral_images(source: SpectrumFile) -> list[SpectralImage]:
    """Return each image of flux in `source` that has wavelengths, with its companions."""
    if source.spectral_images is None:  # cached, since the detection of several formats calls this
        images = list_images(source, source.user_columns)
        fluxes = _select_flux_images(source, images)
        source.spectral_images = [
            SpectralImage(flux, _find_companions(flux, fluxes, images)) for flux in fluxes
        ]
    return list(source.spectral_images)


def list_images(source: SpectrumFile, user_columns: Mapping[str, str]) -> list[Image]:
    """Return the images in `source` that have at least two pixels.

    `user_columns` may assign a role to an image by its name or its HDU index. The image that would
    otherwise have had that role is then ignored.
    """
    user_roles = {str(name).upper(): role for role, name in user_columns.items()}
    images = []
    for index, hdu in enumerate(source.hdus):
        shape = get_image_shape(hdu)
        if math.prod(shape) < 2:
            continue
        unit_label = get_unit_label(str(hdu.header.get("BUNIT", "")))
        role, group = parse_extension_name(hdu.name or unit_label)
        is_single_row = math.prod(shape[:-1]) == 1
        if index > 0 and is_single_row and "BANDID1" in hdu.header:  # one of IRAF's bands
            role = get_label_role(hdu.header["BANDID1"])
        role = _get_declared_role(hdu.header) or role
        if is_role_overridden(role, user_columns):
            role = "other"
        role = user_roles.get(hdu.name.upper()) or user_roles.get(str(index)) or role
        images.append(Image(hdu, hdu.header, shape, role, group, label=hdu.name or str(index)))
    return images


def select_images(source: SpectrumFile, hdu_indices: Mapping[str, int]) -> SpectralImage:
    """Return the images that an archive stores at `hdu_indices`, whose keys are their roles.

    An extension that the user assigned to a role has precedence.
    """
    images = list_images(source, source.user_columns)
    selected = {
        role: image
        for role, index in hdu_indices.items()
        for image in images
        if image.hdu is source.hdus[index] and not is_role_overridden(role, source.user_columns)
    }
    selected |= {image.role: image for image in images if image.role in source.user_columns}
    for role, name in source.user_columns.items():
        if role not in selected:
            raise ValueError(f"the file has no extension {name} for the {role}")
    flux = selected.pop("flux")
    return SpectralImage(flux, selected)


def get_row_labels(image: Image) -> list[str]:
    """Return what the cards ROWn or ARRAYn say that each row of `image` holds, or []."""
    row_count = image.shape[0]
    if len(image.shape) < 2 or row_count < 2:
        return []
    for prefix in _ROW_LABEL_PREFIXES:
        if isinstance(image.header.get(f"{prefix}2"), str):
            numbers = range(1, row_count + 1)
            return [str(image.header.get(f"{prefix}{number}", "")) for number in numbers]
    return []


def get_label_role(label: object) -> str:
    """Return the role of a band from its `label` in a header, such as "sigma - background fit"."""
    name, _, _ = str(label).lower().partition(" - ")
    if not name or name.startswith(("raw", "continuum")):
        return "other"
    role, _ = parse_extension_name(name)
    return role


def _get_declared_role(header: fits.Header) -> str | None:
    """Return the role that one of the cards `_ROLE_KEYWORDS` in `header` declares, or None."""
    for keyword in _ROLE_KEYWORDS:
        if keyword in header and header[keyword] in _DECLARED_ROLES:
            return _DECLARED_ROLES[header[keyword]]
    return None


def _select_flux_images(source: SpectrumFile, images: list[Image]) -> list[Image]:
    """Return those `images` that hold flux and for which the file gives wavelengths."""
    has_wavelength_image = any(image.role in WAVELENGTH_ROLES for image in images)
    # A named extension inherits the scale of a primary header that has no image itself.
    has_primary_scale = has_wavelength_scale(source.header) and not get_image_shape(source.hdus[0])

    def has_wavelengths(image: Image) -> bool:
        inherits_scale = has_primary_scale and bool(image.hdu.name)
        if has_wavelength_image or has_wavelength_scale(image.header) or inherits_scale:
            return True
        return any(get_label_role(label) in WAVELENGTH_ROLES for label in get_row_labels(image))

    fluxes = [image for image in images if image.role == "flux" and has_wavelengths(image)]
    if fluxes or "flux" in source.user_columns:
        return [image for image in fluxes if not _is_auxiliary(image, first_flux=fluxes[0])]
    # No name suggests a flux, so use the first image that has a scale.
    return [image for image in images if has_wavelength_scale(image.header)][:1]


def _is_auxiliary(image: Image, first_flux: Image) -> bool:
    """Return whether `image`, whose name has no known role, describes `first_flux`, as a χ² does.

    The evidence is a BUNIT that is not a flux, or no BUNIT although an extension FLUX has one.
    """
    name = image.hdu.name
    is_same_object = image.header.get("OBJECT") in (None, first_flux.header.get("OBJECT"))
    if image is first_flux or image.shape != first_flux.shape or not is_same_object:
        return False
    has_known_word = image.group.split("_") != re.findall(r"[a-z]+|\d+", name.lower())
    if has_known_word or not is_identifier_candidate(name):
        return False
    stated_unit = image.header.get("BUNIT")
    first_unit = first_flux.header.get("BUNIT")
    if stated_unit:
        return stated_unit != first_unit and _is_non_flux_unit(str(stated_unit))
    is_named_flux = first_flux.hdu.name not in ("", "PRIMARY") and not first_flux.group
    return is_named_flux and bool(first_unit)


def _is_non_flux_unit(spelling: str) -> bool:
    """Return whether `spelling` is a valid unit, but not one of flux."""
    unit = parse_unit(spelling)
    if unit is None:
        return False
    try:
        get_flux_kind(unit)
    except ValueError:
        return True
    return False


def _find_companions(flux: Image, fluxes: list[Image], images: list[Image]) -> dict[str, Image]:
    """Return, by role, the first of `images` that belongs to `flux`, which is one of `fluxes`."""
    candidates = images if len(fluxes) == 1 else _select_related_images(flux, fluxes, images)
    valid_shapes = flux.shape, flux.shape[-1:]
    return {
        image.role: image
        for image in reversed(candidates)
        if image.role not in ("flux", "other") and image.shape in valid_shapes
    }


def _select_related_images(flux: Image, fluxes: list[Image], images: list[Image]) -> list[Image]:
    """Return the `images` related to `flux`, one of several `fluxes`: by name, EXTVER or order."""
    same_group = [image for image in images if image.group == flux.group]
    has_distinct_groups = len({image.group for image in fluxes}) == len(fluxes)
    if has_distinct_groups and any(image.role != "flux" for image in same_group):
        return same_group

    has_distinct_versions = len({image.hdu.ver for image in fluxes}) == len(fluxes)
    if has_distinct_versions:
        return [image for image in images if image.hdu.ver == flux.hdu.ver]

    later_images = images[images.index(flux) + 1 :]
    before_next_flux = takewhile(lambda image: image.role != "flux", later_images)
    shared_axes = [image for image in images if image.role == "wavelength" and not image.group]
    return [*before_next_flux, *shared_axes]
