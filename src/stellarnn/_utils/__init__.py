"""Utilities for every layer: argument validation, limits, threads, atomic writes and noise."""
