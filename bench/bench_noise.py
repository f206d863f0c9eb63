"""Poisson noise plus read noise, against NumPy, PyTorch and GalSim."""

import galsim
import numpy as np
import pytest
import torch

import stellarnn as snn
from stellarnn import diva

READ_NOISE = 2


def compare_noise(compare_speed, workload, means):
    """Check the distribution of each library's noise on `means`, and then time them."""
    rng = np.random.default_rng(0)
    galsim_rng = galsim.BaseDeviate(1)
    tensor = torch.from_numpy(means)

    def run_stellarnn():
        return snn.add_noise(means, READ_NOISE, threads=1)

    def run_numpy():
        draws = rng.normal(0, READ_NOISE, means.shape)
        draws += rng.poisson(means)
        return draws

    def run_torch():
        return torch.poisson(tensor).add_(torch.randn_like(tensor), alpha=READ_NOISE).numpy()

    def run_galsim():
        image = galsim.Image(means.reshape(len(means), -1).copy())
        image.addNoise(galsim.CCDNoise(galsim_rng, gain=1, read_noise=READ_NOISE))
        return image.array.reshape(means.shape)

    baselines = {"NumPy": run_numpy, "PyTorch": run_torch, "GalSim": run_galsim}
    for draw in (run_stellarnn, *baselines.values()):
        z_scores = (draw() - means) / np.sqrt(means + READ_NOISE**2)
        assert (z_scores.mean(), z_scores.std()) == pytest.approx((0, 1), abs=0.01)
    compare_speed(workload, run_stellarnn, baselines, rounds=5)


def test_frames(compare_speed):
    frames = diva.render(snn.library()[::150], v_mag=12) + diva.Instrument().background
    compare_noise(compare_speed, f"Noise on {len(frames)} DIVA frames", frames)


@pytest.mark.parametrize("mean", [0.01, 1, 20, 30, 1000, 1e6])
def test_constant_mean(compare_speed, mean):
    means = np.full((1000, 1000), mean, np.float32)
    compare_noise(compare_speed, f"Noise on a million means of {mean:,.7g}", means)
