"""Rebuild the three IRAS models, and the table of their cross-validated accuracy in the manual.

Usage: python tools/train_iras.py lrs.csv

The file holds uncorrected F_λ, with the labels lrs_class, kwok_class and volk_class.
"""

import sys
from pathlib import Path

import numpy as np
from doc_tables import rewrite_tables
from iras_scores import (
    CrossValidation,
    assign_folds,
    build_accuracy_table,
    count_agreement,
    cross_validate,
    read_lrs_spectra,
)

import stellarnn as snn
from stellarnn.iras.instrument import MODEL_RANGES_UM, resample_to_channels
from stellarnn.iras.recipe import train_classifier

MODEL_DIRECTORY = Path(__file__).parents[1] / "src/stellarnn/model/data"


def train_final_model(name: str, stars: snn.Spectra, validation: CrossValidation) -> snn.Model:
    """Train the model `name` on all `stars`. Its calibration and scores come from `validation`."""
    scores = {
        "stars": len(stars),
        "cross_validated": count_agreement(validation.predicted, stars.meta),
    }
    flux = resample_to_channels(stars)
    return train_classifier(
        flux, stars.meta, name, temperature=validation.temperature, scores=scores
    )


def print_validation(name: str, stars: snn.Spectra, validation: CrossValidation) -> None:
    is_fold_0 = assign_folds(stars.meta) == 0
    print(name)
    print("  all folds:", count_agreement(validation.predicted, stars.meta))
    print("  fold 0:", count_agreement(validation.predicted[is_fold_0], stars.meta[is_fold_0]))
    print(f"  unfamiliar: {np.mean(validation.predicted < 0):.1%}")
    print(f"  ambiguous: {np.mean((validation.flags & snn.Flag.AMBIGUOUS) > 0):.1%}")


def main(path: Path) -> None:
    stars = read_lrs_spectra(path)
    validations = {}
    for name in MODEL_RANGES_UM:
        validations[name] = cross_validate(name, stars)
        print_validation(name, stars, validations[name])
        model = train_final_model(name, stars, validations[name])
        model.save(MODEL_DIRECTORY / f"{name}.fits", overwrite=True)
    rewrite_tables({"iras_accuracy": build_accuracy_table(stars, validations)})


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
