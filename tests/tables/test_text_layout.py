import astropy.units as u
import pandas
import pytest
from file_helpers import NM, read_text, write_text

import stellarnn as snn


@pytest.mark.parametrize(
    "text",
    [
        "400 1.5\n500  2.5\n",
        "Spectrum of the star Vega\n400,0 1,5\n500,0 2,5\n",
        "# wavelength (nm)  flux (Jy)\n400 1.5D0\n500 2.5D0\n",
        "wave flux\nnm Jy\n---- ----\n400 1.5\n500 2.5",
    ],
)
def test_detect_layout_whitespace_separator(tmp_path, text):
    star = read_text(tmp_path, text)
    assert star.wavelength.value.tolist() == [400, 500]
    assert star.flux.value.tolist() == [[1.5, 2.5]]


@pytest.mark.parametrize(
    "comment",
    ["# Teff = 5777", "# Name Vega A0V", "# wavelength in vacuum", "# flux is calibrated"],
)
@pytest.mark.parametrize("header", ["", "# wave flux err"])
def test_detect_layout_prose_comment_not_header(tmp_path, header, comment):
    rows = [f"{nm} 5 0.1" for nm in NM]
    write_text(tmp_path, "\n".join([header, comment, *rows]), "a.txt")
    spectra = snn.read(tmp_path, wavelength_unit="nm", flux_unit="Jy")
    assert spectra.flux[0, 0] == 5 * u.Jy
    assert spectra.error[0, 0] == 0.1 * u.Jy


def test_detect_layout_units_in_comment_below_header(tmp_path):
    path = write_text(tmp_path, "# wave flux\n# (nm) (mJy)\n400 1\n500 2", "a.txt")
    assert snn.read(path).flux[0, 1] == 2 * u.mJy


@pytest.mark.parametrize(
    "comment",
    [
        "# Columns: wave, err, flux",
        "# 1: wavelength\n# 2: error\n# 3: flux of the star",
        "# 1 Vacuum wavelength\n# 2 Flux error\n# 3 Flux",
    ],
)
def test_detect_layout_names_listed_in_comments(tmp_path, comment):
    rows = [f"{nm} 0.1 5" for nm in NM]
    spectra = read_text(tmp_path, "\n".join([comment, *rows]), "a.txt")
    assert spectra.flux[0, 0] == 5 * u.Jy
    assert spectra.error[0, 0] == 0.1 * u.Jy


def test_detect_layout_pandas_index_becomes_name(tmp_path, xp_spectra):
    path = tmp_path / "a.csv"
    pandas.DataFrame(
        xp_spectra.flux.value[:2], index=["a", "b"], columns=xp_spectra.grid.nm
    ).to_csv(path)
    spectra = snn.read(path, wavelength_unit="nm", flux_unit=xp_spectra.flux.unit)
    assert list(spectra.meta["name"]) == ["a", "b"]


@pytest.mark.parametrize("prefix", ["#", "##", "%", "!", "# COMMENT"])
def test_detect_layout_sky_column_not_error(tmp_path, prefix):
    star = read_text(tmp_path, f"{prefix}  wavelen  flux  sky_flux\n400 1.5 30\n500 2.5 40\n")
    assert star.flux.value.tolist() == [[1.5, 2.5]]
    assert star.error is None


@pytest.mark.parametrize("prefix", ["", "# "])
@pytest.mark.parametrize(
    "card", ["NAXIS   = 1", "OBSERVER: A Name", "HISTORY flux calibrated", "COMMENT wave flux"]
)
def test_detect_layout_fits_cards_not_header(tmp_path, prefix, card):
    star = read_text(tmp_path, f"{prefix}{card}\n" * 700 + "END\n\n400 1.5 0.5\n500 2.5 0.25\n")
    assert star.wavelength.value.tolist() == [400, 500]
    assert star.flux.value.tolist() == [[1.5, 2.5]]
    assert star.error.value.tolist() == [[0.5, 0.25]]


def test_detect_layout_header_below_many_cards_applies(tmp_path):
    header = "## wavelen flux sky_flux flux_unc\n"
    star = read_text(tmp_path, "# GAIN = 2\n" * 700 + header + "400 1 30 0.5\n500 INDEF 40 0.5\n")
    assert star.error.value[0, 0] == 0.5
    assert star.mask.tolist() == [[False, True]]
