"""Measure the manual's tables on DIVA and the other slitless spectrographs.

Each function takes the directory of the test data, and returns the rows of one table.
"""

from pathlib import Path

import numpy as np
from doc_tables import TableRows, format_fraction
from rejection_flags import is_rejected
from sensitivities import compute_sensitivities
from simulated_outliers import simulate_outliers

import stellarnn as snn
from stellarnn import diva

TARGETS = ("teff", "logg", "mh", "ebv")
BRIGHT_V_MAG_BY_PRESET = {"euclid": 16, "roman": 17, "csst": 16, "star-analyser": 8}
OUTLIER_COUNT = 200


def measure_flags(data_directory: Path) -> TableRows:
    """Return the fraction of stars and outliers that `diva-field` rejects, by magnitude."""
    v_mags = (8, 12, 13, 15)
    white_dwarf = snn.read(next(data_directory.glob("calspec/grw*")))
    spectra_by_class = {
        "The library's stars": snn.library(),
        **simulate_outliers(np.arange(190.0, 1110), OUTLIER_COUNT),
        "A real white dwarf": white_dwarf[[0] * OUTLIER_COUNT],
    }
    rows: TableRows = [("", *(f"V = {v_mag}" for v_mag in v_mags))]
    for name, spectra in spectra_by_class.items():
        results = [diva.estimate(diva.observe(spectra, v_mag)) for v_mag in v_mags]
        rows.append((name, *(format_fraction(is_rejected(table["flags"])) for table in results)))
    return rows


def measure_reddened_stars(data_directory: Path) -> TableRows:
    """Return the fraction of B stars that are estimated as cool, at the worst reddening."""
    library = snn.library()
    teff = library.meta["teff"].value
    is_solar = np.abs(library.meta["mh"].value) < 0.35
    b_stars = library[(teff >= 10_000) & (teff <= 30_000) & is_solar]

    def compute_failure_rate(v_mag: float, ebv: float) -> float:
        results = diva.estimate(diva.observe(b_stars, v_mag, ebv), interval=0.99)
        return np.mean((results["flags"] == 0) & (results["teff_high"].value < 9000))

    v_mags = (12, 13, 14, 15)
    rates = [max(compute_failure_rate(v_mag, ebv) for ebv in (0.9, 1.5, 2)) for v_mag in v_mags]
    return [[f"V = {v_mag}" for v_mag in v_mags], [f"{rate:.1%}" for rate in rates]]


def measure_grid_coverage(data_directory: Path) -> TableRows:
    """Return the range of the coverage of the errors of `diva-grid`, over the magnitudes."""
    star_count = 4000
    atmospheres = snn.Atmospheres(snn.library())
    rng = np.random.default_rng(5)
    log_teff, logg, mh = atmospheres.draw_stars(star_count, rng).T
    labels = {"teff": 10**log_teff, "logg": logg, "mh": mh, "ebv": rng.random(star_count)}
    stars = atmospheres.interpolate(labels["teff"], logg, mh)

    coverages: dict[str, list[float]] = {target: [] for target in TARGETS}
    for v_mag in (8, 10, 12, 14, 15):
        results = diva.estimate(diva.observe(stars, v_mag, labels["ebv"], seed=5), prior="grid")
        for target in TARGETS:
            residual = np.abs(np.asarray(results[target]) - labels[target])
            coverages[target].append(np.mean(residual <= np.asarray(results[f"{target}_error"])))
    ranges = [f"{min(values):.1%} to {max(values):.1%}" for values in coverages.values()]
    return [("Teff", "log g", "[M/H]", "E(B-V)"), ranges]


def measure_sensitivities(data_directory: Path) -> TableRows:
    """Return the published and the simulated limiting magnitudes of the presets."""
    rows: TableRows = [("Preset", "Faintest source", "Published", "Simulated")]
    for preset, criterion, published, simulated in compute_sensitivities():
        rows.append((f"`{preset}`", criterion, f"{published:.1f}", f"{simulated:.1f}"))
    return rows


def measure_forecasts(data_directory: Path) -> TableRows:
    """Return each preset's forecast errors for a bright star."""
    rows: TableRows = [("Preset", "V", "Teff", "log g", "[M/H]", "E(B-V)", "Gain in log g")]
    for preset, v_mag in BRIGHT_V_MAG_BY_PRESET.items():
        forecast = diva.forecast(preset, [v_mag])
        instrument_errors = forecast[forecast["method"] == "instrument"]
        prior_errors = forecast[forecast["method"] == "prior"]
        teff_error, *other_errors = (np.nanmedian(instrument_errors[name]) for name in TARGETS)
        gain = 1 - instrument_errors["logg"] / prior_errors["logg"]
        rows.append(
            (
                f"`{preset}`",
                v_mag,
                f"{teff_error:.1%}",
                *(f"{error:.2f}" for error in other_errors),
                f"{gain.min():.0%} to {gain.max():.0%}",
            )
        )
    return rows


def measure_extraction(data_directory: Path) -> TableRows:
    """Return the effects of the extraction method and of a misaligned frame."""
    stars = snn.Atmospheres(snn.library()).interpolate([3000, 5750, 30_000], 4.5, 0)
    profile_counts = diva.observe(stars, extraction="profile", noise=False).dispi.sum(axis=1)
    sum_counts = diva.observe(stars, extraction="sum", noise=False).dispi.sum(axis=1)

    images = diva.expose(stars, frames=100, noise=False)
    bands = diva.observe(stars, noise=False).uv
    aligned_teff = diva.estimate(diva.extract(images, bands, 100))["teff"]
    shifted_teff = diva.estimate(diva.extract(np.roll(images, 1, axis=1), bands, 100))["teff"]

    ratios_by_name = {
        "Counts of the profile fit, against the sum": profile_counts / sum_counts,
        "Teff of a frame one column off": (shifted_teff / aligned_teff).value,
    }
    rows: TableRows = [("Simulated dwarfs", "3000 K", "5750 K", "30000 K")]
    for name, ratios in ratios_by_name.items():
        rows.append((name, *(f"{ratio - 1:+.1%}" for ratio in ratios)))
    return rows
