"""Training on real Gaia stars, and predicting a catalogue of them from FITS."""

import math
import subprocess
import sys

import numpy as np
import torch
from astropy.io import fits
from astropy.table import Table

import stellarnn as snn

TARGETS = ["teff", "logg", "mh"]
# (members, epochs), from the cheapest to the most expensive.
TRAINING_EFFORTS = ((1, 20), (1, 35), (1, 60), (2, 40), (2, 74), (4, 74))
TORCH_WIDTH = 96
TORCH_EPOCHS = 60
TORCH_BATCH_SIZE = 256
CATALOGUE_ROW_COUNT = 1_000_000
ROWS_PER_BLOCK = 10_000
FITS_BLOCK_BYTES = 2880

# Arguments: the ONNX file, the input catalogue and the output file.
ONNX_RUNTIME_SCRIPT = """
import sys

import numpy as np
import onnxruntime
from astropy.io import fits
from astropy.table import Table

graph_path, input_path, output_path = sys.argv[1:]
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(graph_path, options)
catalogue = fits.getdata(input_path)
results = []
for start in range(0, len(catalogue), 512):
    rows = slice(start, start + 512)
    inputs = {name: catalogue[name][rows].astype("f4") for name in ("flux", "flux_error")}
    results.append(session.run(None, inputs))
values, errors, flags = map(np.concatenate, zip(*results))
Table([catalogue["source_id"], *values.T, *errors.T, flags]).write(output_path, overwrite=True)
"""


def get_labels(stars):
    return np.column_stack([stars.meta[name] for name in TARGETS])


def compute_errors(estimates, stars):
    return np.abs(estimates - get_labels(stars)).mean(axis=0)


def compress_flux(stars):
    flux = stars.flux.value
    return np.arcsinh(flux / np.abs(flux).mean(axis=1, keepdims=True))


def fit_projection(flux):
    """Return a function from compressed flux to partly whitened principal components."""
    centre = flux.mean(axis=0)
    _, singular_values, components = np.linalg.svd(flux[::4] - centre, full_matrices=False)
    basis = components[:TORCH_WIDTH].T / singular_values[:TORCH_WIDTH] ** 0.3
    basis /= ((flux - centre) @ basis[:, 10]).std()
    return lambda new_flux: torch.tensor((new_flux - centre) @ basis)


def fit_torch_network(X, Y):
    """Train one network with GELU, AdamW, a one-cycle learning rate and a Huber loss."""
    torch.manual_seed(0)
    layers = []
    for _ in range(4):
        layers += [torch.nn.Linear(TORCH_WIDTH, TORCH_WIDTH), torch.nn.GELU()]
    network = torch.nn.Sequential(*layers, torch.nn.Linear(TORCH_WIDTH, len(TARGETS)))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    step_count = TORCH_EPOCHS * math.ceil(len(X) / TORCH_BATCH_SIZE)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, step_count)
    for _ in range(TORCH_EPOCHS):
        for rows in torch.randperm(len(X)).split(TORCH_BATCH_SIZE):
            optimiser.zero_grad()
            torch.nn.functional.smooth_l1_loss(network(X[rows]), Y[rows], beta=0.05).backward()
            optimiser.step()
            scheduler.step()
    return network


def run_torch(training_stars, test_stars):
    """Train on `training_stars`, and return the estimates for `test_stars`."""
    flux = compress_flux(training_stars)
    project = fit_projection(flux)
    labels = get_labels(training_stars)
    label_mean = labels.mean(axis=0)
    label_std = labels.std(axis=0)
    network = fit_torch_network(project(flux), torch.tensor((labels - label_mean) / label_std))
    return network(project(compress_flux(test_stars))).detach().numpy() * label_std + label_mean


def run_stellarnn(training_stars, test_stars, effort):
    members, epochs = effort
    model = snn.train(training_stars, members=members, epochs=epochs)
    estimates, _, _ = model.predict_arrays(test_stars)
    return estimates


def choose_effort(training_stars, tuning_stars):
    """Return the cheapest effort that matches the accuracy of PyTorch on `tuning_stars`."""
    torch_errors = compute_errors(run_torch(training_stars, tuning_stars), tuning_stars)
    for effort in TRAINING_EFFORTS:
        errors = compute_errors(run_stellarnn(training_stars, tuning_stars, effort), tuning_stars)
        if np.mean(errors / torch_errors) <= 1:
            return effort
    return TRAINING_EFFORTS[-1]


def test_training(compare_speed, data_directory):
    stars = snn.read(data_directory / "gaia/xp-apogee.fits.gz")
    order = np.random.default_rng(123).permutation(len(stars))
    training_stars = stars[order[:-6000]]
    tuning_stars = stars[order[-6000:-3000]]
    test_stars = stars[order[-3000:]]
    effort = choose_effort(training_stars, tuning_stars)

    torch_errors = compute_errors(run_torch(training_stars, test_stars), test_stars)
    errors = compute_errors(run_stellarnn(training_stars, test_stars, effort), test_stars)
    error_ratio = np.mean(errors / torch_errors)
    assert error_ratio < 1.02
    compare_speed(
        f"Training on Gaia XP to equal accuracy (error ratio {error_ratio:.2f})",
        lambda: run_stellarnn(training_stars, test_stars, effort),
        {"PyTorch": lambda: run_torch(training_stars, test_stars)},
        rounds=2,
    )


def write_catalogue(path, row_count):
    """Write a FITS table that repeats one block of example stars, in bounded memory."""
    examples = snn.gaia_examples()
    stars = examples[np.arange(ROWS_PER_BLOCK) % len(examples)]
    columns = {"source_id": range(ROWS_PER_BLOCK), "flux": stars.flux, "flux_error": stars.error}
    hdu = fits.BinTableHDU(Table(columns))
    block = np.asarray(hdu.data).astype(hdu.data.dtype.newbyteorder(">")).tobytes()
    hdu.header["NAXIS2"] = row_count
    with path.open("wb") as file:
        file.write((fits.PrimaryHDU().header.tostring() + hdu.header.tostring()).encode())
        file.writelines([block] * (row_count // ROWS_PER_BLOCK))
        file.write(bytes(-file.tell() % FITS_BLOCK_BYTES))


def test_catalogue(compare_speed, tmp_path):
    input_path = tmp_path / "xp.fits"
    graph_path = tmp_path / "gaia-xp.onnx"
    output_path = tmp_path / "stellarnn.fits"
    baseline_path = tmp_path / "baseline.fits"
    write_catalogue(input_path, CATALOGUE_ROW_COUNT)
    snn.load("gaia-xp").to_onnx(graph_path)

    arguments = ["predict", "gaia-xp", input_path, "-o", output_path, "--overwrite"]
    command = [sys.executable, "-m", "stellarnn", *arguments]
    baseline_arguments = [graph_path, input_path, baseline_path]
    baseline_command = [sys.executable, "-c", ONNX_RUNTIME_SCRIPT, *baseline_arguments]
    try:
        compare_speed(
            "A million XP spectra, FITS to FITS",
            lambda: subprocess.check_call(command),
            {"Astropy and ONNX Runtime": lambda: subprocess.check_call(baseline_command)},
            rounds=1,
        )
    finally:
        input_path.unlink()
    baseline_teff = Table.read(baseline_path).columns[1]
    assert np.abs(Table.read(output_path)["teff"] - baseline_teff).max() < 0.6
