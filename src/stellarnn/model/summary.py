"""A readable summary of a model: its training, the input that it needs, and its accuracy."""

from itertools import zip_longest
from typing import Any

from ..spectra.grid import format_range
from .model import Model
from .targets import Classes, Target

# The title in the summary of each entry of ``scores["cross_validated"]``, which IRAS models have.
_CROSS_VALIDATION_TITLES = {"letters": "correct group", "classes": "correct class"}


def summarize_model(model: Model) -> dict[str, object]:
    """Return the lines that ``stellarnn info`` prints, by title. Empty ones are left out."""
    scores = model.scores
    summary = {
        "model": model.name,
        "description": model.description,
        "checksum": model.checksum,
        "trained on": f"{scores['trained_on']:,} spectra" if "trained_on" in scores else "",
        "needs": _describe_input(model),
        "also uses": ", ".join(auxiliary_input.name for auxiliary_input in model.input.auxiliary),
        "scored on": f"{scores['stars']:,} other spectra" if "stars" in scores else "",
        "accuracy": f"{scores['accuracy']:.1%}" if "accuracy" in scores else "",
    }
    summary |= _describe_cross_validation(scores)
    if model.classes:
        summary |= _describe_classes(model.classes, scores)
    for target in model.targets:
        summary[f"target {target.name}"] = _describe_target(target, scores)
    return {title: text for title, text in summary.items() if text}


def _describe_input(model: Model) -> str:
    """Return the kind of flux and the wavelength range that `model` needs."""
    if model.wavelength is None:
        return model.input.data_description
    wavelength_nm = model.wavelength.value
    flux_kind = "any kind of flux" if model.input.any_continuum else model.flux_kind
    wavelength_range = format_range(wavelength_nm.min(), wavelength_nm.max())
    return f"{flux_kind}, {wavelength_range}, resampled to {len(wavelength_nm):,} samples"


def _describe_cross_validation(scores: dict[str, Any]) -> dict[str, str]:
    """Return a line for each cross-validated count in `scores`."""
    counts_by_key = scores.get("cross_validated", {})
    lines = {}
    for key, title in _CROSS_VALIDATION_TITLES.items():
        if counts_by_key.get(key):
            correct_count, total_count = counts_by_key[key]
            lines[title] = f"{correct_count} of {total_count} spectra"
    return lines


def _describe_classes(classes: Classes, scores: dict[str, Any]) -> dict[str, str]:
    """Return a line for each class, with its description and its recall if they are known."""
    lines = {}
    recalls = scores.get("recalls", ())
    for label, description, recall in zip_longest(classes.labels, classes.descriptions, recalls):
        phrases = [description] if description else []
        if recall:
            correct_count, total_count = recall
            phrases.append(f"{correct_count} of {total_count} correct")
        lines[f"class {label}"] = "; ".join(phrases) or "unscored"
    return lines


def _describe_target(target: Target, scores: dict[str, Any]) -> str:
    """Return the training range of `target`, and its scores if they are known."""
    low, high = target.label_range
    text = f"trained from {low:.4g} to {high:.4g} {target.unit}".strip()
    target_scores = scores.get("targets", {}).get(target.name)
    if target_scores:
        text += f"; mean absolute error {target_scores['error']:.3g}"
        text += f", coverage {target_scores['coverage']:.0%}"
    return text
