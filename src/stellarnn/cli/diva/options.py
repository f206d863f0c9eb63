"""Define the options that the `diva` commands share, and load what they name."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ...diva.instrument.design import Instrument
    from ...spectra.container import Spectra

INSTRUMENT_HELP = "A TOML file, or diva, euclid, roman, roman-prism, csst, star-analyser or prism."

InstrumentPath = Annotated[Path | None, typer.Option("--instrument", help=INSTRUMENT_HELP)]
LibraryPath = Annotated[
    Path | None,
    typer.Option(
        "--library",
        help="A file or directory of model spectra (BaSeL, Kurucz). [default: the built-in ones]",
    ),
]
Prior = Annotated[
    str, typer.Option(help="field for real stars, or grid for stars distributed as the library's.")
]
FrameCount = Annotated[
    int | None,
    typer.Option(help="The number of summed frames. [default: the instrument's, 100 for DIVA]"),
]
Band = Annotated[
    str, typer.Option(help="The band of --v-mag: U, B, V, R, I, J, H, K, G, YE, JE or HE.")
]
Extraction = Annotated[
    str, typer.Option(help="profile for weighted extraction, or sum for the paper's sum of rows.")
]


def load_library(path: Path | None) -> Spectra:
    """Return the model spectra in `path`, or the built-in library for None."""
    from ...io.reader import read
    from ...spectra.model_library import library

    return library() if path is None else read(path)


def list_library_files(path: Path | None) -> list[str]:
    """Return the files that `load_library(path)` reads, so that no output replaces them."""
    from ...io.discovery import list_files

    return [] if path is None else [file.path for file in list_files(path)]


def load_instrument(path: Path | None) -> Instrument:
    """Return the instrument in the TOML file or preset `path`, or DIVA for None."""
    from ...diva.instrument.design import Instrument

    return Instrument() if path is None else Instrument.from_toml(path)
