"""Rebuild the model "gaia-xp", the example stars, and the figure and tables of its model card.

Usage: python tools/train_gaia.py DATA_DIRECTORY

docs/models/gaia.md lists the files in DATA_DIRECTORY, with their sources.
"""

import sys
from pathlib import Path

from doc_tables import rewrite_tables
from gaia_examples import write_examples
from gaia_figure import plot_test_stars
from gaia_scores import compute_tables

import stellarnn as snn
from stellarnn.gaia.recipe import train_model
from stellarnn.report.plots import save_figure

ROOT = Path(__file__).parents[1]
MODEL_PATH = ROOT / "src/stellarnn/model/data/gaia-xp.fits"


def main(data_directory: Path) -> None:
    train_model(data_directory).save(MODEL_PATH, overwrite=True)
    model = snn.load(MODEL_PATH)  # the scores must be those of the stored model
    write_examples(data_directory, ROOT / "src/stellarnn/io/data")
    save_figure(
        plot_test_stars(model, data_directory), ROOT / "docs/models/gaia.png", overwrite=True
    )
    rewrite_tables(compute_tables(model, data_directory))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
