"""Tests of Gaia's XP_CONTINUOUS tables, with GaiaXPy as the reference."""

import gc
import gzip
import shutil
import tracemalloc
import zipfile

import numpy as np
import pytest
from astropy.table import Table
from format_helpers import GAIAXPY_WARNINGS
from numpy.testing import assert_allclose, assert_array_equal
from support import import_optional, write_coefficients

import stellarnn as snn
from stellarnn.io.discovery import InputFile
from stellarnn.io.options import ReadOptions
from stellarnn.io.reader import read_file
from stellarnn.spectra.container import concatenate_spectra

pytestmark = pytest.mark.filterwarnings(*GAIAXPY_WARNINGS)

ARCHIVE_FILES = [
    *(f"XP_CONTINUOUS_RAW.{suffix}" for suffix in ("csv", "ecsv", "fits", "xml")),
    *(
        f"XP_CONTINUOUS_RAW_missing_BP_dr3int6.{suffix}"
        for suffix in ("csv", "ecsv", "fits", "xml")
    ),
    "XP_CONTINUOUS_RAW_plain.xml",
    "XP_CONTINUOUS_RAW_with_missing_BP.csv",
]
REQUIRED_COLUMNS = ["source_id", "bp_coefficients", "rp_coefficients"]


@pytest.fixture
def table():
    return snn.gaia_coefficient_examples()


@pytest.fixture
def data_frame(table):
    """The required columns of `table`, as the result of a query in pandas."""
    pandas = import_optional("pandas")
    return pandas.DataFrame({name: list(table[name]) for name in REQUIRED_COLUMNS})


@pytest.fixture
def bulk_file(data_directory):
    [path] = data_directory.glob("gaia/continuous/XpContinuous*.csv.gz")
    return path


def split_bulk_file(path):
    """Return the header and the last row of the gzipped file `path`, as bytes."""
    *header_lines, row = gzip.decompress(path.read_bytes()).splitlines(keepends=True)
    return b"".join(header_lines), row


def assert_matches_gaiaxpy(path):
    expected, expected_nm = import_optional("gaiaxpy").calibrate(str(path), save_file=False)
    expected_flux = np.stack(expected["flux"])
    expected_error = np.stack(expected["flux_error"])
    actual = snn.read(path)
    assert_allclose(actual.grid.nm, expected_nm)
    assert_array_equal(actual.meta["source_id"], expected["source_id"])
    assert_array_equal(actual.mask, np.isnan(expected_flux))
    assert np.nanmax(abs(actual.flux.value - expected_flux) / expected_error) < 1e-3
    assert np.nanmax(abs(actual.error.value - expected_error) / expected_error) < 1e-3


@pytest.mark.parametrize("name", ARCHIVE_FILES)
def test_read_archive_file_matches_gaiaxpy(data_directory, name):
    assert_matches_gaiaxpy(data_directory / "gaia/continuous" / name)


def test_read_synthetic_file_matches_gaiaxpy(tmp_path):
    write_coefficients(tmp_path / "a.csv")
    assert_matches_gaiaxpy(tmp_path / "a.csv")


def test_predict_bulk_file_skips_truncated_row(bulk_file, run_cli, tmp_path):
    header, row = split_bulk_file(bulk_file)
    truncated_row = row[: len(row) // 2] + b'"\n'
    content = header + row * 40 + truncated_row + row * 40
    (tmp_path / bulk_file.name).write_bytes(gzip.compress(content, compresslevel=1))
    output_path = tmp_path / "a.ecsv"
    status, _, stderr_lines = run_cli("predict", "gaia-xp", tmp_path, "-o", output_path)
    assert status == 1
    assert len(stderr_lines) == 1
    expected_teff = snn.load("gaia-xp").predict(snn.read(bulk_file))["teff"][0].value
    assert_array_equal(Table.read(output_path)["teff"], [expected_teff] * 80)


def test_iter_read_bulk_file_frees_chunks_without_gc(bulk_file, tmp_path):
    header, row = split_bulk_file(bulk_file)
    path = tmp_path / "a.csv"
    path.write_bytes(header + row * 2000)
    gc.disable()
    tracemalloc.start()
    try:
        allocated_bytes = [tracemalloc.get_traced_memory()[0] for _ in snn.iter_read(path)]
    finally:
        tracemalloc.stop()
        gc.enable()
    assert allocated_bytes[5] < allocated_bytes[2] + 5e6


@pytest.mark.parametrize("is_zipped", [False, True])
def test_read_download_with_both_products_deduplicates_stars(
    tmp_path, table, xp_spectra, is_zipped
):
    directory = tmp_path / "download"
    directory.mkdir()
    for index in range(2):
        table[[index]].write(directory / f"XP_CONTINUOUS-Gaia DR3 {index}.fits")
    xp_spectra[0].write(directory / "XP_SAMPLED-Gaia DR3 0.fits")
    path = shutil.make_archive(directory, "zip", directory) if is_zipped else directory
    assert sorted(snn.read(path).meta["source_id"]) == sorted(table["source_id"][:2])


def test_from_gaia_without_error_columns(table, data_frame):
    with_errors = snn.Spectra.from_gaia(table)
    without_errors = snn.Spectra.from_gaia(data_frame)
    assert with_errors.error.shape == (6, 343)
    assert without_errors.error is None
    assert_array_equal(without_errors.flux, with_errors.flux)


def test_from_gaia_accepts_series_and_empty_column(table, data_frame):
    data_frame["k_mag"] = None
    first_star = snn.Spectra.from_gaia(data_frame.iloc[0])
    assert_array_equal(first_star.flux, snn.Spectra.from_gaia(table).flux[:1])
    assert snn.load("gaia-xp").predict(snn.Spectra.from_gaia(data_frame))["flags"][0] == 0


def test_from_gaia_missing_column_raises(table):
    with pytest.raises(ValueError, match="needs the XP_CONTINUOUS columns rp_coefficients"):
        snn.Spectra.from_gaia(table["source_id", "bp_coefficients"])


def test_from_gaia_float_source_id_raises(data_frame):
    with pytest.raises(ValueError, match="lose its last digits"):
        snn.Spectra.from_gaia(data_frame.astype({"source_id": float}))


def test_from_gaia_dr4_rejected_by_dr3_model(table):
    dr4_table = table[REQUIRED_COLUMNS]
    dr4_table["bp_coefficients"] = dr4_table["bp_coefficients"][:, :51]
    stars = snn.Spectra.from_gaia(dr4_table)
    assert stars.flux.shape == (6, 685)
    with pytest.raises(ValueError, match="DR4"):
        snn.load("gaia-xp").predict(stars)


def test_predict_dr3_with_dr4_model_raises(xp_spectra):
    dr4_stars = xp_spectra[:]
    dr4_stars.meta["data_release"] = "Gaia DR4"
    model = snn.train(dr4_stars, "teff", members=1, epochs=1)
    with pytest.raises(ValueError, match="of Gaia DR4, but these are from Gaia DR3"):
        model.predict(xp_spectra)


def test_read_elided_correlations_count_as_absent(faults_directory):
    path = faults_directory / "open/gaia-elided-correlations.csv"
    table = Table.read(path)
    table.remove_columns(["bp_coefficient_correlations", "rp_coefficient_correlations"])
    expected = snn.Spectra.from_gaia(table)
    actual = snn.read(path)
    assert len(actual) == 2
    assert_array_equal(actual.flux, expected.flux)
    assert_allclose(actual.error, expected.error, rtol=1e-5)


def read_with_row_errors(tmp_path, bp_lengths, suffix=".csv"):
    """Return the spectra and the row errors of a file whose rows have `bp_lengths`."""

    def format_array(length):
        return '"[' + ",".join(["1.5"] * length) + ']"'

    lines = ["source_id,bp_coefficients,bp_coefficient_errors,rp_coefficients"]
    for source_id, length in enumerate(bp_lengths):
        lines.append(
            f"{source_id},{format_array(length)},{format_array(length)},{format_array(55)}"
        )
    path = tmp_path / "bulk.csv"
    path.write_text("\n".join(lines))
    if suffix == ".zip":
        with zipfile.ZipFile(tmp_path / "bulk.zip", "w") as archive:
            archive.write(path, path.name)
    elif suffix == ".fits":
        bp = np.array([np.full(length, 1.5) for length in bp_lengths], object)
        columns = [np.arange(len(bp)), bp, np.full((len(bp), 55), 1.5)]
        Table(columns, names=REQUIRED_COLUMNS).write(tmp_path / "bulk.fits")
    path = path.with_suffix(suffix)
    row_errors = []
    parts = read_file(InputFile(str(path)), ReadOptions(), pytest.fail, row_errors)
    return concatenate_spectra([part for part in parts if len(part)]), row_errors


@pytest.mark.parametrize("chunk_bytes", [1, 1 << 20])
@pytest.mark.parametrize("length", [51, 20])
@pytest.mark.parametrize("short_row", [0, 1, 3])
def test_read_short_row_costs_only_itself(tmp_path, monkeypatch, chunk_bytes, length, short_row):
    monkeypatch.setattr("stellarnn.tables.chunks.CHUNK_BYTES", chunk_bytes)
    bp_lengths = [length if row == short_row else 55 for row in range(4)]
    stars, row_errors = read_with_row_errors(tmp_path, bp_lengths)
    assert list(stars.meta["source_id"]) == [row for row in range(4) if row != short_row]
    [message] = row_errors
    assert f"line {short_row + 2}: bp_coefficients has {length} values, not 55" in message


@pytest.mark.parametrize("suffix", [".zip", ".fits"])
@pytest.mark.parametrize("short_row", [0, 1, 3])
def test_read_short_row_alone_in_chunk_rejected(tmp_path, monkeypatch, suffix, short_row):
    monkeypatch.setattr("stellarnn.tables.chunks.CHUNK_BYTES", 1)
    bp_lengths = [51 if row == short_row else 55 for row in range(4)]
    stars, row_errors = read_with_row_errors(tmp_path, bp_lengths, suffix)
    assert list(stars.meta["source_id"]) == [row for row in range(4) if row != short_row]
    [message] = row_errors
    assert "bp_coefficients has 51 values, not 55" in message


def test_read_dr4_chunks_of_one_row_stay_dr4(tmp_path, monkeypatch):
    monkeypatch.setattr("stellarnn.tables.chunks.CHUNK_BYTES", 1)
    stars, row_errors = read_with_row_errors(tmp_path, [51, 51])
    assert stars.flux.shape == (2, 685)
    assert not row_errors
