"""DESI's coadd and spectra files.

The table FIBERMAP has one row per target, and becomes `meta`. Each arm (B, R and Z) has a 1-D image
<ARM>_WAVELENGTH, and the images <ARM>_FLUX, <ARM>_IVAR and optionally <ARM>_MASK with one row per
target. The arms overlap, and are merged into one spectrum. The RESOLUTION cubes are ignored.
"""

import numpy as np
from astropy.table import Table

from ..._utils.validation import Array
from ...spectra.container import Spectra
from ..columns import Columns
from ..merge_arms import Arm, merge_arm_arrays
from ..spectrum_file import SpectrumFile
from .archives import SDSS_FLUX_UNIT
from .base import Format
from .fits_access import read_image
from .uncertainties import to_sigma


def identify(source: SpectrumFile) -> bool:
    """Return whether `source` has a FIBERMAP and at least one arm."""
    return "FIBERMAP" in source.hdus and bool(_list_arm_names(source))


def load(source: SpectrumFile) -> list[Spectra]:
    """Return one spectrum per target in `source`, with the arms merged."""
    arm_names = _list_arm_names(source)
    arms = [_read_arm(source, name) for name in arm_names]
    row_counts = [len(arm.flux) for arm in arms]
    if len(set(row_counts)) > 1:
        raise ValueError(f"the arms {arm_names} must have equal row counts, not {row_counts}")
    stated_unit = source.hdus[f"{arm_names[-1]}_FLUX"].header.get("BUNIT")
    unit = source.resolve_unit("flux", stated_unit, SDSS_FLUX_UNIT)
    for role in ("wavelength", "flux", "ivar", "mask"):
        source.role_sources[role] = ", ".join(f"{name}_{role.upper()}" for name in arm_names)
    return [merge_arm_arrays(arms, unit, _read_fibermap(source), _convert_ivar_in_place)]


def _list_arm_names(source: SpectrumFile) -> list[str]:
    """Return the prefixes, such as "B", that have flux, wavelength and ivar extensions."""
    hdu_names = [hdu.name for hdu in source.hdus]
    prefixes = [name.removesuffix("_FLUX") for name in hdu_names if name.endswith("_FLUX")]
    return [
        prefix
        for prefix in prefixes
        if f"{prefix}_WAVELENGTH" in hdu_names and f"{prefix}_IVAR" in hdu_names
    ]


def _read_arm(source: SpectrumFile, arm_name: str) -> Arm:
    """Return the arrays of the arm `arm_name`. Its uncertainty is the inverse variance."""
    hdus = source.hdus
    wavelength_hdu = hdus[f"{arm_name}_WAVELENGTH"]
    unit = source.resolve_unit("wavelength", wavelength_hdu.header.get("BUNIT"), "Angstrom")
    wavelength = read_image(wavelength_hdu, ndim=1) * unit
    flux = read_image(hdus[f"{arm_name}_FLUX"], ndim=2)
    ivar = read_image(hdus[f"{arm_name}_IVAR"], ndim=2)
    if flux.shape[1] != len(wavelength) or ivar.shape != flux.shape:
        raise ValueError(
            f"{arm_name}_FLUX and {arm_name}_IVAR must both have the shape (n, {len(wavelength)}), "
            f"not {flux.shape} and {ivar.shape}"
        )
    mask = read_image(hdus[f"{arm_name}_MASK"]) if f"{arm_name}_MASK" in hdus else False
    return Arm(wavelength, flux, ivar, np.broadcast_to(mask, flux.shape))


def _read_fibermap(source: SpectrumFile) -> Table:
    """Return the scalar columns of the table FIBERMAP."""
    hdu = source.hdus["FIBERMAP"]
    if hdu not in source.table_hdus:
        raise ValueError("the extension FIBERMAP must be a table")
    if hdu is source.table_hdus[0]:  # already parsed during format detection
        return source.columns.build_meta()
    return Columns(source.read_table_hdu(hdu), source).build_meta()


def _convert_ivar_in_place(ivar: Array) -> Array:
    """Overwrite `ivar`, a copy made by `merge_arm_arrays`, with σ. This saves a large array."""
    return to_sigma(ivar, "ivar", out=ivar)


FORMAT = Format(
    "desi", "FIBERMAP, and extensions such as B_FLUX", identify, load, has_star_rows=True
)
