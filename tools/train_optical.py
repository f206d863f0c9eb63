"""Rebuild the weights that generate the optical models' training stars, and the example stars.

Usage: python tools/train_optical.py LIBRARY_DIRECTORY

docs/models/optical.md lists the files of LIBRARY_DIRECTORY, with their sources.
"""

import sys
from pathlib import Path

from optical_observing import CASES, observe_stars
from optical_stars import load_training_stars, read_library
from optical_weights import fit_spectrum_model, fit_type_network

PACKAGE_DIRECTORY = Path(__file__).parents[1] / "src/stellarnn"
WEIGHTS_PATH = PACKAGE_DIRECTORY / "synthetic/data/empirical.npz"
EXAMPLES_PATH = PACKAGE_DIRECTORY / "io/data/optical-examples.fits"
EXAMPLE_TYPES = ("B2IV", "A5V", "F5V", "G2V", "K0III", "K4III", "K5V", "M2III")


def write_weights(library_directory: Path) -> None:
    """Fit the weights to all the library stars, and write them into the package."""
    stars = load_training_stars(library_directory)
    weights = fit_type_network(fit_spectrum_model(stars), stars)
    weights.write(WEIGHTS_PATH)
    print(f"{WEIGHTS_PATH}: {WEIGHTS_PATH.stat().st_size / 1e6:.2f} MB")


def write_examples(library_directory: Path) -> None:
    """Write a simulated observation of the first MILES star of each of `EXAMPLE_TYPES`."""
    miles = read_library(library_directory, "miles")
    types = [str(text).replace(" ", "") for text in miles.meta["spectral_type"]]
    stars = miles[[types.index(spectral_type) for spectral_type in EXAMPLE_TYPES]]
    stars.meta.keep_columns(["name", "spectral_type", "teff", "logg", "mh"])
    observe_stars(stars, CASES[0]).write(EXAMPLES_PATH, overwrite=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_weights(Path(sys.argv[1]))
    write_examples(Path(sys.argv[1]))
