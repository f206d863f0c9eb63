"""Tests of the dialects of delimited text, and of the error messages for invalid rows."""

import astropy.units as u
import pytest
from file_helpers import LABELS_CSV, WIDE_CSV, read_text, write_text

import stellarnn as snn

SPECTRUM_CSV = "wavelength (nm),flux (Jy),error\n400.5,1.25,0.1\n500,-2e-3,0.25\n600.25,3,0.5\n"


def use_decimal_commas(text):
    return text.replace(",", ";").replace(".", ",")


def convert_header_to_upper_case(text):
    header, _, rows = text.partition("\n")
    return f"{header.upper()}\n{rows}"


def add_padded_title(text):
    header = text.splitlines()[0]
    return "My stars" + "," * header.count(",") + "\n" + text


def quote_all_cells(text):
    return "".join('"' + row.replace(",", '","') + '"\n' for row in text.splitlines())


DIALECTS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": use_decimal_commas,
    "tabs": lambda text: text.replace(",", "\t"),
    "tabs and decimal commas": lambda text: use_decimal_commas(text).replace(";", "\t"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "upper case": convert_header_to_upper_case,
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,,\n"),
    "title": lambda text: "Flux of my stars, 2020, final\n\n" + text,
    "padded title": add_padded_title,
    "commented header": lambda text: "# made by hand\n# " + text,
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "quoted": quote_all_cells,
    "typographic minus": lambda text: text.replace(",-", ",−"),
    "no last newline": str.rstrip,
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_read_sample_table_invariant_to_dialect(tmp_path, dialect):
    star = snn.read(write_text(tmp_path, DIALECTS[dialect](SPECTRUM_CSV)))
    assert (star.wavelength == [400.5, 500, 600.25] * u.nm).all()
    assert (star.flux == [1.25, -2e-3, 3] * u.Jy).all()
    assert (star.error == [0.1, 0.25, 0.5] * u.Jy).all()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_read_wide_table_and_labels_invariant_to_dialect(tmp_path, dialect):
    convert = DIALECTS[dialect]
    stars = read_text(tmp_path, convert(WIDE_CSV))
    assert stars.flux.value.tolist() == [[1.25, -2e-3, 3], [4, 5.5, 6]]
    assert list(stars.wavelength.value) == [400.5, 500, 600.25]
    assert list(stars.meta.iterrows("name", "teff")) == [("00042", 5000.5), ("HD 1", 6000)]

    meta = snn.with_labels(stars, write_text(tmp_path, convert(LABELS_CSV))).meta
    assert list(meta.iterrows("teff", "kind")) == [(5000, "giant"), (6000.5, "dwarf")]


def test_read_missing_cells_masked(tmp_path):
    path = write_text(tmp_path, "wavelength (nm),flux (Jy)\n1,\n2,nan\n3,#N/A\n4,1\n")
    assert snn.read(path).mask.tolist() == [[True, True, True, False]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "wave\tflux\n4,000\t1\n5,000\t2\n",
            "line 2: 4,000 could hold a decimal comma or thousands",
        ),
        ("wave;flux\n400;1,5\n5.000;2,5\n", "line 2 has 1,5, but line 3 has 5.000"),
        ("wave,flux\n400,1\n\n500,2,5\n600,3\n", "line 4 has 3 values, but the table has 2"),
        ("wave,flux\n400,1\n500,2\n600\n", "line 4 has 1 values"),
        ("wave,flux\n400,1\n500,2.o\n600,3\n", "line 3: flux is '2.o', not a number"),
        ("400,1.o\n500,2\n600,3\n", "line 1: flux is '1.o', not a number"),
        ("wave,flux\n400,1\n,2\n600,3\n", "line 3 has no wavelength"),
        ("wave,flux,Flux\n400,1,1\n500,2,2\n", "names 'flux' twice"),
        ("x,y\n400,1\n500,2\n", "needs columns named wavelength and flux, but has x, y"),
        ("1 2 3 4\n2 3 4 5\n", "4 columns need a header"),
        ("wave,flux\n#DIV/0!,1\n500,2\n600,3\n", "line 2: wave is '#DIV/0!'"),
        ("wave,flux\n400,(1)\n500,2\n", r"line 2: flux is '\(1\)'"),
        ("name,,500,600\na,1,2,3\n", "column 2 is among the flux columns"),
        ("name,400,5OO,600\na,1,2,3\n", "'5OO' is not a wavelength"),
        ("wave,flux\n", "no samples"),
        ("", "is empty"),
    ],
)
def test_read_invalid_text_error_names_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"a.csv: .*{message}"):
        read_text(tmp_path, text)
