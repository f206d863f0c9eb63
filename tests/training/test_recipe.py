import numpy as np
from numpy.testing import assert_array_equal
from training_helpers import make_toy_rows

from stellarnn.training.augmentation import add_noise
from stellarnn.training.batch import Batch
from stellarnn.training.recipe import ExampleSource, TrainingData


def test_draw_examples_depends_only_on_version_and_seed():
    examples = Batch(make_toy_rows(5), np.zeros((5, 1)))
    data = TrainingData(sources=[ExampleSource(lambda _: examples, [add_noise])], version_count=2)
    first_version = data.draw_examples(0, seed=3).rows.values
    assert (data.draw_examples(1, seed=3).rows.values != first_version).any()
    assert_array_equal(data.draw_examples(0, seed=3).rows.values, first_version)
