import numpy as np

from stellarnn.training.outlier_classes import concatenate_outliers, label_outliers


def test_concatenate_outliers_keeps_row_order_and_classes():
    mixed = label_outliers(np.array([[0.0], [1.0]]), np.array(["quasar", "noise"]))
    outliers = concatenate_outliers([mixed, label_outliers(np.array([[2.0]]), "quasar")])
    assert outliers.rows.values.ravel().tolist() == [0, 1, 2]
    assert list(outliers) == ["noise", "quasar"]
    assert outliers["quasar"].values.ravel().tolist() == [0, 2]
    assert "spike" not in outliers
