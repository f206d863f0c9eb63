"""APOGEE's apVisit and apStar files, each of which holds one star.

HDUs 1 to 3 are the flux, the error and the mask bits. They often have no names, but their BUNIT
names the quantity, as in "Flux (10^-17 erg/s/cm^2/Ang)". Later HDUs hold the sky and calibrations.

apVisit
    Each row is one of the three chips, and HDU 4 has the wavelengths. The chips are spliced.
apStar
    The scale is logarithmic. Row 1 is the combined spectrum. The other rows, which are another
    weighting and the single visits, are ignored.
"""

from ...spectra.container import Spectra
from ...spectra.metadata import HeaderMeta
from ..merge_arms import splice_spectra
from ..spectrum_file import SpectrumFile
from .archives import SDSS_FLUX_UNIT, has_any_bit
from .base import Format
from .fits_access import get_card_text, get_image_shape
from .fits_extensions import select_images
from .image_planes import build_spectra, read_planes, read_wavelengths, resolve_flux_units

_HDU_INDICES = {"flux": 1, "error": 2, "mask": 3}
_WAVELENGTH_HDU_INDEX = 4
_CHIP_COUNT = 3
# BADPIX to NOSKY, and NOT_ENOUGH_PSF. The other bits warn of persistence, sky lines and the like.
_BAD_BITS = 0xFF | (1 << 14)
_BAD_ERROR = 1e10  # the pipeline's error for a sample without data


def identify(source: SpectrumFile) -> bool:
    """Return whether `source` has APOGEE's images of the flux, error and mask of one star."""
    if len(source.hdus) <= max(_HDU_INDICES.values()):
        return False
    flux, error, mask = (source.hdus[index] for index in _HDU_INDICES.values())
    has_flux_label = get_card_text(flux.header, "BUNIT").startswith("FLUX (")
    if not has_flux_label or "ERR" not in get_card_text(error.header, "BUNIT"):
        return False
    shape = get_image_shape(flux)
    if len(shape) not in (1, 2) or not get_image_shape(error) == get_image_shape(mask) == shape:
        return False
    if _has_wavelength_image(source):  # the rows of an apPlate file are fibres, not chips
        return len(shape) == 1 or shape[0] <= _CHIP_COUNT
    return "CRVAL1" in flux.header or "CRVAL1" in source.header


def load(source: SpectrumFile) -> list[Spectra]:
    """Return the one spectrum in `source`."""
    is_visit = _has_wavelength_image(source)
    wavelength_index = {"wavelength": _WAVELENGTH_HDU_INDEX} if is_visit else {}
    image = select_images(source, _HDU_INDICES | wavelength_index)
    planes = read_planes(source, image)
    if not is_visit:
        planes = {role: plane[:1] for role, plane in planes.items()}
    planes["mask"] = has_any_bit(planes["mask"], _BAD_BITS)
    if "error" in planes:
        planes["mask"] |= planes["error"] >= _BAD_ERROR

    wavelengths = read_wavelengths(source, image, planes, default_unit="Angstrom")
    unit, stated_error_unit = resolve_flux_units(source, image, SDSS_FLUX_UNIT)
    identifiers = source.get_identifiers(image.flux.header)
    if object_id := source.get_keyword("OBJID", header=image.flux.header):
        identifiers["name"] = str(object_id).strip()
    chips = build_spectra(planes, wavelengths, unit, HeaderMeta(identifiers), stated_error_unit)
    return [splice_spectra(chips)]


def _has_wavelength_image(source: SpectrumFile) -> bool:
    if len(source.hdus) <= _WAVELENGTH_HDU_INDEX:
        return False
    return get_card_text(source.hdus[_WAVELENGTH_HDU_INDEX].header, "BUNIT").startswith("WAVE")


FORMAT = Format("apogee", "extensions whose BUNIT names the flux and the error", identify, load)
