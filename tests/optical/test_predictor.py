import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from optical_stars import get_types, parse_spectral_types
from simulated_outliers import simulate_outliers
from support import assert_same_table, compute_flagged_fraction, run_python

import stellarnn as snn
from stellarnn import optical
from stellarnn.optical.cache import get_cache_directory

TARGETS = ("teff", "logg", "mh")


def assert_within_errors(table, baseline):
    """Assert that `table` has no flags, and agrees with `baseline` within its stated errors."""
    assert not table["flags"].any()
    for name in TARGETS:
        assert (abs(table[name] - baseline[name]) < baseline[f"{name}_error"]).all(), name


def test_estimate_examples_without_resolution_match_published_labels(stars):
    table = optical.estimate(stars, interval=0.99, keep="logg")
    assert abs(table["resolution"][0] / 500 - 1) < 0.15
    assert np.median(abs(table["teff"].value / stars.meta["teff"].value - 1)) < 0.03
    subtype_errors, _ = abs(parse_spectral_types(table["spectral_type"]) - get_types(stars)).T
    assert np.mean(subtype_errors) < 2
    assert (table["logg_low"] < table["logg_input"]).all()
    assert not table["flags"].any()


def test_estimate_survey_files_match_published_labels(data_directory):
    file_names = ("3706125.fits", "3706011.fits")
    published = {"teff": (5543, 6242), "logg": (4.64, 4.43), "mh": (-0.29, -0.46)}
    table = optical.estimate(
        [snn.read(data_directory / "optical/native" / name) for name in file_names]
    )
    for name, expected in published.items():
        assert (abs(table[name].value - expected) < 2.5 * table[f"{name}_error"].value).all()
    assert not table["flags"].any()


@pytest.mark.parametrize(("shift_nm", "stretch"), [(-2.5, 0), (2.5, 0), (0.15, 0), (1, 0.003)])
def test_estimate_recovers_wavelength_shift(stars, baseline, shift_nm, stretch):
    nm = stars.grid.nm
    shifted_nm = nm + shift_nm + stretch * (nm - 550)
    flux = np.array([np.interp(nm, shifted_nm, row) for row in stars.flux.value])
    table = optical.estimate(snn.Spectra(stars.wavelength, flux * u.ct), 500)
    measured_shift_nm = (table["shift"] - baseline["shift"]).value
    assert abs(measured_shift_nm - shift_nm).max() < 0.15 + 50 * stretch
    assert_within_errors(table, baseline)


@pytest.mark.parametrize(
    "artefact",
    [
        "cosmic rays",
        "wide cosmic rays",
        "dead pixels",
        "telluric band",
        "gap",
        "continuum",
        "scale",
    ],
)
def test_estimate_robust_to_artefacts(stars, baseline, artefact):
    nm = stars.grid.nm
    flux = stars.flux.value.astype(float)
    match artefact:
        case "cosmic rays":
            flux[:, 37::130] *= [3, 20, 1.5, 60, 5, 2]
        case "wide cosmic rays":
            flux[:, 200:203] *= [2, 4, 2]
            flux[:, 500:504] *= [3, 9, 7, 2]
        case "dead pixels":
            flux[:, [300, 450, 451]] *= 0.02
        case "telluric band":
            flux[:, (nm > 686.5) & (nm < 694)] *= 0.6
        case "gap":
            flux[:, (nm > 560) & (nm < 566)] = np.nan
        case "continuum":
            flux *= np.exp(-(((nm - 520) / 130) ** 2))
        case "scale":
            flux *= 1e-200
    table = optical.estimate(snn.Spectra(stars.wavelength, flux * u.one), 500)
    assert_within_errors(table, baseline)


def test_estimate_non_stellar_spectra_flagged_without_type(stars):
    for class_name, spectra in simulate_outliers(stars.grid.nm, 50).items():
        table = optical.estimate(spectra, 500)
        assert compute_flagged_fraction(table) >= 0.9, class_name
        assert np.mean(table["spectral_type"] == "") >= 0.9, class_name


@pytest.mark.parametrize("snr", [3, 5, 10, 30])
def test_estimate_positive_mean_noise_flagged(stars, snr):
    noise = np.random.default_rng(0).normal(snr, 1, (200, len(stars.wavelength)))
    table = optical.estimate(snn.Spectra(stars.wavelength, noise * u.ct), 500)
    assert np.mean(table["flags"] > 0) >= 0.95
    assert compute_flagged_fraction(table) >= 0.7


@pytest.mark.parametrize(
    ("nm", "options", "message"),
    [
        (np.arange(500.0, 580), {}, "100 nm or more"),
        (np.arange(900.0, 1500), {}, "within 360-940 nm"),
        (np.arange(400.0, 900, 10), {}, "R = 100"),
        (np.arange(400.0, 700), {"resolution": 50}, "R = 100"),
        (np.arange(400.0, 700), {"resolution": 3 * u.K}, "FWHM in a length"),
        (np.arange(400.0, 700), {"calibration_error": 0.03}, "needs calibrated flux"),
    ],
)
def test_estimate_unsupported_input_raises_with_limit(nm, options, message):
    with pytest.raises(ValueError, match=message):
        optical.estimate(snn.Spectra(nm * u.nm, np.ones(len(nm)) * u.ct), **options)


def test_estimate_invariant_to_batch_order(stars, baseline):
    table = optical.estimate([stars[5:], stars[:5]], 500)
    original_order = [3, 4, 5, 6, 7, 0, 1, 2]
    assert_same_table(table[original_order], baseline, rtol=1e-3)


def test_model_similar_grid_in_new_process_uses_cache(baseline):
    paths = list(get_cache_directory().glob("optical-400-700-*.fits"))
    assert paths
    modification_times = [path.stat().st_mtime_ns for path in paths]

    checksum = run_python(
        "import stellarnn as snn\n"
        "wavelength = snn.optical_examples().wavelength[2:] * 1.0005\n"
        "print(snn.optical.model(wavelength, 510).checksum)"
    )

    assert checksum == baseline.meta["SHA256"]
    assert [path.stat().st_mtime_ns for path in paths] == modification_times


def test_estimate_command_handles_files_with_different_grids(stars, run_cli, tmp_path):
    input_directory = tmp_path / "night"
    input_directory.mkdir()
    for index, flux_column in enumerate(["flux", "flux (Jy)", "flux (Jy)"]):
        columns = {"wave (nm)": stars.grid.nm[index:], flux_column: stars.flux.value[index, index:]}
        Table(columns).write(input_directory / f"<star{index}>.csv")
    (input_directory / "short.csv").write_text("wave (nm),flux (counts)\n500,1\n501,2\n502,1\n")
    output_path = tmp_path / "stars.csv"
    report_path = tmp_path / "night.html"

    options = ("--resolution", 500, "-o", output_path, "--report", report_path)
    status, _, errors = run_cli("optical", "estimate", input_directory, *options)

    assert status == 1
    [error] = errors
    assert "100 nm" in error
    first_type, _, last_type = Table.read(output_path)["spectral_type"]
    assert first_type.startswith("B")
    assert last_type.startswith("F")
    assert "&lt;star2&gt;" in report_path.read_text()
