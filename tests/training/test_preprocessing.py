import numpy as np
from training_helpers import make_toy_rows

from stellarnn.model.feature_layout import FeatureLayout
from stellarnn.model.inputs import InputArrays, SpectralInput
from stellarnn.training.preprocessing import compute_features, fit_preprocessing


def test_fit_preprocessing_ignored_shape_suppressed_in_components():
    rows = InputArrays(make_toy_rows(200).values)
    slope = np.linspace(-1, 1, 40)
    tilted = InputArrays(rows.values * np.exp(0.2 * slope, dtype=np.float32))
    model_input = SpectralInput(600 + 200 * slope, "Jy", np.arange(40))

    def compute_max_change(ignored_shapes):
        steps = fit_preprocessing(
            model_input,
            rows,
            noise_groups={"flux": 1},
            component_count=5,
            whitening=0.3,
            ignored_shapes=ignored_shapes,
        )
        change = compute_features(steps, tilted) - compute_features(steps, rows)
        return abs(change[:, FeatureLayout.from_steps(steps, 40).components]).max()

    # Some change remains, because the asinh step only approximates a logarithm.
    assert compute_max_change(slope) < 0.5 * compute_max_change(None)
