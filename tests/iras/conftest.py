import pytest

from stellarnn import iras


@pytest.fixture(scope="session")
def simulated():
    """Return 200 simulated spectra of each class."""
    return iras.simulate(3400, seed=77)
