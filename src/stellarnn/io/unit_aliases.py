"""Parsing of units in the non-standard spellings that archives and people use."""

import re
import warnings
from functools import lru_cache

import astropy.units as u

# Astropy's spelling for each word in lower case. "mjy" is omitted, as it could be mJy or MJy.
_STANDARD_SPELLINGS = {
    **dict.fromkeys(["a", "aa", "å", "ang", "angs", "angstrom", "angstroms"], "Angstrom"),
    **dict.fromkeys(["um", "µm", "μm", "micron", "microns", "micrometer", "micrometers"], "um"),
    **dict.fromkeys(["nm", "nanometer", "nanometers", "nanometre", "nanometres"], "nm"),
    **dict.fromkeys(["ph", "photon", "photons"], "ph"),
    **dict.fromkeys(["jy", "jansky", "janskys"], "Jy"),
    **dict.fromkeys(["s", "sec"], "s"),
    **dict.fromkeys(["erg", "ergs"], "erg"),
    **dict.fromkeys(["w", "watt", "watts"], "W"),
    **{word.lower(): word for word in ("m", "cm", "Hz", "GHz", "THz", "uJy", "nJy", "K")},
    **dict.fromkeys(["ct", "cts", "count", "counts"], "ct"),
    **dict.fromkeys(["adu", "adus", "dn"], "adu"),
    **dict.fromkeys(["electron", "electrons"], "electron"),
    **dict.fromkeys(["normalised", "normalized", "dimensionless"], "1"),
    # Spextool omits the spaces between units, as in "Wm-2um-1" and "ergss-1cm-2A-1".
    "wm": "W m",
    "ergss": "erg s",
    "dns": "adu s",
    **dict.fromkeys(["ergcm", "ergscm"], "erg cm"),
    "flam": "erg / (s cm2 Angstrom)",
    "fnu": "erg / (s cm2 Hz)",
    "photlam": "ph / (s cm2 Angstrom)",
}

_WORD = re.compile(r"[^\W\d_²³¹]+")
_POWER_OF_UNIT = re.compile(
    r"(?P<reciprocal>1\s*/\s*)?\((?P<base>.*)\)(?:\*\*|\^)\(?(?P<exponent>-?\d)\)?"
)
# APOGEE names the quantity before its unit, as in "Flux Error (10^-17 erg/s/cm^2/Ang)".
_LABELLED_UNIT = re.compile(
    r"(?P<label>(?:flux|err|wave|sky|telluric)[a-z ]*)\((?P<unit>.*)\)", re.IGNORECASE
)
_MISSING_SEPARATOR = re.compile(r"(?<=[A-Za-z^]-\d)(?=[A-Za-z])")  # after "m-2" in "m-2um-1"
_ELECTRON_NUMERATOR = re.compile(r"^e-?(?=$|\s*/)")  # as in "e-" and "e/s"
_MAX_UNIT_LENGTH = 200


@lru_cache(maxsize=256)
def parse_unit(text: str | u.UnitBase) -> u.UnitBase | None:
    """Return the unit that `text` spells, or None. "A" means ångström, never ampere."""
    spelling = str(text)[:_MAX_UNIT_LENGTH]
    if labelled := _LABELLED_UNIT.fullmatch(spelling):
        return parse_unit(labelled["unit"])
    # MUSE writes the unit of a variance as "(unit)**2", and SDSS that of an ivar as "1/(unit)^2".
    if power := _POWER_OF_UNIT.fullmatch(spelling):
        base = parse_unit(power["base"])
        sign = -1 if power["reciprocal"] else 1
        return None if base is None else base ** (sign * int(power["exponent"]))

    spelling = _MISSING_SEPARATOR.sub(" ", spelling)
    spelling = spelling.replace("ergs-1", "erg s-1")
    spelling = _WORD.sub(_standardize_word, spelling)
    spelling = _ELECTRON_NUMERATOR.sub("electron", spelling)
    spelling = spelling.replace("cm/s/Ang", "cm2/s/Ang")  # a mistake in SDSS files up to DR7
    # Astropy warns of a unit with several slashes, but parses it as intended.
    with warnings.catch_warnings(action="ignore", category=u.UnitsWarning):
        try:
            unit = u.Unit(spelling, parse_strict="silent")
        except ValueError, ArithmeticError:
            return None
    return None if isinstance(unit, u.UnrecognizedUnit) else unit


def get_unit_label(text: str) -> str:
    """Return the quantity that `text` names before its unit, such as "Sky" in "Sky (Jy)", or ""."""
    labelled = _LABELLED_UNIT.fullmatch(text[:_MAX_UNIT_LENGTH])
    return labelled["label"].strip() if labelled else ""


def _standardize_word(match: re.Match[str]) -> str:
    word = match[0]
    return _STANDARD_SPELLINGS.get(word.lower(), word)
