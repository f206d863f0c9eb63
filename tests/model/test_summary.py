"""The summary that ``stellarnn info`` prints for a model."""

import re

from stellarnn.model.serialization.model_file import load_model
from stellarnn.model.summary import summarize_model


def test_summarize_model_regressor_lists_inputs_and_targets(gaia_model):
    summary = summarize_model(gaia_model)
    assert summary["needs"].startswith("calibrated flux, 336-1020 nm")
    assert summary["also uses"] == "j_mag, h_mag, k_mag"
    assert re.fullmatch(r"trained from .* K; mean absolute error .*%", summary["target teff"])
    assert "accuracy" not in summary


def test_summarize_model_classifier_lists_classes():
    model = load_model("iras")
    summary = summarize_model(model)
    assert re.fullmatch(r"\d+ of \d+ spectra", summary["correct group"])
    for label, description in zip(model.classes.labels, model.classes.descriptions, strict=True):
        assert summary[f"class {label}"].startswith(description)
