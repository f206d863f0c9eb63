"""The commands under `stellarnn iras`."""

import typer

from ..registration import add_command
from . import classify, reproduce, simulate

app = typer.Typer(help="Simulate and classify mid-infrared spectra in the 17 IRAS LRS classes.")
add_command(app, "simulate", simulate.simulate_spectra)
add_command(app, "classify", classify.classify_spectra)
add_command(app, "reproduce", reproduce.reproduce_paper)
