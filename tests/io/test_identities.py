"""Tests of the evidence that is required to merge files, extensions and rows."""

import logging

import astropy.units as u
import pytest
from astropy.io import fits
from astropy.table import Table
from file_helpers import NM
from format_helpers import make_arm

import stellarnn as snn
from stellarnn.batch.inputs import InputSet
from stellarnn.batch.problems import ProblemLog, Severity
from stellarnn.io.discovery import list_files
from stellarnn.io.options import ReadOptions

BLUE, RED = slice(55), slice(50, None)


def read_inputs(path, join=False):
    """Return the number of spectra that a command reads from `path`, and its merge notices."""
    problems = []
    inputs = InputSet(list_files(path, False), ReadOptions(join=join), ProblemLog(problems.append))
    spectrum_count = sum(map(len, inputs.read_spectra()))
    assert all(problem.severity is Severity.MERGED for problem in problems), problems
    return spectrum_count, [problem.message for problem in problems]


def write_arm(path, samples, **cards):
    path.parent.mkdir(parents=True, exist_ok=True)
    make_arm(samples, None, **cards).writeto(path)


def make_cards(ra, dec=45.0):
    return {"OBJECT": "Field 7", "RA": ra, "DEC": dec}


CARD_CASES = [
    ({"OBJECT": "Vega"}, {"OBJECT": "Vega"}, 1),
    ({"OBJECT": "unknown"}, {"OBJECT": "unknown"}, 2),
    ({"OBJECT": "Object"}, {"OBJECT": "Object"}, 2),
    ({}, {}, 2),
    (make_cards(10.0), make_cards(10.0002), 1),
    (make_cards(10.0), make_cards("00:40:00.0", "+45:00:00"), 1),
    (make_cards(10.0), make_cards(10.001), 2),
    (make_cards("00:40:00"), make_cards("00:40:01"), 2),
    ({"SOURCEID": 1, "TARGNAME": "A"}, {"SOURCEID": 1, "TARGNAME": "A"}, 1),
    ({"SOURCEID": 1, "TARGNAME": "A"}, {"SOURCEID": 1, "TARGNAME": "B"}, 2),
    ({"OBJECT": "M67", "TARGNAME": "A"}, {"OBJECT": "M67", "TARGNAME": "B"}, 2),
    ({"SOURCEID": 123456}, {"SOURCEID": 123456}, 1),
]


@pytest.mark.parametrize(
    ("blue_cards", "red_cards", "expected_count"),
    [*CARD_CASES, ({"SOURCEID": 1}, {"SOURCEID": 1}, 2), ({"OBJECT": "ab"}, {"OBJECT": "ab"}, 1)],
)
def test_files_merged_only_on_evidence(tmp_path, blue_cards, red_cards, expected_count):
    write_arm(tmp_path / "1" / "ab.fits", BLUE, **blue_cards)
    write_arm(tmp_path / "2" / "ab.fits", RED, **red_cards)
    spectrum_count, notices = read_inputs(tmp_path)
    assert spectrum_count == expected_count
    assert len(notices) == 2 - expected_count


@pytest.mark.parametrize(("blue_cards", "red_cards", "expected_count"), CARD_CASES)
def test_extensions_merged_only_on_evidence(tmp_path, blue_cards, red_cards, expected_count):
    arms = [make_arm(BLUE, "SCI", **blue_cards), make_arm(RED, "SCI", **red_cards)]
    fits.HDUList([fits.PrimaryHDU(), *arms]).writeto(tmp_path / "mask.fits")
    spectrum_count, notices = read_inputs(tmp_path)
    assert spectrum_count == expected_count
    assert len(notices) == 2 - expected_count


@pytest.mark.parametrize(("names", "expected_count"), [("BLUE RED", 1), ("SLIT1 SLIT2", 2)])
@pytest.mark.parametrize("cards", [{}, {"OBJECT": "Field 7"}])
def test_extensions_named_as_slits_not_merged(tmp_path, names, cards, expected_count):
    blue_name, red_name = names.split()
    arms = [make_arm(BLUE, blue_name, **cards), make_arm(RED, red_name, **cards)]
    fits.HDUList([fits.PrimaryHDU(), *arms]).writeto(tmp_path / "mask.fits")
    assert read_inputs(tmp_path)[0] == expected_count


@pytest.mark.parametrize("directory", ["jwst-two-stars", "same-file-name", "same-object"])
@pytest.mark.parametrize("join", [False, True])
def test_two_stars_stay_separate(faults_directory, directory, join):
    assert read_inputs(faults_directory / "open" / directory, join) == (2, [])


@pytest.mark.parametrize(
    "paths",
    [
        "blue/spec red/spec",
        "blue/hd_1 red/hd_1 blue/hd_2 red/hd_2",
        "a/night/blue a/night/red b/night/blue b/night/red",
    ],
)
def test_join_arms_in_directories_merged_by_target(tmp_path, paths):
    for path in paths.split():
        write_arm(tmp_path / f"{path}.fits", BLUE if "blue" in path else RED)
    assert read_inputs(tmp_path, join=True)[0] == paths.count("blue")


def test_rows_of_two_tables_merged_only_where_positions_agree(tmp_path):
    for name, nm, ra in [("blue", NM[:15], [10, 20]), ("red", NM[15:], [10, 21])]:
        columns = {"name": ["A", "B"], "ra": ra, "dec": [5, 5]}
        arrays = {"wavelength": [nm, nm] * u.nm, "flux": [nm, nm] * u.Jy}
        Table(columns | arrays).write(tmp_path / f"{name}.fits")
    notice = f"merged {tmp_path / 'blue.fits'}, {tmp_path / 'red.fits'} as A"
    assert read_inputs(tmp_path) == (3, [notice])


@pytest.mark.parametrize(
    ("column", "values", "expected_count"),
    [("ra", (10, 10.1), 2), ("ra", (10, 10.0001), 1), ("star_id", ("A", "B"), 2)],
)
def test_sample_rows_split_where_objects_disagree(tmp_path, column, values, expected_count):
    table = Table({"wavelength": NM * u.nm, "flux": NM * u.Jy})
    table["object"] = "Field 7"
    table["dec"] = 5
    table[column] = [values[0]] * 15 + [values[1]] * (len(NM) - 15)
    table.write(tmp_path / "mask.fits")
    assert read_inputs(tmp_path)[0] == expected_count


def test_read_merge_logged_at_info(tmp_path, caplog):
    write_arm(tmp_path / "a.fits", BLUE, OBJECT="Vega")
    write_arm(tmp_path / "b.fits", RED, OBJECT="Vega")
    with caplog.at_level(logging.INFO, "stellarnn"):
        snn.read(tmp_path)
    message = f"stellarnn merged {tmp_path / 'a.fits'}, {tmp_path / 'b.fits'} as Vega"
    assert caplog.record_tuples == [("stellarnn", logging.INFO, message)]


def test_read_mastar_labels_joined_by_mangaid(tmp_path, faults_directory):
    spectra = snn.read(faults_directory / "open" / "mastar.fits")
    (tmp_path / "labels.csv").write_text("MANGAID,teff\n3-222,5000\n3-111,4000\n")
    labelled = snn.with_labels(spectra, tmp_path / "labels.csv")
    assert list(labelled.meta["teff"]) == [4000, 5000]


def write_table_arm(path, samples, flux_unit=u.Jy, **identifiers):
    path.parent.mkdir(parents=True, exist_ok=True)
    table = Table({"wavelength": NM[samples] * u.nm, "flux": NM[samples] * flux_unit})
    for column, value in identifiers.items():
        table[column] = value
    table.write(path)


@pytest.mark.parametrize(("column", "value"), [("source_id", 123456), ("object", "Vega")])
def test_files_named_after_identifier_column_merged(tmp_path, column, value):
    write_table_arm(tmp_path / "blue" / f"{value}.ecsv", slice(15), **{column: value})
    write_table_arm(tmp_path / "red" / f"{value}.ecsv", slice(15, None), **{column: value})
    assert read_inputs(tmp_path)[0] == 1


@pytest.mark.parametrize("field_columns", [{}, {"object": "Field 7"}])
@pytest.mark.parametrize("join", [False, True])
def test_files_named_after_different_identifiers_not_merged(tmp_path, field_columns, join):
    write_table_arm(tmp_path / "HD1.ecsv", slice(15), star_id="HD1", **field_columns)
    write_table_arm(tmp_path / "HD2.ecsv", slice(15, None), star_id="HD2", **field_columns)
    assert read_inputs(tmp_path, join) == (2, [])


def test_read_spectra_unmergeable_arms_reported_and_other_files_kept(tmp_path):
    write_table_arm(tmp_path / "blue.ecsv", slice(15), name="Vega")
    write_table_arm(tmp_path / "red.ecsv", slice(15, None), u.adu, name="Vega")
    write_table_arm(tmp_path / "other.ecsv", slice(None), name="Deneb")
    problems = []
    options = ReadOptions(any_flux=True)
    inputs = InputSet(list_files(tmp_path, False), options, ProblemLog(problems.append))
    assert [batch.meta["name"][0] for batch in inputs.read_spectra()] == ["Deneb"]
    [problem] = problems
    assert problem.severity is Severity.ERROR
    assert "blue.ecsv" in str(problem)
    assert "red.ecsv" in str(problem)
