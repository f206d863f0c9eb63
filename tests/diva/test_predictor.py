import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from simulated_outliers import simulate_outliers
from support import FLAM, compute_flagged_fraction

import stellarnn as snn
from stellarnn import Flag, diva
from stellarnn.diva.features import PARAMETERS
from stellarnn.spectra.planck import compute_black_body
from stellarnn.synthetic.priors import sample_grid_prior


@pytest.fixture(scope="module")
def interpolated_stars(library):
    """Spectra between the library's nodes, and their Teff, log g, [M/H] and E(B-V)."""
    atmospheres = snn.Atmospheres(library)
    labels = sample_grid_prior(atmospheres, 3000, np.random.default_rng(5))
    spectra = atmospheres.blend_models(atmospheres.find_cells(labels))
    labels[:, 0] = 10 ** labels[:, 0]
    return spectra, labels


def get_values_and_errors(table):
    values = np.column_stack([table[name].value for name in PARAMETERS])
    errors = np.column_stack([table[f"{name}_error"].value for name in PARAMETERS])
    return values, errors


def measure_flagged_fraction(spectra, v_mag=12, prior="field"):
    return compute_flagged_fraction(diva.estimate(diva.observe(spectra, v_mag), prior))


@pytest.mark.parametrize(
    ("v_mag", "options"),
    [
        (8, {}),
        (12, {}),
        (15, {}),
        (12, {"uv": False}),
        (13, {"extraction": "sum", "background": "estimated"}),
        (10, {"frames": 1}),
    ],
)
def test_estimate_errors_calibrated_for_each_observing_mode(interpolated_stars, v_mag, options):
    spectra, labels = interpolated_stars
    table = diva.estimate(diva.observe(spectra, v_mag, ebv=labels[:, 3], **options), "grid")
    values, errors = get_values_and_errors(table)

    coverage = np.mean(np.abs(values - labels) < errors, axis=0)
    assert coverage == pytest.approx([0.69] * 4, abs=0.09)
    max_flagged_fraction = 0.02 if v_mag < 15 else 0.08
    assert compute_flagged_fraction(table) < max_flagged_fraction
    if v_mag <= 12:
        assert np.median(np.abs(values[:, 0] / labels[:, 0] - 1)) < 0.03


@pytest.mark.parametrize("prior", ["field", "grid"])
@pytest.mark.parametrize("v_mag", [8, 13])
def test_estimate_flags_outliers_but_not_library(library, prior, v_mag):
    assert measure_flagged_fraction(library, v_mag, prior) < 0.02
    for outlier_type, spectra in simulate_outliers(np.arange(190.0, 1110)).items():
        assert measure_flagged_fraction(spectra, v_mag, prior) > 0.95, outlier_type


def test_estimate_extracted_frames_match_direct_observations(select_dwarfs):
    stars = select_dwarfs(4000, 6000, 9000, 20000)
    observed = diva.observe(stars, v_mag=11, ebv=0.1)
    images = diva.expose(stars, v_mag=11, frames=100, ebv=0.1)
    extracted = diva.extract(images, observed.uv, frames=100)

    expected, errors = get_values_and_errors(diva.estimate(observed))
    actual, _ = get_values_and_errors(diva.estimate(extracted))
    assert (np.abs(actual - expected) < 2 * errors).all()


def test_estimate_missing_samples_or_pixels_set_flags_and_widen_errors(select_dwarfs):
    stars = select_dwarfs(6000, 6000, 6000, 6000)
    complete, one_sample_missing, many_samples_missing, two_pixels_missing = range(4)
    flux = stars.flux.copy()
    flux[one_sample_missing, 300] = np.nan
    flux[many_samples_missing, 200:400] = np.nan
    observations = diva.observe(snn.Spectra(stars.wavelength, flux), noise=False)
    observations.dispi[two_pixels_missing, 20:22] = np.nan

    table = diva.estimate(observations)

    reference = table[complete]
    assert reference["flags"] == 0
    assert table["flags"][many_samples_missing] & Flag.UNUSABLE
    for row in table[[one_sample_missing, two_pixels_missing]]:
        assert row["flags"] == Flag.INCOMPLETE
        assert row["teff_error"] > reference["teff_error"]
        assert abs(row["teff"] - reference["teff"]) < reference["teff_error"]


def test_estimate_other_instrument_raises(small_library):
    observations = diva.observe(small_library, v_mag=12, ebv=0.05, instrument="prism")
    with pytest.raises(ValueError, match=r"differ from it in area, .*diva\.train"):
        diva.estimate(observations)


def test_estimate_spectra_input_raises(library):
    with pytest.raises(TypeError, match="takes observations"):
        diva.estimate(library[:1])


def test_estimate_unknown_prior_raises(library):
    with pytest.raises(ValueError, match="'field' or 'grid'"):
        diva.estimate(diva.observe(library[:1]), "flat")


def test_estimate_no_stars_returns_empty_table(library):
    assert len(diva.estimate(diva.observe(library[:0]))) == 0


def test_field_model_calspec_stars_match_labels(data_directory):
    label_table = Table.read(data_directory / "calspec/labels.csv")
    labels = np.column_stack([label_table[name] for name in PARAMETERS])
    model = snn.load("diva-field")
    predictions = [
        model.predict_arrays(diva.observe(snn.read(data_directory / "calspec" / name), seed=seed))
        for seed, name in enumerate(label_table["file"])
    ]
    values, errors, flags = (np.concatenate(arrays) for arrays in zip(*predictions, strict=True))

    residuals = np.abs(values - labels)
    assert np.mean(residuals[:, 0] / labels[:, 0]) < 0.03
    assert (residuals[:, 1:].mean(axis=0) < [0.31, 0.29, 0.025]).all()
    assert np.mean(residuals < errors, axis=0) == pytest.approx([0.68] * 4, abs=0.11)
    assert not flags.any()


def test_estimate_flags_calspec_white_dwarf(data_directory):
    white_dwarf = snn.read(next(data_directory.glob("calspec/grw*")))
    assert measure_flagged_fraction(white_dwarf, v_mag=13) == 1


@pytest.mark.parametrize("prior", ["field", "grid"])
@pytest.mark.parametrize("ebv", [0.9, 1.2, 1.5, 2, 4])
def test_estimate_reddened_b_stars_not_reported_as_cool(library, prior, ebv):
    teff = library.meta["teff"].value
    b_stars = library[(teff >= 10_000) & (teff <= 30_000) & (np.abs(library.meta["mh"]) < 0.35)]
    table = diva.estimate(diva.observe(b_stars, v_mag=12, ebv=ebv), prior)
    is_unflagged_and_cool = (table["flags"] == 0) & (table["teff"].value < 7000)
    assert is_unflagged_and_cool.mean() < 0.02


@pytest.mark.parametrize(
    ("teff", "min_flagged_fraction"),
    [(1500, 0.9), (3000, 0.9), (4000, 0.95), (5000, 0.95), (7000, 0.95)],
)
def test_estimate_flags_black_bodies(teff, min_flagged_fraction):
    nm = np.arange(190.0, 1250)
    black_bodies = snn.Spectra(nm * u.nm, np.tile(compute_black_body(nm, teff), (100, 1)) * FLAM)
    assert measure_flagged_fraction(black_bodies) >= min_flagged_fraction


@pytest.mark.parametrize("redshift", [0.1, 0.3])
def test_estimate_flags_galaxies(library, redshift):
    stars = library[(np.abs(library.meta["teff"].value - 4750) < 300) & (library.meta["mh"] == 0)]
    nm = stars.grid.nm
    redshifted_flux = [np.interp(nm / (1 + redshift), nm, flux) for flux in stars.flux.value]
    galaxies = snn.Spectra(stars.wavelength, np.array(redshifted_flux) * stars.flux.unit)
    assert measure_flagged_fraction(galaxies) >= 0.95
