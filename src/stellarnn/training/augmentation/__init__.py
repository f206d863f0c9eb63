"""Augmentations: random changes to rows of spectra, as instruments and pipelines cause them.

Each is written once here, and the recipes combine them. The order of the random draws within a
function determines the weights that a seed gives, so reordering them changes every trained model.
"""

from collections.abc import Callable

from numpy.random import Generator

from ...model.inputs import InputArrays
from .continuum import add_ripples, flatten_continuum, randomize_continuum
from .defects import (
    add_broad_features,
    add_spikes,
    corrupt_samples,
    select_noticeable_rows,
    select_visibly_changed,
    shift_samples,
)
from .distributions import draw_log_uniform
from .level import multiply_by_exp, normalize_flux, normalize_level
from .noise import add_detector_noise, add_noise, add_noise_to_half, drop_errors_randomly

type Augmentation = Callable[[InputArrays, Generator], InputArrays]

__all__ = [
    "Augmentation",
    "add_broad_features",
    "add_detector_noise",
    "add_noise",
    "add_noise_to_half",
    "add_ripples",
    "add_spikes",
    "corrupt_samples",
    "draw_log_uniform",
    "drop_errors_randomly",
    "flatten_continuum",
    "multiply_by_exp",
    "normalize_flux",
    "normalize_level",
    "randomize_continuum",
    "select_noticeable_rows",
    "select_visibly_changed",
    "shift_samples",
]
