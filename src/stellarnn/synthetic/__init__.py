"""Simulated stars, non-stellar objects, spectrographs, priors and model error."""
