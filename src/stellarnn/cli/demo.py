"""The command `demo`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .._utils.flags import Flag
from .._utils.formatting import format_with_error
from .inputs import ReadArguments, open_inputs
from .options import Seed
from .terminal import print_table, show_progress

if TYPE_CHECKING:
    from astropy.table import Column, QTable

    from ..diva.demo import Demo
    from ..spectra.container import Spectra

_COMPARED_TARGETS = ("teff", "logg", "mh")


def run_demo(
    read_arguments: ReadArguments,
    files: Annotated[
        list[Path] | None, typer.Argument(help="Files or directories with spectra of real stars.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Train the DIVA paper's networks on simulated spectra, and measure real stars."""
    from ..diva.demo import Demo, check_observable

    with open_inputs(files, read_arguments) as inputs:
        batches = inputs.map_spectra(check_observable)
        with show_progress("Training") as progress:
            demo = Demo(seed, progress)
        _print_held_out_errors(demo)
        if batches:
            _print_user_stars(demo, batches)
        _print_gaia_examples()
        _print_optical_examples()


def _print_held_out_errors(demo: Demo) -> None:
    from ..diva.demo import FRAME_COUNT, V_MAG
    from ..diva.features import PARAMETER_FORMATS, PARAMETER_LABELS

    shape = "-".join(map(str, demo.committee.networks[0].layers))
    print(
        f"Observed the library with DIVA at V = {V_MAG}, {FRAME_COUNT} frames, "
        "E(B-V) from 0 to 1.\n"
        f"Trained {demo.committee.members} networks of {shape} by conjugate gradients "
        f"on {len(demo.training.X):,} observations."
    )
    print_table(
        f"Mean absolute errors on {len(demo.held_out.X):,} observations of held-out models "
        "(simulated)",
        ("Range", *PARAMETER_LABELS),
        ("s", *PARAMETER_FORMATS.values()),
        demo.compute_errors(),
    )
    print("[M/H] is scored as in the paper: below 8000 K, from -0.3 up.")


def _print_user_stars(demo: Demo, batches: Sequence[Spectra]) -> None:
    from ..diva.features import PARAMETER_LABELS
    from ..spectra.metadata import get_display_names

    rows = []
    for spectra in batches:
        names = get_display_names(spectra.meta, len(spectra))
        estimates = demo.estimate(spectra)
        for name, path, parameters in zip(names, spectra.meta["file"], estimates, strict=True):
            rows.append((name, Path(path).name, *parameters))
    print_table(
        "The given stars, observed in the same way",
        ("Name", "File", *PARAMETER_LABELS),
        ("s", "s", ".0f", ".2f", ".2f", ".3f"),
        rows,
    )


def _print_gaia_examples() -> None:
    from .._loader import load
    from ..io.examples import gaia_coefficient_examples
    from ..spectra.container import Spectra

    spectra = Spectra.from_gaia(gaia_coefficient_examples())
    _print_comparison(
        "Real Gaia stars, which the shipped model was not trained on, beside APOGEE's labels",
        name_title="Gaia star",
        names=spectra.meta["note"],
        results=load("gaia-xp").predict(spectra),
        published_columns=[spectra.meta[f"apogee_{target}"] for target in _COMPARED_TARGETS],
    )
    print("The last two were made from bright, ordinary stars.")


def _print_optical_examples() -> None:
    from .. import optical
    from ..io.examples import optical_examples

    spectra = optical_examples()
    with show_progress("Training for the spectrograph") as progress:
        results = optical.estimate(spectra, progress=progress)
    names = [
        f"{star['name']}: {estimated_type} ({star['spectral_type']})"
        for star, estimated_type in zip(spectra.meta, results["spectral_type"], strict=True)
    ]
    _print_comparison(
        "Optical spectra in raw counts, made from MILES stars that the method was trained on",
        name_title="Star: type (published)",
        names=names,
        results=results,
        published_columns=[spectra.meta[target] for target in _COMPARED_TARGETS],
    )


def _print_comparison(
    title: str,
    name_title: str,
    names: Sequence[str],
    results: QTable,
    published_columns: Sequence[Column],
) -> None:
    """Print each of the compared targets in `results` next to its published values."""
    import numpy as np

    columns: list[Sequence[object]] = [names]
    for target, published in zip(_COMPARED_TARGETS, published_columns, strict=True):
        estimates = np.asarray(results[target])
        errors = np.asarray(results[f"{target}_error"])
        columns.append(list(map(format_with_error, estimates, errors, strict=True)))
        columns.append(list(np.ma.filled(published, np.nan)))
    columns.append([Flag(int(flags)).name or "" for flags in results["flags"]])
    print_table(
        title,
        (name_title, "Teff", "Publ.", "log g", "Publ.", "[M/H]", "Publ.", "Flags"),
        ("s", "", ".0f", "", ".2f", "", ".2f", "s"),
        zip(*columns, strict=True),
    )
