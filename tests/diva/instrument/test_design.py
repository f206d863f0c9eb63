import astropy.units as u
import numpy as np
import pytest
from sensitivities import compute_sensitivities

from stellarnn import diva


def test_diva_preset_equals_defaults():
    assert diva.Instrument.from_toml("diva").settings() == diva.Instrument().settings()


def test_presets_match_published_sensitivities():
    for sensitivity in compute_sensitivities():
        difference = sensitivity.simulated_magnitude - sensitivity.published_magnitude
        assert abs(difference) < 0.4, sensitivity


def test_from_toml_invariant_to_units_case_and_sections(tmp_path):
    path = tmp_path / "custom.toml"
    path.write_bytes(b'\xef\xbb\xbf[Optics]\r\nAREA = "0.02 m2"\r\n\r\nblaze = "0.75 um"\r\n')
    instrument = diva.Instrument.from_toml(path)
    assert instrument == diva.Instrument(area=200 * u.cm**2)
    assert instrument.name == "custom"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('aera = "1 m2"', "unknown key 'aera'; did you mean area"),
        ("", "no settings"),
        ("area = 3", "area needs a unit"),
        ('area = "-3 cm2"', "area must be from"),
        ('exposure = "3 m"', "exposure must be one value in a unit like s"),
        ("peak_efficiency = 1.2", "peak_efficiency must be at most 1"),
        ("orders = [1, 1]", "orders must not list an order twice"),
        ("window = [80, 30]", "window must go from low to high"),
        ("window = [30, 200]", "does not fit 150 columns"),
        ("origin = 900", "no light falls into window"),
        ('bands = [["120 nm", "150 nm"]]', "bands must lie within"),
        ('orders = [1]\nefficiency_curve = [["300 nm", 0], ["900 nm", 0]]', "efficiency_curve"),
        ('quantum_efficiency = [["300 nm", 90], ["900 nm", 50]]', r"quantum_efficiency\[0\]"),
        ("area = 1,5", "line 1"),
    ],
)
def test_invalid_toml_error_names_setting(tmp_path, select_dwarfs, content, message):
    path = tmp_path / "invalid.toml"
    path.write_text(content)
    with pytest.raises(ValueError, match=message):
        diva.observe(select_dwarfs(5000), instrument=diva.Instrument.from_toml(path))


def test_window_limit_4096_pixels(select_dwarfs):
    settings = diva.Instrument.from_toml("star-analyser").settings()
    settings |= {"columns": 4200, "origin": 6600, "dispersion": "0.14 nm", "window": (0, 4095)}
    observations = diva.observe(
        select_dwarfs(6000), v_mag=8, instrument=diva.Instrument(**settings)
    )
    assert observations.dispi.shape == (1, 4096)
    assert np.median(observations.dispi / observations.variance**0.5) > 10

    settings["window"] = (0, 4096)
    with pytest.raises(ValueError, match="4,096 pixels"):
        diva.Instrument(**settings)
