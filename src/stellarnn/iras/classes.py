"""The 17 classes of Gupta et al. 2004, and their relation to older classification schemes."""

from typing import NamedTuple

import numpy as np
from astropy.table import Table

from .._utils.validation import Array

# Maps the name of a subset of spectra to (the number that agree, the number that have a label).
type AgreementCounts = dict[str, tuple[int, int]]


class SpectralClass(NamedTuple):
    """One class of mid-infrared spectra.

    Attributes
    ----------
    description : str
        The appearance of the spectra.
    group : str
        The type of source that has such spectra.
    """

    description: str
    group: str


_STARS = "stellar"
_CARBON_STARS = "carbon stars"
_OXYGEN_RICH_STARS = "oxygen-rich AGB stars"
_NEBULAE = "planetary nebulae and post-AGB"
_INTERSTELLAR_MEDIUM = "interstellar medium"

# The index of a class is its label.
CLASSES = (
    SpectralClass("emission lines", _NEBULAE),
    SpectralClass("strong SiC emission", _CARBON_STARS),
    SpectralClass("stellar photosphere", _STARS),
    SpectralClass("cooler featureless continuum", _STARS),
    SpectralClass("UIR bands on a flat continuum", _INTERSTELLAR_MEDIUM),
    SpectralClass("silicate absorption on a warm continuum", _OXYGEN_RICH_STARS),
    SpectralClass("strong silicate emission", _OXYGEN_RICH_STARS),
    SpectralClass("cold featureless continuum", _INTERSTELLAR_MEDIUM),
    SpectralClass("silicate emission on a cold continuum", _NEBULAE),
    SpectralClass("silicate absorption on a cold continuum", _INTERSTELLAR_MEDIUM),
    SpectralClass("extreme carbon star", _CARBON_STARS),
    SpectralClass("featureless continuum of 150-200 K", _NEBULAE),
    SpectralClass("weak silicate emission", _OXYGEN_RICH_STARS),
    SpectralClass("self-absorbed silicate emission", _OXYGEN_RICH_STARS),
    SpectralClass("21 micron feature", _NEBULAE),
    SpectralClass("weak SiC emission", _CARBON_STARS),
    SpectralClass("UIR bands on a cold continuum", _INTERSTELLAR_MEDIUM),
)
CLASS_COUNT = len(CLASSES)
# The number of spectra of each class in the test sample of Gupta et al. 2004, Table 2.
PUBLISHED_CLASS_COUNTS = np.array(
    [23, 136, 89, 94, 87, 103, 735, 53, 13, 40, 44, 12, 198, 200, 3, 140, 30]
)

# The letters of Kwok, Volk and Bidelman 1997, with the classes that agree with each.
CLASSES_BY_LETTER = {
    "A": (5, 9, 13),
    "C": (1, 10, 15),
    "E": (6, 8, 12, 13),
    "F": (3,),
    "H": (7, 8, 9, 11, 16),
    "L": (0,),
    "P": (4, 16),
    "S": (2,),
}


def get_label_column(meta: Table, name: str, missing: int | str) -> Array:
    """Return the column `name` of `meta`, with the value `missing` where it is masked or NaN.

    If the column does not exist, every value is `missing`.
    """
    if name not in meta.colnames or np.ma.getmaskarray(meta[name]).all():
        return np.full(len(meta), missing)
    values = np.array(np.ma.filled(meta[name], missing))
    if values.dtype.kind == "f":
        values[np.isnan(values)] = missing
    return values


def get_letter_class_mask(letters: Array) -> Array:
    """Return an (n, 17) mask of the classes that agree with each of the n `letters`.

    No class agrees with U, I or an empty string.
    """
    letters = _normalize_letters(letters)
    mask = np.zeros((len(letters), CLASS_COUNT), bool)
    for letter, labels in CLASSES_BY_LETTER.items():
        mask[np.ix_(letters == letter, labels)] = True
    return mask


def compute_agreement(predicted: Array, letters: Array, exact_labels: Array) -> AgreementCounts:
    """Count the `predicted` labels that agree with `letters`, and with `exact_labels`.

    All three have the shape (n,), and -1 means no label. The keys of the result are "letters" for
    all letters together, each single letter, and "classes" for the exact labels. A subset without
    spectra is omitted.
    """
    letters = _normalize_letters(letters)
    is_allowed = get_letter_class_mask(letters)
    is_predicted = predicted[:, None] == np.arange(CLASS_COUNT)
    agrees_with_letter = (is_allowed & is_predicted).any(axis=1)

    results = {"letters": agrees_with_letter[is_allowed.any(axis=1)]}
    for letter in CLASSES_BY_LETTER:
        results[letter] = agrees_with_letter[letters == letter]
    results["classes"] = (predicted == exact_labels)[exact_labels >= 0]
    return {
        name: (int(agrees.sum()), len(agrees)) for name, agrees in results.items() if len(agrees)
    }


def _normalize_letters(letters: Array) -> Array:
    return np.strings.upper(letters.astype(str))
