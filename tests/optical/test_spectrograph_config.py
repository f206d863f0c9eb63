import astropy.units as u
import pytest

from stellarnn.optical.spectrograph_config import (
    SpectrographConfig,
    get_reference_wavelength,
    parse_fwhm,
    round_calibration_error,
    round_fwhm,
    round_range,
)


@pytest.mark.parametrize(
    ("start", "stop", "expected"),
    [(402, 698, (400, 700)), (403, 697, (410, 690)), (300, 1100, (360, 940))],
)
def test_round_range_rounds_inwards_with_tolerance(start, stop, expected):
    assert round_range(start, stop) == expected


def test_rounding_follows_geometric_series_with_minimum():
    assert [round_fwhm(fwhm) for fwhm in (0.01, 0.37, 1.1)] == [0.3, 0.375, 1.144]
    assert [round_calibration_error(error) for error in (None, 0, 0.03)] == [None, 0.01, 0.034]


@pytest.mark.parametrize(
    "resolution", [0.5 * u.nm, "5 AA", get_reference_wavelength(400, 700) / 0.5]
)
def test_parse_fwhm_accepts_length_string_or_resolving_power(resolution):
    assert parse_fwhm(resolution, 400, 700) == pytest.approx(0.5)


def test_parse_fwhm_invalid_string_raises():
    with pytest.raises(ValueError, match="resolution must be R, or a FWHM"):
        parse_fwhm("sharp", 400, 700)


def test_config_bins_exclude_gaps_and_telluric_bands():
    nm = SpectrographConfig(400, 700, fwhm=1, gaps=((500, 520),)).nm
    assert not ((nm > 500) & (nm < 520)).any()
    assert not ((nm > 686) & (nm < 695)).any()
    assert ((nm > 520) & (nm < 525)).any()
