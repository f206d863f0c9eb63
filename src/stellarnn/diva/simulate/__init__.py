"""Simulate the frames and observations that an instrument records from spectra."""
