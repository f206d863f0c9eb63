import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from support import assert_same_table, read_table

import stellarnn as snn
from stellarnn.optical import predictor, rejection
from stellarnn.optical.rejection import find_rejection_reasons


@pytest.fixture(scope="module")
def coarse_star(stars):
    """Return a cool example star at R = 50, on the grid of the others."""
    sigma_in_pixels = 11 / 2.355 / np.diff(stars.grid.nm).mean()
    flux = gaussian_filter1d(stars.flux[5].value, sigma_in_pixels)
    return snn.Spectra(stars.wavelength, flux * stars.flux.unit)


def test_estimate_coarse_batch_error_names_it(stars, coarse_star):
    is_blue = coarse_star.grid.nm < 600
    blue_star = snn.Spectra(coarse_star.wavelength[is_blue], coarse_star.flux[:, is_blue])
    with pytest.raises(ValueError, match=r"spectra\[1\]: .* the lines show R"):
        snn.optical.estimate([stars, blue_star])


def test_find_rejection_reasons_incompatible_batches_blames_later_one(monkeypatch):
    def group_by_config(batches, *_):
        if {"a", "c"} <= set(batches):
            raise ValueError("incompatible")

    monkeypatch.setattr(rejection, "group_by_config", group_by_config)
    assert find_rejection_reasons("abcd", None, None) == {2: "incompatible"}


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_command_bad_files_leave_other_results_unchanged(
    run_cli, monkeypatch, tmp_path, stars, coarse_star, command
):
    monkeypatch.chdir(tmp_path)
    stars.write("night.fits")
    coarse_star.write("coarse.fits")
    flux = stars.flux[0].copy()
    flux[(stars.grid.nm > 425) & (stars.grid.nm < 675)] = np.nan
    snn.Spectra(stars.wavelength, flux).write("gap.fits")

    assert run_cli(command, "optical", "night.fits", "-o", "expected.ecsv")[0] == 0
    paths = "coarse.fits", "night.fits", "gap.fits"
    status, _, errors = run_cli(command, "optical", *paths, "-o", "actual.ecsv")
    assert status == 1
    assert sorted(error.split(": ")[1] for error in errors) == ["coarse.fits", "gap.fits"]
    assert_same_table(read_table("actual.ecsv"), read_table("expected.ecsv"))


def test_predict_failed_model_excludes_only_affected_files(run_cli, monkeypatch, tmp_path, stars):
    get_or_train_model = predictor.get_or_train_model

    def get_model_or_raise(config, progress):
        if config.stop < 700:
            raise ValueError("training failed")
        return get_or_train_model(config, progress)

    monkeypatch.setattr(predictor, "get_or_train_model", get_model_or_raise)
    monkeypatch.chdir(tmp_path)
    stars.write("night.fits")
    is_blue = stars.grid.nm < 550
    snn.Spectra(stars.wavelength[is_blue], stars.flux[:, is_blue]).write("blue.fits")
    status, _, errors = run_cli("predict", "optical", "blue.fits", "night.fits", "-o", "out.ecsv")
    assert (status, errors) == (1, ["stellarnn: blue.fits: training failed"])
    assert len(read_table("out.ecsv")) == len(stars)
