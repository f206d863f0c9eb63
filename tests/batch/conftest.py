import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from batch_helpers import CATALOGUE_ROW_COUNT, ROWS_PER_CATALOGUE_FILE, repeat_spectra

import stellarnn as snn
from stellarnn.tables import chunks, streaming_writer


@pytest.fixture(autouse=True)
def use_small_chunks(monkeypatch, tmp_path):
    """Split even small files into several chunks, and work in a temporary directory."""
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1 << 16)
    monkeypatch.setattr(streaming_writer, "_ROWS_PER_WRITE", 50)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def catalogue(tmp_path_factory, xp_spectra):
    """A directory with the same stars in each format that can be streamed, numbered from 0."""
    directory = tmp_path_factory.mktemp("catalogue")
    stars = repeat_spectra(xp_spectra, ROWS_PER_CATALOGUE_FILE)
    source_ids = np.arange(CATALOGUE_ROW_COUNT).reshape(-1, ROWS_PER_CATALOGUE_FILE)
    csv_table, ecsv_table, fits_table, heap_table, parquet_table = (
        Table({"source_id": ids, "flux": stars.flux, "flux_error": stars.error})
        for ids in source_ids
    )
    write_gzipped_csv(csv_table, directory / "xp.csv.gz")
    ecsv_table.write(directory / "xp.ecsv")
    fits_table.write(directory / "xp.fits")
    write_variable_length_fits(heap_table, directory / "xp.heap.fits")
    parquet_table.write(directory / "xp.parquet")
    return directory


@pytest.fixture(scope="session")
def catalogue_teff(xp_spectra):
    """The Teff that gaia-xp estimates for each star in `catalogue`."""
    teff = snn.load("gaia-xp").predict(xp_spectra)["teff"].value
    return np.tile(teff, CATALOGUE_ROW_COUNT // len(xp_spectra))


def write_gzipped_csv(table, path):
    for name in ("flux", "flux_error"):
        table[name] = [str(row) for row in table[name].value.tolist()]
    table.to_pandas().to_csv(path, index=False)


def write_variable_length_fits(table, path):
    columns = [
        fits.Column("flux", "PE()", array=list(table["flux"].value)),
        fits.Column("flux_error", "PE()", array=list(table["flux_error"].value)),
        fits.Column("source_id", "K", array=table["source_id"]),
    ]
    fits.BinTableHDU.from_columns(columns).writeto(path)
