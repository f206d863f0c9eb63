"""The role, such as flux or error, that the name of a column or a FITS extension indicates."""

import re
from functools import lru_cache

from ..tables.column_names import normalize_name

# For each role, its column names in order of preference, separated by spaces. They are compared
# in the form that `compact_name` gives, so case, spaces, dots, hyphens and underscores are ignored.
ROLES = {
    "wavelength": "wavelength wavelengths wave lambda lam wl wavel wav spectralaxis wavevac "
    "waveair frequency freq wavenumber swaawave wavelen lbda",
    "loglam": "loglam",
    "flux": "flux fluxdensity flam flambda fnu swaaflux fluxreduced normflux fluxnorm "
    "signal counts adu",
    "error": "fluxerror error err fluxerr errflux errorflux eflux ferr sigma fluxsigma sigmaflux "
    "staterror staterr uncertainty unc fluxunc fluxuncertainty errors errs uncert fluxerrors "
    "dflux noise fluxstd std stdev stddev sig fluxsig fluxnoise fluxstddev fluxstdev fluxe sigmaf "
    "sigflux uncflux",
    "ivar": "ivar fluxivar ivarflux invvar inversevariance",
    "variance": "variance var fluxvariance fluxvar varflux",
    "mask": "mask dq qual",
}
ROLE_NAMES = frozenset(name for names in ROLES.values() for name in names.split())

# The roles that hold an uncertainty, and the power of σ that each holds.
UNCERTAINTIES = {"error": 1, "variance": 2, "ivar": -2}

# The start of the IVOA Unified Content Descriptor for a role, as in ESO's tables and in VOTables.
UCDS = {
    "wavelength": "em.wl",
    "flux": "phot.flux",
    "error": "stat.error;phot.flux",
    "mask": "meta.code.qual",
}

# Extensions have more names than columns. Those with the role "other" are never read as flux.
_EXTENSION_ROLES = ROLES | {
    "flux": f"{ROLES['flux']} sci data spec spectrum primary",
    "variance": f"{ROLES['variance']} stat",
    "mask": f"{ROLES['mask']} bpm badpix bitmask pixmask",
    "other": "sky background bkg back quality flag flags andmask ormask continuum cont model "
    "fit response resp resolution sensitivity telluric trans blaze weight wht exptime lsf fwhm "
    "noss nosky raw sensfunc wdisp snr syserr syserror chi chisq chisqr wavedisp disp dispersion "
    "skyflux skymodel skyspec arc thar flat fiberflat throughput transmission profile npix covar "
    "covariance cov residual residuals resid",
}
_ROLE_BY_EXTENSION_WORD = {
    word: role for role, words in _EXTENSION_ROLES.items() for word in words.split()
}

_ARM_COLUMN = re.compile(
    r"order|grating|module|detector|camera|segment|channel|(^|_)(arm|band|chip|line|nod)(_|$)"
)
_ARM_NAME = re.compile(
    r"blue|red|green|uvb?|vis|n?ir|[brz]|short|long|[sl][lh]|ch|ord|fuv[ab]|nuv[abc]?"
)


def is_arm_column(column_name: str) -> bool:
    """Return whether the column distinguishes the parts of one spectrum, such as echelle orders."""
    return _ARM_COLUMN.search(normalize_name(column_name)) is not None


@lru_cache(maxsize=1024)
def parse_extension_name(name: str) -> tuple[str, str]:
    """Return the role of the extension `name`, and the rest of the name: ("ivar", "b") for B_IVAR.

    A name without a known word has the role "flux".
    """
    words = re.findall(r"[a-z]+|\d+", name.lower())
    # The words may spell one known name together, as in FLUX_ERR_2.
    letters = "".join(word for word in words if word.isalpha())
    if letters in _ROLE_BY_EXTENSION_WORD:
        return _ROLE_BY_EXTENSION_WORD[letters], "_".join(filter(str.isdigit, words))

    roles = [_ROLE_BY_EXTENSION_WORD[word] for word in words if word in _ROLE_BY_EXTENSION_WORD]
    remainder = "_".join(word for word in words if word not in _ROLE_BY_EXTENSION_WORD)
    if "other" in roles:
        return "other", remainder
    # In a name such as B_FLUX_IVAR, the other role takes precedence over "flux".
    non_flux_roles = (role for role in roles if role != "flux")
    return next(non_flux_roles, "flux"), remainder


def is_flux_extension(name: str) -> bool:
    """Return whether the extension `name` has no other role than flux, such as error or sky."""
    role, _ = parse_extension_name(name)
    return role == "flux"


def is_identifier_candidate(extension_name: str) -> bool:
    """Return whether `extension_name` could name an object, unlike SCI, BLUE or ORDER12."""
    _, remainder = parse_extension_name(extension_name)
    words = [word for word in remainder.split("_") if word.isalpha()]
    return not all(is_arm_column(word) or _ARM_NAME.fullmatch(word) for word in words)
