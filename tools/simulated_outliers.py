"""Simulate outliers for scoring, independently of those that the models were trained on."""

import astropy.units as u
import numpy as np

import stellarnn as snn

FLAM = u.Unit("erg / (s cm2 Angstrom)")
SECOND_RADIATION_CONSTANT = 1.4388e7  # hc / k, in nm K
BALMER_LINES_NM = (656.3, 486.1, 434, 410.2)
QUASAR_LINES_NM = (121.6, 154.9, 279.8, 486.1, 656.3)


def simulate_outliers(wavelength_nm: np.ndarray, count: int = 200) -> dict[str, snn.Spectra]:
    """Return `count` spectra of each class of outlier, by the name of the class."""
    rng = np.random.default_rng(0)
    shape = (count, len(wavelength_nm))

    def draw_uniform(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, (count, 1))

    def compute_line_profile(centre: float | np.ndarray, width: np.ndarray) -> np.ndarray:
        return np.exp(-0.5 * ((wavelength_nm - centre) / width) ** 2)

    teff = draw_uniform(8000, 50000)
    white_dwarfs = wavelength_nm**-5 / np.expm1(SECOND_RADIATION_CONSTANT / wavelength_nm / teff)
    for centre in BALMER_LINES_NM:
        depth = draw_uniform(0.3, 0.6)
        white_dwarfs *= 1 - depth * compute_line_profile(centre, draw_uniform(3, 6))

    redshift_factor = draw_uniform(1, 4)
    emission_lines = sum(
        compute_line_profile(centre * redshift_factor, 0.012 * centre * redshift_factor)
        for centre in QUASAR_LINES_NM
    )
    flux_by_class = {
        "White dwarfs": white_dwarfs,
        "Quasars": wavelength_nm ** draw_uniform(-2, -0.5) * (1 + emission_lines),
        "Flat spectra": np.ones(shape),
        "Noise": rng.normal(draw_uniform(0, 1), 1, shape),
    }
    return {
        name: snn.Spectra(wavelength_nm * u.nm, flux * FLAM) for name, flux in flux_by_class.items()
    }
