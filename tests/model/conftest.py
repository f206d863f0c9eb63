import pytest
from model_helpers import train_toy_classifier, train_toy_regressor

import stellarnn as snn


@pytest.fixture(scope="session")
def gaia_model():
    return snn.load("gaia-xp")


@pytest.fixture(scope="session")
def regressor():
    return train_toy_regressor()


@pytest.fixture(scope="session")
def classifier():
    return train_toy_classifier()
