"""The .cor files of the BaSeL library of model atmospheres (Lejeune et al. 1997, 1998).

A file is Fortran-formatted text. It starts with 1,221 wavelengths in nm. Each model follows as six
parameters (a serial number, Teff, log g, [M/H] and two unused values) and 1,221 values of the
Eddington flux in erg/s/cm²/Hz. There is one file per metallicity, with a name such as lcb_m05.cor
for [M/H] = -0.5.
"""

import re

import astropy.units as u
import numpy as np

from ..._utils.validation import Array
from ...spectra.container import Spectra
from ...tables.errors import describe_damage
from ..spectrum_file import SpectrumFile
from .base import Format
from .unit_overrides import apply_unit_overrides

_SAMPLE_COUNT = 1221
_PARAMETER_COUNT = 6
_F_NU = u.Unit("erg / (s cm2 Hz)")
_FILE_NAME_METALLICITY = re.compile(r"_(?P<sign>[pm])(?P<tenths>\d\d)\.cor")
# 29 models in version 2.2's file for [M/H] = +0.1 declare +0.2.
_MAX_METALLICITY_MISMATCH = 0.101
# In Fortran output, a minus sign may replace the space between two fields ("5000-1.02"), and a
# three-digit exponent replaces its E ("0.1000-119").
_MISSING_SPACE = re.compile(r"(?<=\d)(?=-\d*\.)")
_MISSING_EXPONENT_LETTER = re.compile(r"(?<=\d)(?=-\d{3}\b)")


def identify(source: SpectrumFile) -> bool:
    """Return whether `source` has the suffix .cor, or the user named this format."""
    return source.file_type == "fortran" or source.options.format == "basel"


def load(source: SpectrumFile) -> list[Spectra]:
    """Return the models in `source` as surface F_ν, with teff, logg and mh in `meta`."""
    numbers = _parse_fortran_numbers(" ".join(text for _, text in source.lines))
    model_count, remainder = divmod(len(numbers) - _SAMPLE_COUNT, _PARAMETER_COUNT + _SAMPLE_COUNT)
    if model_count < 1 or remainder:
        cause = (
            f"expected {_SAMPLE_COUNT} wavelengths and {_PARAMETER_COUNT + _SAMPLE_COUNT} numbers "
            f"per model, but the file has {len(numbers)} numbers"
        )
        raise ValueError(describe_damage(cause))
    wavelength = numbers[:_SAMPLE_COUNT] * u.nm
    models = numbers[_SAMPLE_COUNT:].reshape(model_count, -1)
    _, teff, logg, declared_mh, _, _ = models[:, :_PARAMETER_COUNT].T
    eddington_flux = models[:, _PARAMETER_COUNT:]
    surface_flux = 4 * np.pi * eddington_flux * _F_NU
    mh = _resolve_metallicity(source.path.name, declared_mh)
    spectra = Spectra(wavelength, surface_flux, meta={"teff": teff * u.K, "logg": logg, "mh": mh})
    return [apply_unit_overrides(source, spectra)]


def _parse_fortran_numbers(text: str) -> Array:
    text = _MISSING_SPACE.sub(" ", text)
    text = _MISSING_EXPONENT_LETTER.sub("E", text)
    return np.array(text.split(), dtype=float)


def _resolve_metallicity(file_name: str, declared_mh: Array) -> Array:
    """Return each model's [M/H]: the one in `file_name` if it has one, or else `declared_mh`."""
    match = _FILE_NAME_METALLICITY.search(file_name.lower())
    if not match:
        return declared_mh
    sign = -1 if match["sign"] == "m" else 1
    file_mh = sign * int(match["tenths"]) / 10
    mismatches = declared_mh[np.abs(declared_mh - file_mh) > _MAX_METALLICITY_MISMATCH]
    if mismatches.size:
        raise ValueError(
            f"the file name gives [M/H] = {file_mh:g}, but a model declares {mismatches[0]:g}"
        )
    return np.full(len(declared_mh), file_mh)


FORMAT = Format("basel", "the suffix .cor", identify, load, file_types=("fortran", "text"))
