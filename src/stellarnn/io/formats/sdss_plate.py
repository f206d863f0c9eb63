"""SDSS's spPlate files, which have one fibre per row.

The primary image is the flux. The next HDUs are IVAR, ANDMASK, ORMASK, WAVEDISP, the table PLUGMAP
and SKY, in that order; early releases do not name them. PLUGMAP becomes `meta`.
"""

from ...spectra.container import Spectra
from ..spectrum_file import SpectrumFile
from .archives import SDSS_BAD_BITS, SDSS_FLUX_UNIT, has_any_bit
from .base import Format
from .fits_access import get_image_shape, get_telescope
from .fits_extensions import select_images
from .image_planes import (
    build_meta,
    build_spectra,
    read_planes,
    read_wavelengths,
    resolve_flux_units,
)
from .wcs_axes import has_wavelength_scale

_HDU_INDICES = {"flux": 0, "ivar": 1, "mask": 2}


def identify(source: SpectrumFile) -> bool:
    """Return whether `source` starts with SDSS's images of flux, IVAR and ANDMASK."""
    if len(source.hdus) < len(_HDU_INDICES) or not has_wavelength_scale(source.header):
        return False
    flux, ivar, mask = (source.hdus[index] for index in _HDU_INDICES.values())
    if ivar.name not in ("", "IVAR") or mask.name not in ("", "ANDMASK"):
        return False
    shape = get_image_shape(flux)
    has_equal_shapes = len(shape) == 2 and get_image_shape(ivar) == get_image_shape(mask) == shape
    is_sdss = get_telescope(source).startswith("SDSS") or "PLUGMAP" in source.hdus
    return is_sdss and has_equal_shapes


def load(source: SpectrumFile) -> list[Spectra]:
    """Return one spectrum per fibre of `source`."""
    image = select_images(source, _HDU_INDICES)
    planes = read_planes(source, image)
    planes["mask"] = has_any_bit(planes["mask"], SDSS_BAD_BITS)
    wavelengths = read_wavelengths(source, image, planes, default_unit="Angstrom")
    unit, stated_error_unit = resolve_flux_units(source, image, SDSS_FLUX_UNIT)
    meta = build_meta(source, image, len(planes["flux"]))
    return build_spectra(planes, wavelengths, unit, meta, stated_error_unit)


FORMAT = Format(
    "sdss-plate",
    "TELESCOP = SDSS, and images of flux, IVAR and ANDMASK",
    identify,
    load,
    has_star_rows=True,
)
