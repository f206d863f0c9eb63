"""From Gaia's coefficients to parameters, against GaiaXPy, which only computes the spectra."""

import gzip

import gaiaxpy
import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

import stellarnn as snn

STAR_COUNT = 4000


def predict_batches(batches):
    return [snn.load("gaia-xp").predict(batch) for batch in batches]


def assert_same_flux(spectra, gaiaxpy_result):
    difference = spectra.flux.value - np.stack(gaiaxpy_result["flux"])
    assert np.max(abs(difference) / spectra.error.value) < 1e-3


def write_bulk_file(path, example_path):
    """Write copies of the one star in `example_path`, each with a different identifier."""
    *header_lines, row = gzip.decompress(example_path.read_bytes()).splitlines(keepends=True)
    _, _, other_cells = row.partition(b",")
    rows = [b"%d,%b" % (index + 1, other_cells) for index in range(STAR_COUNT)]
    path.write_bytes(gzip.compress(b"".join(header_lines + rows), compresslevel=6))


@pytest.mark.filterwarnings("ignore")
def test_bulk_file(compare_speed, data_directory, tmp_path):
    [example_path] = data_directory.glob("gaia/continuous/XpContinuous*.csv.gz")
    path = tmp_path / example_path.name
    write_bulk_file(path, example_path)

    def run_gaiaxpy():
        return gaiaxpy.calibrate(str(path), save_file=False)[0]

    assert_same_flux(snn.read(path), run_gaiaxpy())
    compare_speed(
        f"A bulk file of {STAR_COUNT:,} XP coefficients to parameters",
        lambda: predict_batches(snn.iter_read(path)),
        {"GaiaXPy": run_gaiaxpy},
        rounds=2,
    )


@pytest.mark.filterwarnings("ignore")
def test_coefficients_in_memory(compare_speed, data_directory):
    stored = Table.read(data_directory / "gaia/xp-nebulae.fits.gz")
    stored = stored[np.arange(STAR_COUNT) % len(stored)]
    table = Table()
    for name, column in stored.columns.items():
        table[name] = np.ascontiguousarray(column, column.dtype.newbyteorder("="))
    frame = pd.DataFrame({name: list(table[name].value) for name in table.colnames})

    def run_gaiaxpy():
        return gaiaxpy.calibrate(frame, save_file=False)[0]

    assert_same_flux(snn.Spectra.from_gaia(table), run_gaiaxpy())
    compare_speed(
        f"{STAR_COUNT:,} XP coefficients in memory to parameters",
        lambda: predict_batches([snn.Spectra.from_gaia(table)]),
        {"GaiaXPy": run_gaiaxpy},
        rounds=2,
    )
