"""Export the Gaia model, and run it in ONNX Runtime, which needs no Python."""

import tempfile
from pathlib import Path

import onnxruntime

import stellarnn as snn

with tempfile.TemporaryDirectory() as directory:
    snn.load("gaia-xp").to_onnx(Path(directory) / "gaia-xp.onnx")
    session = onnxruntime.InferenceSession(Path(directory) / "gaia-xp.onnx")

stars = snn.gaia_examples()[:3]
inputs = {"flux": stars.flux.value, "flux_error": stars.error.value}
estimates, errors, flags = session.run(None, inputs)
print("Teff:", estimates[:, 0].round(), "±", errors[:, 0].round(), "flags:", flags)
