"""Conversion of a spectral image and its companions to `Spectra`, for all image formats."""

import logging
from contextlib import suppress

import astropy.units as u
import numpy as np
from astropy.table import Table

from ..._utils.formatting import sanitize_text
from ..._utils.validation import Array
from ...spectra.container import Spectra
from ...spectra.metadata import HeaderMeta
from ...tables.identifiers import find_identifiers
from ..column_roles import UNCERTAINTIES
from ..columns import Columns
from ..spectrum_file import SpectrumFile
from ..unit_aliases import parse_unit
from .fits_access import get_card_number, read_image
from .fits_extensions import Image, SpectralImage
from .multispec import compute_multispec_wavelengths, is_multispec
from .spectrum_names import make_row_names
from .uncertainties import resolve_uncertainty, to_error_quantity, to_sigma
from .wcs_axes import (
    compute_wcs_wavelengths,
    find_spectral_axis,
    get_axis_unit,
    has_wavelength_scale,
    is_reference_pixel_ambiguous,
)

# The arrays of a spectral image by role. Each is (n_rows, n_samples), or (1, n_samples) if all
# rows share it.
type Planes = dict[str, Array]

_LOGGER = logging.getLogger("stellarnn")


def read_planes(source: SpectrumFile, image: SpectralImage) -> Planes:
    """Return the flux and the companions of `image`, each with its spectral axis last."""
    fits_axis = find_spectral_axis(image.flux.header, len(image.flux.shape))
    planes = {}
    for role, role_image in (image.companions | {"flux": image.flux}).items():
        data = read_image(role_image.hdu)
        if role != "mask":
            data = _replace_blanks(data, role_image)
        if data.ndim > 1:
            data = np.moveaxis(data, -fits_axis, -1)  # FITS numbers axes from the fastest
        planes[role] = data.reshape(-1, data.shape[-1])
        source.role_sources[role] = role_image.label
    return planes


def read_wavelengths(
    source: SpectrumFile, image: SpectralImage, planes: Planes, default_unit: str | None = None
) -> list[u.Quantity]:
    """Return the wavelengths of `image`: one array for all rows of its `planes`, or one per row.

    They come from a loglam or wavelength plane, a multispec scale or a WCS, in that order.
    `default_unit` is the unit that the archive documents.
    """
    if "loglam" in planes:
        is_overridden = source.options.override_units
        unit = source.resolve_unit("wavelength", "Angstrom") if is_overridden else u.AA
        return list(10 ** planes["loglam"].astype(float) * unit)

    header = image.flux.header if has_wavelength_scale(image.flux.header) else source.header
    fits_axis = find_spectral_axis(image.flux.header, len(image.flux.shape))
    stated_unit = None
    if "wavelength" in image.companions:
        stated_unit = image.companions["wavelength"].header.get("BUNIT")
    stated_unit = stated_unit or get_axis_unit(header, fits_axis)
    if "COEFF0" in header:  # SDSS defines it in log10 Å
        default_unit = "Angstrom"
    unit = source.resolve_unit("wavelength", stated_unit, default_unit)
    if "wavelength" in planes:
        return list(planes["wavelength"] * unit)

    source.role_sources["wavelength"] = "the header"
    row_count, sample_count = planes["flux"].shape
    if is_multispec(header):
        rows = compute_multispec_wavelengths(header, row_count, sample_count)
        return [values * unit for values in rows]
    values = compute_wcs_wavelengths(header, fits_axis, sample_count, unit, source.hdus)
    if is_reference_pixel_ambiguous(header, fits_axis) and source.chunk.first_row == 0:
        _LOGGER.warning(
            "%s: the header lacks CRPIX%d, so 0 is assumed, as in the FITS standard and IRAF; "
            "if CRVAL%d is the wavelength of the first sample, add that card with the value 1",
            sanitize_text(str(source.display_path)),
            fits_axis,
            fits_axis,
        )
    return [values * unit]


def resolve_flux_units(
    source: SpectrumFile, image: SpectralImage, default_unit: str | None = None
) -> tuple[u.UnitBase, str | None]:
    """Return the flux unit of `image`, and the unit of its uncertainty if that states another.

    If the caller overrides the flux unit, the uncertainty keeps its relation to the flux.
    """
    stated_flux_unit = source.get_keyword("BUNIT", header=image.flux.header)
    flux_unit = source.resolve_unit("flux", stated_flux_unit, default_unit)
    role = next((role for role in UNCERTAINTIES if role in image.companions), None)
    stated_error_unit = image.companions[role].header.get("BUNIT") if role else None
    # The header of an uncertainty is often a copy of the flux's.
    if role is None or not stated_error_unit or stated_error_unit == stated_flux_unit:
        return flux_unit, None
    file_unit = parse_unit(str(stated_flux_unit)) if stated_flux_unit else None
    if file_unit is not None and file_unit != flux_unit:
        with suppress(ValueError):  # the uncertainty may state the correct unit
            role, sigma_unit = resolve_uncertainty(role, role, stated_error_unit, file_unit)
            sigma_unit = u.Unit(sigma_unit.to(file_unit) * flux_unit)
            return flux_unit, str(sigma_unit ** UNCERTAINTIES[role])
    return flux_unit, stated_error_unit


def build_meta(
    source: SpectrumFile, image: SpectralImage, row_count: int, extension_name: str = ""
) -> Table | HeaderMeta:
    """Return the `meta` of the `row_count` spectra in `image`.

    A 1-D image is described by the headers. The rows of a larger one are described by the first
    table with as many rows. Rows without an identifier are named by IRAF's APIDn, or numbered.
    `extension_name` names the object if the headers do not.
    """
    header = image.flux.header
    identifiers = source.get_identifiers(header, extension_name)
    first_row = source.chunk.first_row
    if row_count == 1 and first_row == 0 and len(image.flux.shape) == 1:
        return HeaderMeta(identifiers)

    row_tables = [hdu for hdu in source.table_hdus if hdu.header.get("NAXIS2") == row_count]
    meta = Table()
    if row_tables:
        meta = Columns(source.read_table_hdu(row_tables[0]), source).build_meta()
    if not find_identifiers(meta.colnames):
        object_name = str(identifiers.get("name", source.stem))
        default_names = make_row_names(object_name, row_count, first_row)
        meta["name"] = [
            str(header.get(f"APID{number}", default_name)).strip()
            for number, default_name in enumerate(default_names, start=1)
        ]
    return meta


def build_spectra(
    planes: Planes,
    wavelengths: list[u.Quantity],
    flux_unit: u.UnitBase,
    meta: Table | HeaderMeta,
    stated_error_unit: str | None = None,
) -> list[Spectra]:
    """Return `planes` as one Spectra if the rows share their `wavelengths`, or else one per row.

    `stated_error_unit` is the unit of the uncertainty plane, if it differs from that of the flux.
    """
    flux = planes["flux"] << flux_unit
    error = _build_error(planes, flux_unit, stated_error_unit)
    mask = planes.get("mask")
    if len(wavelengths) == 1 and len(wavelengths[0]) == flux.shape[1]:
        return [Spectra(wavelengths[0], flux, error, mask, meta)]
    if len(wavelengths) > len(flux):
        raise ValueError(
            f"the image has {len(wavelengths)} rows of wavelengths, but {len(flux)} of flux"
        )

    def get_row(plane: Array | None, row: int) -> Array | None:
        """Return the valid samples in `row`; a multispec row may be shorter than the image."""
        if plane is None:
            return None
        return np.broadcast_to(plane, flux.shape, subok=True)[row, : len(wavelengths[row])]

    return [
        Spectra(
            wavelength,
            get_row(flux, row),
            error=get_row(error, row),
            mask=get_row(mask, row),
            meta=meta[row : row + 1] if isinstance(meta, Table) else meta,
        )
        for row, wavelength in enumerate(wavelengths)
    ]


def _replace_blanks(data: Array, image: Image) -> Array:
    """Return `data` of `image`, with NaN for integers that its card BLANK marks as undefined."""
    blank = image.header.get("BLANK")
    if data.dtype.kind not in "iu" or not isinstance(blank, int):
        return data
    offset = int(get_card_number(image.header, "BZERO", default=0))  # shifts unsigned integers
    return np.where(data == blank + offset, np.nan, data)


def _build_error(
    planes: Planes, flux_unit: u.UnitBase, stated_unit: str | None
) -> u.Quantity | None:
    """Return σ from the error, variance or ivar in `planes`, or None if there is none."""
    plane_role = next((role for role in UNCERTAINTIES if role in planes), None)
    if plane_role is None:
        return None
    role, unit = resolve_uncertainty(plane_role, plane_role, stated_unit, flux_unit)
    return to_error_quantity(to_sigma(planes[plane_role], role), unit)
