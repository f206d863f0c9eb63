"""Photon noise and read noise."""

import math
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.sim.noise import MAX_MEAN
from .._core.sim.noise import add_noise as add_noise_kernel
from .threads import check_threads, choose_thread_count
from .validation import (
    MAX_INT64,
    Array,
    as_contiguous,
    as_real_array,
    check_integer,
    check_number,
    check_seed,
    require_all,
    require_finite,
)

if TYPE_CHECKING:
    from astropy.units import Quantity

# The cost of drawing one pixel's noise, in multiplications, for `choose_thread_count`.
WORK_PER_PIXEL = 400

_ELECTRON_UNITS = ("", "electron", "ph", "ct")


def add_noise(
    electrons: ArrayLike,
    read_noise: float | Quantity = 2.0,
    seed: int = 0,
    start: int = 0,
    threads: int | None = None,
) -> NDArray[np.float64]:
    """Draw a Poisson count for each mean, and add Gaussian read noise.

    Parameters
    ----------
    electrons : array_like or `~astropy.units.Quantity`
        The mean counts in electrons, from 0 to 1e15, in any shape. Axis 0 indexes the stars.
    read_noise : float or `~astropy.units.Quantity`, default 2.0
        The standard deviation of the read noise, in electrons.
    seed : int, default 0
        The seed of the random generator. The same seed gives the same noise.
    start : int, default 0
        The index of the first star within a larger data set. A chunk then gets the noise that
        it would get as part of the whole.
    threads : int, optional
        The maximum number of threads. By default, all cores may be used.

    Returns
    -------
    numpy.ndarray of float64
        The noisy counts in electrons, in the shape of ``electrons``.

    Raises
    ------
    ValueError
        If a mean is negative, not finite or above 1e15, if a quantity is not in electrons, or
        if another argument is out of range.
    TypeError
        If an argument has the wrong type.
    """
    means = as_real_array("electrons", to_electrons("electrons", electrons))
    star_count = len(means) if means.ndim else 1
    pixel_count = math.prod(means.shape[1:])
    read_noise = check_number("read_noise", to_electrons("read_noise", read_noise), low=0)
    seed = check_seed(seed)
    start = check_start(start, star_count, pixel_count)
    thread_count = choose_thread_count(means.size * WORK_PER_PIXEL, check_threads(threads))

    # The kernel validates the means as it goes, which saves a pass over the array.
    mean_matrix = as_contiguous(means).reshape(star_count, pixel_count)
    counts = np.empty(means.shape)
    are_means_valid = add_noise_kernel(mean_matrix, counts, read_noise, seed, start, thread_count)
    if not are_means_valid:
        _raise_invalid_means(means)
    return counts


def _raise_invalid_means(means: Array) -> NoReturn:
    """Raise a `ValueError` that explains why the kernel rejected `means`."""
    require_finite("electrons", means)
    require_all("electrons", means, means >= 0, "non-negative, as a Poisson mean is")
    raise ValueError(f"electrons must be at most {MAX_MEAN:g}, but the maximum is {means.max():g}")


def to_electrons(name: str, values: Any) -> Any:
    """Return the plain numbers of the argument `name`, whose unit must count electrons.

    `values` without a unit are returned unchanged, whatever their type.
    """
    unit = getattr(values, "unit", None)
    if unit is None:
        return values
    if str(unit) not in _ELECTRON_UNITS:
        raise ValueError(f"{name} must be a number of electrons, not in {unit}")
    return getattr(values, "value", values)


def check_start(start: object, star_count: int, pixel_count: int) -> int:
    """Return `start` as an int, if every pixel of every star gets a random counter below 2**63."""
    max_start = MAX_INT64 // max(pixel_count, 1) - star_count
    return check_integer("start", start, 0, max_start)
