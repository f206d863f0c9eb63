"""The line-spread function: a sinc² diffraction pattern, convolved with a Gaussian.

Pure diffraction has a closed-form integral. With a Gaussian, the core of the integral is
interpolated in a table, and the wings are those of diffraction alone.
"""

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.special import sici

from ..._utils.validation import Array

# The extent and the step of the table, in units of the combined width of the two profiles.
_CORE_RADIUS = 12
_CORE_STEP = 0.02
# The number of table rows. Each has another ratio of the Gaussian's width to that of diffraction.
_SHAPE_COUNT = 9
_FREQUENCY_COUNT = 600


def integrate_line_spread(x: Array, first_zero: Array, sigma: Array) -> Array:
    """Return the fraction of the light between the centre and `x`, from -0.5 to 0.5.

    Parameters
    ----------
    x : ndarray, shape (n_wavelengths, n_positions) or (n_positions,)
        Signed distances from the centre.
    first_zero : ndarray, shape (n_wavelengths, 1)
        The distance of the first zero of the sinc² pattern, in the unit of `x`.
    sigma : ndarray, shape (n_wavelengths, 1)
        The standard deviation of the Gaussian, in the unit of `x`.

    Returns
    -------
    ndarray, shape (n_wavelengths, n_positions)
    """
    if not sigma.any():
        return _integrate_sinc_squared(x / first_zero)

    # In polar coordinates, `width` is the size of the profile and `angle` is its shape:
    # 0 for pure diffraction, and π/2 for a pure Gaussian.
    width = np.hypot(first_zero, 2 * sigma)
    angle = np.arctan2(2 * sigma, first_zero)
    distance = np.abs(x) / width

    # Start with the formula for the wings everywhere, then overwrite the core.
    fraction = 0.5 - np.cos(angle) / (2 * np.pi**2) / np.maximum(distance, _CORE_RADIUS)

    table_angles = np.linspace(angle.min(), angle.max() + 1e-9, _SHAPE_COUNT)
    table = np.array([_tabulate_core(table_angle) for table_angle in table_angles])
    core_rows, core_columns = np.nonzero(distance < _CORE_RADIUS)
    table_rows = np.interp(angle[core_rows, 0], table_angles, range(_SHAPE_COUNT))
    table_columns = distance[core_rows, core_columns] / _CORE_STEP
    fraction[core_rows, core_columns] = map_coordinates(
        table, (table_rows, table_columns), order=1, mode="nearest"
    )
    return np.copysign(fraction, x)


def _integrate_sinc_squared(x: Array) -> Array:
    """Return the integral of sinc² from 0 to `x`."""
    sine_integral, _ = sici(2 * np.pi * x)
    return sine_integral / np.pi - x * np.sinc(x) ** 2


def _tabulate_core(angle: float) -> Array:
    """Return the integral, from 0 to `_CORE_RADIUS`, of the unit-width profile of shape `angle`.

    It is the Fourier sine transform of the transfer function, a triangle times a Gaussian.
    """
    first_zero = np.cos(angle)
    sigma = np.sin(angle) / 2
    frequency_step = 1 / max(first_zero, sigma) / _FREQUENCY_COUNT
    frequency = (np.arange(_FREQUENCY_COUNT) + 0.5) * frequency_step
    transfer = (1 - frequency * first_zero) * np.exp(-2 * (np.pi * sigma * frequency) ** 2)
    amplitude = transfer * frequency_step / (np.pi * frequency)

    x = np.linspace(0, _CORE_RADIUS, round(_CORE_RADIUS / _CORE_STEP) + 1)
    integral = (np.sin(2 * np.pi * np.outer(x, frequency)) * amplitude).sum(axis=1)

    # Rescale, so that the core joins the wings without a discontinuity.
    wing_value = 0.5 - first_zero / (2 * np.pi**2 * _CORE_RADIUS)
    return integral * wing_value / integral[-1]
