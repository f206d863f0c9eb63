import numpy as np
import pytest

from stellarnn._core.net.mlp import Mlp
from stellarnn._core.train.objective import compute_loss_and_gradient

X = np.zeros((5, 3), np.float32)
WEIGHTS = np.zeros(8, np.float32)


@pytest.fixture
def mlp():
    return Mlp([3, 2], "tanh", "squared")


def test_get_data_wrong_size_raises(mlp):
    with pytest.raises(ValueError, match=r"float32 array of 8 values, got .* shape \(7,\)"):
        mlp.predict(np.zeros(7, np.float32), X, 1)


@pytest.mark.parametrize(("shape", "message"), [((5, 3), "2 columns"), ((4, 2), "5 rows")])
def test_view_matrix_wrong_shape_raises(mlp, shape, message):
    examples = (X, np.zeros(shape, np.float32), None, None)
    with pytest.raises(ValueError, match=message):
        compute_loss_and_gradient(mlp, WEIGHTS, examples, 0, 1)
