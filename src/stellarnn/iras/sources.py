"""Draw the physical parameters of simulated mid-infrared sources.

A source has a continuum from a photosphere and from dust at two temperatures. The continuum carries
emission features, and lies behind cold dust. The parameters run across the class boundaries;
`source_spectra` computes the spectrum and the class from them.

The strength of a feature is its peak relative to the continuum.

=================  ===============================================================================
Parameter          Meaning
=================  ===============================================================================
teff               Temperature of the photosphere, in K
photosphere_ratio  Flux of the photosphere relative to the warm dust, at 10 µm
sio                Depth of the photosphere's SiO band
warm_temperature   Temperature of the warm dust, in K
cool_temperature   Temperature of the cool dust, in K
cool_dust_ratio    Flux of the cool dust at 20 µm, relative to the warm dust's at 10 or 20 µm,
                   whichever is higher
silicate           Strength of the 10 µm silicate emission
silicate_peak      Wavelength of that emission, in µm
blue_width         Its Gaussian sigma on the short-wavelength side, in µm
red_width          Its Gaussian sigma on the long-wavelength side, in µm
ratio_18           Strength of the 18 µm silicate emission, relative to that at 10 µm
alumina            Fraction of alumina in the emitting dust, in the limit of a weak feature
sic                Strength of the SiC emission
sic_peak           Wavelength of that emission, in µm
acetylene          Depth of the acetylene bands, in sources with SiC
feature_21         Strength of the 21 µm feature
plateau            Strength of the broad 12 µm emission that accompanies the 21 µm feature
uir                Strength of the unidentified infrared (UIR) bands, over the 10 µm continuum
uir_ratio          Factor on the UIR bands above 10 µm
line_strength      Strength of the strongest nebular line
line_ratios        Factor on each of the `NEBULAR_LINES`
optical_depth      Optical depth of the cold silicate, at 9.7 µm
depth_18           Optical depth at 18 µm, relative to `optical_depth`
ice                Optical depth of CO₂ ice, relative to `optical_depth`
=================  ===============================================================================
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from .._utils.validation import Array

# Maps each parameter to a column of shape (n, 1), or (n, 6) for "line_ratios".
type Sources = dict[str, Array]

# (wavelength in µm, typical relative strength)
NEBULAR_LINES = (
    (8.99, 0.25),  # [Ar III]
    (10.51, 0.7),  # [S IV]
    (12.81, 1),  # [Ne II]
    (14.32, 0.1),  # [Ne V]
    (15.56, 0.9),  # [Ne III]
    (18.71, 0.35),  # [S III]
)
# These are 0, unless a source's family sets them.
_OPTIONAL_FEATURES = (
    "silicate",
    "optical_depth",
    "sic",
    "uir",
    "feature_21",
    "line_strength",
    "plateau",
    "ice",
)


@dataclass(frozen=True)
class _ColumnSampler:
    """Draws random columns of shape (count, 1)."""

    count: int
    rng: Generator

    def draw_uniform(self, low: float, high: float, probability: float | None = None) -> Array:
        """Return uniform values. With a `probability`, each is kept that often, and otherwise 0."""
        return self._zero_at_random(self.rng.uniform(low, high, (self.count, 1)), probability)

    def draw_log_uniform(self, low: float, high: float, probability: float | None = None) -> Array:
        """Return values whose logarithm is uniform. `probability` is as in `draw_uniform`."""
        values = np.exp(self.draw_uniform(np.log(low), np.log(high)))
        return self._zero_at_random(values, probability)

    def _zero_at_random(self, values: Array, keep_probability: float | None) -> Array:
        if keep_probability is None:
            return values
        return np.where(self.rng.random(values.shape) < keep_probability, values, 0)


def draw_sources(count: int, rng: Generator) -> Sources:
    """Return `count` sources, each from one of 18 equally probable families.

    A family, such as protostars, overrides some of the default parameters.
    """
    sampler = _ColumnSampler(count, rng)
    thin_shell = _draw_thin_shell(sampler)
    thick_shell = _draw_thick_shell(sampler)
    families = [
        *_draw_photosphere_families(sampler),
        *_draw_dust_shell_families(sampler, thin_shell, thick_shell),
        *_draw_cold_dust_families(sampler),
        *_draw_nebula_families(sampler, thick_shell),
    ]
    sources = _draw_default_parameters(sampler)
    family_indices = rng.integers(len(families), size=(count, 1))
    for index, overrides in enumerate(families):
        for name, values in overrides.items():
            sources[name] = np.where(family_indices == index, values, sources[name])
    return sources


def _draw_default_parameters(sampler: _ColumnSampler) -> Sources:
    """Return every parameter, for sources without features."""
    features = {name: np.zeros((sampler.count, 1)) for name in _OPTIONAL_FEATURES}
    return features | {
        "teff": sampler.draw_log_uniform(2500, 9000),
        "sio": sampler.draw_uniform(0, 0.16),
        "photosphere_ratio": sampler.draw_log_uniform(0.1, 3),
        "warm_temperature": sampler.draw_log_uniform(400, 1500),
        "cool_temperature": sampler.draw_log_uniform(120, 260),
        "cool_dust_ratio": sampler.draw_log_uniform(0.001, 0.04),
        "silicate_peak": sampler.draw_uniform(9.5, 10.3),
        "blue_width": sampler.draw_uniform(0.5, 0.9),
        "red_width": sampler.draw_uniform(1.0, 2.1),
        "ratio_18": sampler.draw_uniform(0.35, 0.95),
        "depth_18": sampler.draw_uniform(0.15, 0.42),
        "alumina": sampler.draw_uniform(0, 1),
        "sic_peak": sampler.draw_uniform(11.1, 11.45),
        "acetylene": sampler.draw_uniform(0, 0.2),
        "uir_ratio": sampler.rng.lognormal(0, 0.4, (sampler.count, 1)),
        "line_ratios": sampler.rng.lognormal(0, 1, (sampler.count, len(NEBULAR_LINES))),
    }


def _draw_thin_shell(sampler: _ColumnSampler) -> Sources:
    """Return the continuum of a star that is visible through hot dust."""
    return {
        "photosphere_ratio": sampler.draw_log_uniform(0.1, 3),
        "warm_temperature": sampler.draw_log_uniform(500, 1500),
        "cool_dust_ratio": sampler.draw_log_uniform(0.005, 0.15),
    }


def _draw_thick_shell(sampler: _ColumnSampler) -> Sources:
    """Return the continuum of a star that warm dust outshines."""
    return {
        "photosphere_ratio": sampler.draw_log_uniform(0.01, 0.3),
        "warm_temperature": sampler.draw_log_uniform(300, 750),
        "cool_dust_ratio": sampler.draw_log_uniform(0.01, 0.4),
    }


def _draw_cold_dust(sampler: _ColumnSampler) -> Sources:
    """Return the continuum of cold dust, with almost no photosphere."""
    return {
        "photosphere_ratio": sampler.draw_log_uniform(1e-3, 0.05),
        "warm_temperature": sampler.draw_log_uniform(110, 420),
        "cool_temperature": sampler.draw_log_uniform(55, 150),
        "cool_dust_ratio": sampler.draw_log_uniform(0.01, 3),
    }


def _draw_photosphere_families(sampler: _ColumnSampler) -> list[Sources]:
    """Return the families of stars with little or no circumstellar dust."""
    bare_star = {
        "photosphere_ratio": sampler.draw_log_uniform(1, 100),
        "cool_dust_ratio": sampler.draw_log_uniform(1e-4, 0.03),
        "silicate": sampler.draw_log_uniform(0.01, 0.15, probability=0.5),
    }
    star_behind_interstellar_dust = {
        "photosphere_ratio": sampler.draw_log_uniform(0.5, 30),
        "optical_depth": sampler.draw_log_uniform(0.03, 1.5),
    }
    return [bare_star, star_behind_interstellar_dust]


def _draw_dust_shell_families(
    sampler: _ColumnSampler, thin_shell: Sources, thick_shell: Sources
) -> list[Sources]:
    """Return the families of oxygen-rich stars and carbon stars with dust shells."""
    silicate_emission = thin_shell | {
        "silicate": sampler.draw_log_uniform(0.04, 3),
        "optical_depth": sampler.draw_log_uniform(0.01, 0.2, probability=0.3),
    }
    # This is the most common type of source.
    weak_silicate_emission = thin_shell | {"silicate": sampler.draw_uniform(0.15, 0.6)}
    strong_silicate_emission = thick_shell | {
        "silicate": sampler.draw_uniform(0.4, 3),
        "optical_depth": sampler.draw_uniform(0, 0.3),
    }
    self_absorbed_silicate = thick_shell | {
        "silicate": sampler.draw_uniform(0.5, 2.6),
        "optical_depth": sampler.draw_log_uniform(0.15, 1.5),
    }
    silicate_absorption = thick_shell | {
        "silicate": sampler.draw_uniform(0, 1),
        "optical_depth": sampler.draw_log_uniform(0.5, 5),
        "warm_temperature": sampler.draw_log_uniform(250, 600),
    }
    carbon_star = thin_shell | {
        "warm_temperature": sampler.draw_log_uniform(380, 1500),
        "photosphere_ratio": sampler.draw_log_uniform(0.03, 2),
        "sic": sampler.draw_uniform(0.03, 1.1),
    }
    extreme_carbon_star = thick_shell | {
        "warm_temperature": sampler.draw_log_uniform(240, 520),
        "sic": sampler.draw_uniform(-0.12, 0.3),
        "cool_dust_ratio": sampler.draw_log_uniform(0.003, 0.1),
    }
    return [
        silicate_emission,
        weak_silicate_emission,
        strong_silicate_emission,
        self_absorbed_silicate,
        silicate_absorption,
        carbon_star,
        extreme_carbon_star,
    ]


def _draw_cold_dust_families(sampler: _ColumnSampler) -> list[Sources]:
    """Return the families of cold sources that are featureless or show silicate."""
    featureless = _draw_cold_dust(sampler) | {
        "uir": sampler.draw_log_uniform(0.02, 0.4, probability=0.4),
        "optical_depth": sampler.draw_log_uniform(0.03, 0.5, probability=0.4),
    }
    warmer_featureless = _draw_cold_dust(sampler) | {
        "warm_temperature": sampler.draw_log_uniform(170, 250),
        "cool_dust_ratio": sampler.draw_log_uniform(0.003, 0.1),
    }
    silicate_emission = _draw_cold_dust(sampler) | {
        "silicate": sampler.draw_log_uniform(0.08, 2.5),
        "line_strength": sampler.draw_log_uniform(0.1, 1.2, probability=0.3),
    }
    silicate_absorption = _draw_cold_dust(sampler) | {
        "optical_depth": sampler.draw_log_uniform(0.3, 6),
        "ice": sampler.draw_uniform(0, 0.25, probability=0.5),
        "uir": sampler.draw_log_uniform(0.05, 1, probability=0.3),
        "line_strength": sampler.draw_log_uniform(0.1, 1.2, probability=0.4),
    }
    protostar = {  # warm dust behind an icy envelope
        "photosphere_ratio": sampler.draw_log_uniform(0.01, 0.5),
        "warm_temperature": sampler.draw_log_uniform(280, 750),
        "cool_temperature": sampler.draw_log_uniform(70, 170),
        "cool_dust_ratio": sampler.draw_log_uniform(0.2, 5),
        "optical_depth": sampler.draw_log_uniform(0.4, 2.5),
        "silicate": sampler.draw_uniform(0, 0.5),
        "ice": sampler.draw_uniform(0.15, 0.7),
    }
    return [featureless, warmer_featureless, silicate_emission, silicate_absorption, protostar]


def _draw_nebula_families(sampler: _ColumnSampler, thick_shell: Sources) -> list[Sources]:
    """Return the families with UIR bands, nebular lines or the 21 µm feature."""
    cold_uir_bands = _draw_cold_dust(sampler) | {
        "uir": sampler.draw_log_uniform(0.3, 12),
        "optical_depth": sampler.draw_log_uniform(0.05, 1.2, probability=0.5),
        "line_strength": sampler.draw_log_uniform(0.1, 1.2, probability=0.5),
    }
    warm_uir_bands = thick_shell | {
        "uir": sampler.draw_log_uniform(0.15, 4),
        "cool_dust_ratio": sampler.draw_log_uniform(0.02, 0.5),
        "warm_temperature": sampler.draw_log_uniform(250, 900),
    }
    emission_lines = _draw_cold_dust(sampler) | {
        "line_strength": sampler.draw_log_uniform(0.6, 15),
        "uir": sampler.draw_log_uniform(0.05, 1, probability=0.3),
    }
    feature_21 = _draw_cold_dust(sampler) | {
        "warm_temperature": sampler.draw_log_uniform(140, 240),
        "cool_dust_ratio": sampler.draw_log_uniform(0.01, 0.3),
        "feature_21": sampler.draw_log_uniform(0.05, 0.8),
        "plateau": sampler.draw_uniform(0.1, 0.9),
    }
    return [cold_uir_bands, warm_uir_bands, emission_lines, feature_21]
