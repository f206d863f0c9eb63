"""Generic FITS images of one spectrum, or of one spectrum per row.

The wavelengths come from a WCS in the header (see `wcs_axes`), or from an extension such as
WAVELENGTH or LOGLAM. Extensions such as ERR, IVAR and DQ hold the uncertainty and the mask (see
`fits_extensions`). A file may have several images of flux: those of one object that cover
different wavelengths are arms, and are merged. Detector frames and cubes are rejected.
"""

import numpy as np

from ...spectra.container import Spectra
from ..origins import record_origin
from ..spectrum_file import SpectrumFile
from .base import Format
from .fits_access import get_card_text, read_image
from .fits_extensions import Image, SpectralImage, find_spectral_images
from .image_planes import (
    build_meta,
    build_spectra,
    read_planes,
    read_wavelengths,
    resolve_flux_units,
)
from .spectrum_names import merge_extensions
from .wcs_axes import find_spectral_axis

# The values of CTYPEn or CUNITn that mark an axis as a position on the sky.
_SPATIAL_AXIS_PREFIXES = ("RA-", "DEC-", "SPATIAL", "OFFSET", "ARCSEC", "DEG")
# An unnamed, non-negative image may hold errors if its median is below this fraction of the flux's.
_MAX_ERROR_TO_FLUX_RATIO = 0.3


def identify(source: SpectrumFile) -> bool:
    """Return whether `source` has an image of flux with wavelengths.

    Frames that accompany a table with the extracted spectrum do not count.
    """
    images = find_spectral_images(source)
    if images and all(_is_frame(image.flux) for image in images):
        return not source.columns.find("flux")
    return bool(images)


def load(source: SpectrumFile) -> list[Spectra]:
    """Return the spectra in all flux images of `source`, with the arms of each object merged."""
    images = find_spectral_images(source)
    _require_user_extensions(source, images)
    batches: list[Spectra] = []
    extension_names: list[str] = []
    for index, image in enumerate(images):
        if _is_frame(image.flux):
            raise ValueError(
                f"the image {image.flux.label} is a frame or a cube, not a spectrum; "
                "extract one first"
            )
        if index > 0:
            _reject_unnamed_errors(image.flux, first_flux=images[0].flux)
        extension_name = image.flux.hdu.name if len(images) > 1 else ""
        image_batches = _read_spectral_image(source, image, extension_name)
        record_origin(image_batches, source, image.flux.header)
        batches += image_batches
        extension_names += [extension_name] * len(image_batches)
    return merge_extensions(batches, extension_names)


def _read_spectral_image(
    source: SpectrumFile, image: SpectralImage, extension_name: str
) -> list[Spectra]:
    """Return the spectra in `image`. `extension_name` names them if the headers do not."""
    planes = read_planes(source, image)
    wavelengths = read_wavelengths(source, image, planes)
    flux_unit, stated_error_unit = resolve_flux_units(source, image)
    meta = build_meta(source, image, len(planes["flux"]), extension_name)
    return build_spectra(planes, wavelengths, flux_unit, meta, stated_error_unit)


def _require_user_extensions(source: SpectrumFile, images: list[SpectralImage]) -> None:
    """Raise ValueError if an extension that the user assigned to a role is not among `images`."""
    available_roles = {"flux"}.union(*(image.companions for image in images))
    for role, name in source.user_columns.items():
        if role not in available_roles:
            raise ValueError(f"the file has no extension {name} of the right shape for the {role}")


def _is_frame(image: Image) -> bool:
    """Return whether `image` is a cube, or a 2-D frame with a spatial axis."""
    header = image.header
    spectral_axis = find_spectral_axis(header, len(image.shape))
    has_spatial_axis = "DISPAXIS" in header or any(
        get_card_text(header, f"{keyword}{axis}").startswith(_SPATIAL_AXIS_PREFIXES)
        for keyword in ("CTYPE", "CUNIT")
        for axis in (1, 2, 3)
        if axis != spectral_axis
    )
    axis_count = len([length for length in image.shape if length > 1])
    return axis_count > 2 or (axis_count == 2 and has_spatial_axis)


def _reject_unnamed_errors(image: Image, first_flux: Image) -> None:
    """Raise ValueError if `image` has no name and could hold the errors of `first_flux`."""
    is_same_object = image.header.get("OBJECT") in (None, first_flux.header.get("OBJECT"))
    if image.hdu.name or not is_same_object or image.shape != first_flux.shape:
        return
    data = read_image(image.hdu)
    max_error_level = _MAX_ERROR_TO_FLUX_RATIO * np.nanmedian(read_image(first_flux.hdu))
    if np.nanmin(data) >= 0 and np.nanmedian(data) < max_error_level:
        raise ValueError(
            f"the extension {image.label} could hold errors or another star; "
            f"choose with columns= or --column error={image.label}, or flux={image.label}"
        )


FORMAT = Format(
    "image",
    "an image with a wavelength scale",
    identify,
    load,
    is_general=True,
    has_star_rows=True,
)
