import astropy.units as u
import pandas
import pytest
from astropy.io import fits
from batch_helpers import record_calls, write_arms

import stellarnn as snn
from stellarnn.batch import inputs


@pytest.mark.parametrize(("object_name", "options"), [("Vega", ()), (None, ("--join",))])
def test_arms_in_several_files_merged(run_cli, tmp_path, xp_spectra, object_name, options):
    write_arms(tmp_path / "in", xp_spectra[0], object_name)
    assert u.allclose(snn.read("in", join=bool(options)).flux, xp_spectra.flux[0])
    expected_teff = snn.load("gaia-xp").predict(xp_spectra[0])["teff"][0].value
    paths = ", ".join(f"in/channel{index}.fits" for index in range(4))
    notice = f"stellarnn: merged {paths} as {object_name or 'channel0'}"
    for expected_lines in ([notice], []):  # the second run resumes the first
        result = run_cli("predict", "gaia-xp", "in", "-o", "parts", "--parts", *options)
        assert result == (0, "", expected_lines)
        [teff] = pandas.read_parquet("parts")["teff"]
        assert teff == pytest.approx(expected_teff)


def test_unnamed_arms_without_join_suggest_option(run_cli, tmp_path, xp_spectra):
    write_arms(tmp_path / "in", xp_spectra[0])
    assert "--join" in run_cli("predict", "gaia-xp", "in")[2][0]


def test_arms_read_once_and_predicted_after_merging(run_cli, monkeypatch, tmp_path, xp_spectra):
    write_arms(tmp_path / "in", xp_spectra[0])
    reads = record_calls(monkeypatch, inputs, "read_chunk")
    predictions = record_calls(monkeypatch, snn.Model, "predict_outputs")
    assert run_cli("predict", "gaia-xp", "in", "--join")[0] == 0
    assert len(reads) == 4
    assert len(predictions) == 1


def test_predict_arms_with_different_positions_not_merged(run_cli, tmp_path, xp_spectra):
    write_arms(tmp_path / "in", xp_spectra[0], "Field 7")
    for index, path in enumerate(sorted((tmp_path / "in").iterdir())):
        fits.setval(path, "RA", value=10 + index / 10)
        fits.setval(path, "DEC", value=45.0)
    status, _, lines = run_cli("predict", "gaia-xp", "in")
    assert status == 2
    assert not any("merged" in line for line in lines)


def test_predict_unmergeable_arms_keep_other_target(run_cli, tmp_path, xp_spectra):
    (tmp_path / "in").mkdir()
    for index, directory in enumerate(["star1", "star2"]):
        write_arms(tmp_path / "in" / directory, xp_spectra[index], None)
    for keyword in ("TUNIT2", "TUNIT3"):
        fits.setval("in/star1/channel1.fits", keyword, value="adu", ext=1)
    status, _, lines = run_cli("predict", "gaia-xp", "in", "--join", "-o", "out.csv")
    assert status == 1
    assert any("cannot be merged" in line and "star1/channel1.fits" in line for line in lines)
    assert list(pandas.read_csv("out.csv")["name"]) == ["star2"]
