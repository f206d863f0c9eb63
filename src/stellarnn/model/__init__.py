"""Inference with trained models: their inputs, preprocessing, results, inspection and files."""
