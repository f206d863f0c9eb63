import pytest
from astropy.table import Table
from file_helpers import LABELS_CSV, WIDE_CSV, make_flat_spectra, read_text, write_text

import stellarnn as snn


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LABELS_CSV + "HD 1,1,dwarf\n", "line 4 lists HD 1 again"),
        (LABELS_CSV + "HD 2,6OOO,dwarf\n", "line 4: teff is '6OOO'"),
        ("name,teff\nVega,9600\n", "matches none of the spectra"),
    ],
)
def test_with_labels_invalid_table_raises(tmp_path, text, message):
    stars = read_text(tmp_path, WIDE_CSV)
    with pytest.raises(ValueError, match=message):
        snn.with_labels(stars, write_text(tmp_path, text))


def test_with_labels_spectra_without_identifier_raises(tmp_path):
    with pytest.raises(ValueError, match="the spectra need an identifier"):
        snn.with_labels(make_flat_spectra([1]), write_text(tmp_path, LABELS_CSV))


def test_with_labels_matches_longest_path_suffix(tmp_path):
    stars = make_flat_spectra([1, 2, 3], file=["data/n1/a.fits", "data/n2/a.fits", "data/b.fits"])
    path = write_text(tmp_path, "file,teff\nn2\\a.fits,6000\nn1/a.fits,5000\n")
    assert snn.with_labels(stars, path).meta["teff"].tolist() == [5000, 6000, None]


def test_with_labels_replaces_labels_and_keeps_function_names(tmp_path):
    row = {
        "name": "a",
        "Teff (K)": 3300,
        "log(g)": 4,
        "A(V)": 1,
        "A(C)": 8,
        "m (kg)": 1,
        "m (s)": 2,
    }
    Table([row]).write(tmp_path / "labels.csv")
    stars = make_flat_spectra([1], name="a", Teff=2300.0, Teff_error=5.0)
    meta = snn.with_labels(stars, tmp_path / "labels.csv").meta
    assert meta.colnames == ["name", "teff", "log(g)", "a(v)", "a(c)", "m (kg)", "m (s)"]
    assert list(meta[0]) == list(row.values())


def test_with_labels_float_source_ids_raises(faults_directory):
    with pytest.raises(ValueError, match=r"float.*lost digits"):
        snn.with_labels(
            snn.read(faults_directory / "gaia-bulk"), faults_directory / "labels-float-ids.csv"
        )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["4800.5", "?", "---", "..."], [4800.5, None, None, None]),
        (["1", "2", "??", "-9999"], [1, 2, None, -9999]),
        (["A", "?", "NA", "N"], ["A", None, None, "N"]),
        (["NA", "NB", "?", "--"], ["NA", "NB", None, None]),
        (["4800²", "4900", "5000", "?"], ["4800²", "4900", "5000", None]),
    ],
)
def test_with_labels_typed_cells_masks_only_missing_values(tmp_path, cells, expected):
    stars = make_flat_spectra([1, 2, 3, 4], name=list("abcd"))
    rows = "".join(f"{name},{cell}\n" for name, cell in zip("abcd", cells, strict=True))
    values = snn.with_labels(stars, write_text(tmp_path, "name,label\n" + rows)).meta["label"]
    assert values.tolist() == expected
    assert type(values.tolist()[0]) is type(expected[0])


def test_with_labels_possible_thousands_separators_stay_text(tmp_path):
    Table({"name": ["a", "b"], "teff": ["4,290", "900"]}).write(tmp_path / "labels.ecsv")
    stars = snn.with_labels(make_flat_spectra([1], name="a"), tmp_path / "labels.ecsv")
    assert stars.meta["teff"].tolist() == ["4,290"]
