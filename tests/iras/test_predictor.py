import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter1d
from support import assert_same_table, compute_flagged_fraction

import stellarnn as snn
from stellarnn import Flag, iras
from stellarnn.iras.instrument import CHANNELS_UM


@pytest.fixture(scope="module")
def baseline(simulated):
    """Return the results for the unmodified simulated spectra."""
    return iras.classify(simulated)


def classify_noise(microns, noise):
    return iras.classify(snn.Spectra(microns * u.um, noise * u.Jy))


def test_classify_result_columns(baseline):
    expected = ["name", "label", "description", "probability", "runner_up", "flags"]
    assert baseline.colnames == expected


def test_classify_empty_spectra_returns_empty_table():
    assert len(iras.classify(iras.simulate(0))) == 0


def test_classify_simulated_spectra_mostly_correct(simulated, baseline):
    is_correct = baseline["label"] == simulated.meta["label"]
    assert 0.7 < np.mean(is_correct) < 0.97  # the simulated classes overlap
    assert compute_flagged_fraction(baseline) < 0.02
    recall = np.bincount(simulated.meta["label"], weights=is_correct) / 200
    assert recall.min() > 0.5


def test_classify_invariant_to_cohen_correction(simulated, baseline):
    corrected = iras.classify(iras.cohen_correction(simulated))
    assert np.mean(baseline["label"] == corrected["label"]) > 0.995
    assert np.median(np.abs(baseline["probability"] - corrected["probability"])) < 0.002


def test_classify_real_spectra_invariant_to_cohen_correction(lrs_spectra):
    raw = iras.classify(lrs_spectra)
    corrected = iras.classify(iras.cohen_correction(lrs_spectra))
    assert np.mean(raw["label"] == corrected["label"]) > 0.99


def test_classify_raw_and_corrected_archive_files_agree(data_directory):
    paths = sorted((data_directory / "iras/native").iterdir())
    raw, corrected = (iras.classify(snn.read(path)) for path in paths)
    assert raw["label"] == corrected["label"]
    assert_allclose(raw["probability"], corrected["probability"], atol=0.01)


def test_classify_invariant_to_units_and_sample_order(simulated):
    spectra = simulated[:200]
    order = np.argsort(-CHANNELS_UM)
    frequency = spectra.wavelength.to(u.Hz, u.spectral())
    flux = spectra.flux.to(u.Jy, u.spectral_density(spectra.wavelength))
    converted = snn.Spectra(frequency[order], flux[:, order], meta=spectra.meta)
    assert_same_table(iras.classify(converted), iras.classify(spectra), rtol=1e-4)


@pytest.mark.parametrize(
    ("file_name", "allowed_labels", "expected_flags"),
    [
        ("06401081_sws.fit", (9,), 0),
        ("52301106_sws.fit", (9,), 0),
        ("71102004_sws.fit", (16,), 0),
        ("cassis_yaaar_spcfw_27570176t.fits", (5,), Flag.INCOMPLETE),
        ("sws_ngc6790.fits", range(17), Flag.UNFAMILIAR),
        ("cassis_tbl_spcfw_14203136t.tbl", range(17), Flag.UNFAMILIAR),
    ],
)
def test_classify_iso_and_spitzer_spectra(
    data_directory, file_name, allowed_labels, expected_flags
):
    [row] = iras.classify(snn.read(data_directory / "midir" / file_name))
    assert row["label"] in allowed_labels
    assert row["flags"] & ~Flag.AMBIGUOUS == expected_flags
    assert bool(row["flags"] & Flag.AMBIGUOUS) == (row["probability"] < 0.5)


def test_classify_nan_flux_masks_label_or_flags_incomplete(simulated):
    flux = simulated.flux[:2].copy()
    flux[0] = np.nan
    flux[1, 5] = np.nan
    table = iras.classify(snn.Spectra(iras.CHANNELS, flux))
    assert table["label"].mask.tolist() == [True, False]
    assert np.isnan(table["probability"][0])
    assert table["flags"][1] == Flag.INCOMPLETE


@pytest.mark.parametrize(
    ("channels", "factor"),
    [(slice(20, 23), 0), (slice(20, 23), -99), (slice(85, None), 0), (slice(None), -1)],
)
def test_classify_corrupted_channels_rarely_change_label_unflagged(
    simulated, baseline, channels, factor
):
    flux = simulated.flux.copy()
    flux[:, channels] *= factor
    table = iras.classify(snn.Spectra(iras.CHANNELS, flux))
    assert np.mean((table["label"] != baseline["label"]) & (table["flags"] == 0)) < 0.05


@pytest.mark.parametrize("unit", [u.Jy, u.W / u.m**2])
def test_classify_zero_mean_noise_flagged(unit):
    noise = np.random.default_rng(0).normal(size=(300, 93))
    table = iras.classify(snn.Spectra(iras.CHANNELS, noise * unit))
    assert compute_flagged_fraction(table) > 0.98


@pytest.mark.parametrize("mean", [0.5, 2, 30])
@pytest.mark.parametrize("microns", [CHANNELS_UM, np.arange(5, 35, 0.05), np.arange(5, 13.5, 0.02)])
def test_classify_positive_mean_noise_flagged_on_any_grid(microns, mean):
    noise = np.random.default_rng(0).normal(mean, 1, (200, len(microns)))
    assert compute_flagged_fraction(classify_noise(microns, noise)) >= 0.95


@pytest.mark.parametrize("step_um", [0.005, 0.03])
def test_classify_correlated_noise_flagged(step_um):
    microns = np.arange(5, 14, step_um)
    white_noise = np.random.default_rng(0).normal(2, 1, (200, len(microns)))
    noise = gaussian_filter1d(white_noise, 1)
    assert compute_flagged_fraction(classify_noise(microns, noise)) >= 0.95


@pytest.mark.parametrize(
    ("min_um", "max_um", "model_name"), [(5, 13, "iras-short"), (9.9, 37, "iras-long")]
)
def test_classify_partial_range_uses_matching_model(simulated, min_um, max_um, model_name):
    is_inside = (min_um < CHANNELS_UM) & (max_um > CHANNELS_UM)
    table = iras.classify(snn.Spectra(iras.CHANNELS[is_inside], simulated.flux[:, is_inside]))
    assert table.meta["MODEL"] == model_name
    assert np.mean(table["label"] == simulated.meta["label"]) > 0.55
    assert (table["flags"] & Flag.INCOMPLETE).all()

    mask = np.tile(~is_inside, (len(simulated), 1))
    masked_table = iras.classify(snn.Spectra(iras.CHANNELS, simulated.flux, mask=mask))
    assert np.mean(masked_table["label"] == table["label"]) > 0.99


def test_classify_short_range_raises(simulated):
    is_inside = CHANNELS_UM > 15
    with pytest.raises(ValueError, match=r"needs most of 7\.7 to 13 µm or of 9\.9"):
        iras.classify(snn.Spectra(iras.CHANNELS[is_inside], simulated.flux[:, is_inside]))


def test_classify_optical_spectra_raises(library):
    with pytest.raises(ValueError, match=r"needs most of 7.7 to 13 µm.*cover 186"):
        iras.classify(library[:1])


def test_classify_command_merges_arms_of_one_target(run_cli, tmp_path):
    source = iras.simulate(1, labels=6, noise=False)
    order = np.argsort(CHANNELS_UM)
    for index, (min_um, max_um) in enumerate([(7.5, 11.7), (11.5, 18), (17.7, 23)]):
        microns = np.arange(min_um, max_um, 0.01)
        flux = np.interp(microns, CHANNELS_UM[order], source.flux[0, order])
        snn.Spectra(microns * u.um, flux, meta={"name": ["A"]}).write(tmp_path / f"{index}.fits")
    output_path = tmp_path / "classes.ecsv"

    status, _, _ = run_cli("iras", "classify", tmp_path, "-o", output_path)

    assert status == 0
    assert list(Table.read(output_path).iterrows("label", "flags")) == [(6, 0)]
