"""Run the Gaia model on a directory of files, with output that can be resumed."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import stellarnn as snn

with tempfile.TemporaryDirectory() as directory:
    input_directory = Path(directory) / "spectra"
    output_directory = Path(directory) / "results"
    input_directory.mkdir()
    for index in range(3):
        snn.gaia_examples()[index::3].write(input_directory / f"{index}.fits")
    # Add "--workers", "8", or "--scheduler" and an address, to distribute the work.
    command = ["predict", "gaia-xp", input_directory, "-o", output_directory, "--parts"]
    subprocess.run([sys.executable, "-m", "stellarnn", *command], check=True)
    print(pd.read_parquet(output_directory)[["source_id", "teff", "teff_error", "flags"]])
