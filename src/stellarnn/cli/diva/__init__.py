"""The commands under `stellarnn diva`."""

import typer

from ..registration import add_command
from . import estimate, forecast, reproduce, simulate, train

app = typer.Typer(help="Simulate and analyse the DIVA satellite and other slitless spectrographs.")
add_command(app, "simulate", simulate.simulate_observations)
add_command(app, "estimate", estimate.estimate_parameters)
add_command(app, "train", train.train_model)
add_command(app, "reproduce", reproduce.reproduce_paper)
add_command(app, "forecast", forecast.forecast_accuracy)
