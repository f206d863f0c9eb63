"""Score the default DIVA model on CALSPEC stars at V = 12, and measure its systematic errors.

Usage: python tools/score_calspec.py DIRECTORY

DIRECTORY contains the spectra, and labels.csv with the columns file, teff, logg, mh and ebv.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from astropy.table import Table
from scipy.optimize import brentq

import stellarnn as snn
from stellarnn import diva
from stellarnn.model.targets import Target

NOISE_DRAW_COUNT = 50  # for each star
TARGET_COVERAGE = 0.683  # of a 1 σ interval
MAX_ERROR_FLOOR = 5


def fit_error_floor(residuals: np.ndarray, errors: np.ndarray) -> float:
    """Return the value to add in quadrature to `errors`, so that they cover 68% of `residuals`."""

    def compute_excess_coverage(floor: float) -> float:
        return np.mean(residuals <= np.hypot(errors, floor)) - TARGET_COVERAGE

    if compute_excess_coverage(0) > 0:
        return 0
    return brentq(compute_excess_coverage, 0, MAX_ERROR_FLOOR)


def fit_leave_one_out_floors(residuals: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return, for each star, the error floor that is fitted to all other stars, as (n_stars, 1)."""
    floors = [
        fit_error_floor(np.delete(residuals, star, axis=0), np.delete(errors, star, axis=0))
        for star in range(len(residuals))
    ]
    return np.array(floors)[:, None]


def predict_noisy_copies(
    model: snn.Model, paths: list[Path]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Observe each spectrum in `paths` many times, and return the model's estimates.

    The values and the errors have shape (n_stars, n_draws, n_targets), and the flags have shape
    (n_stars, n_draws). The errors exclude the model's error floors.
    """
    targets = tuple(replace(target, error_floor=0) for target in model.targets)
    model_without_floors = replace(model, targets=targets)
    predictions = []
    for seed, path in enumerate(paths):
        copies = snn.read(path)[np.zeros(NOISE_DRAW_COUNT, int)]
        predictions.append(model_without_floors.predict_arrays(diva.observe(copies, seed=seed)))
    values, errors, flags = zip(*predictions, strict=True)
    return np.array(values), np.array(errors), np.array(flags)


def print_scores(target: Target, values: np.ndarray, errors: np.ndarray, true: np.ndarray) -> None:
    """Print the mean absolute error of `target`, its error floor and the coverage of its errors.

    `values` and `errors` have shape (n_stars, n_draws), and `true` has shape (n_stars, 1).
    """
    residuals = np.abs(values - true)
    if target.is_log:
        # The score is relative to the label, but the model's floor is relative to its estimate.
        star_scores = np.mean(residuals / true, axis=1)
        residuals = residuals / values
        errors = errors / values
    else:
        star_scores = np.mean(residuals, axis=1)

    standard_error = star_scores.std() / len(star_scores) ** 0.5
    floors = fit_leave_one_out_floors(residuals, errors)
    coverage_without_floor = np.mean(residuals <= errors)
    coverage_with_floor = np.mean(residuals <= np.hypot(errors, floors))
    print(
        f"{target.name}: error {star_scores.mean():.4f} ± {standard_error:.4f}; "
        f"floor {fit_error_floor(residuals, errors):.3f} (shipped {target.error_floor}); "
        f"coverage {coverage_without_floor:.0%} without a floor, "
        f"{coverage_with_floor:.0%} with the leave-one-out floor"
    )


def main(directory: Path) -> None:
    labels = Table.read(directory / "labels.csv")
    model = snn.load("diva-field")
    values, errors, flags = predict_noisy_copies(
        model, [directory / name for name in labels["file"]]
    )
    print(f"{len(labels)} stars; flagged: {np.mean(flags > 0):.1%}")
    for index, target in enumerate(model.targets):
        true = np.asarray(labels[target.name])[:, None]
        print_scores(target, values[..., index], errors[..., index], true)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
