"""Most optical tests use the one model that the example stars need, which is trained only once."""

import pytest

import stellarnn as snn
from stellarnn import optical
from stellarnn.optical.spectrograph_config import SpectrographConfig


@pytest.fixture(scope="session")
def stars():
    """Return the example stars, which cover 400 to 700 nm at R = 500."""
    return snn.optical_examples()


@pytest.fixture(scope="session")
def config():
    """Return the configuration of the example stars."""
    return SpectrographConfig(start=400.0, stop=700.0, fwhm=1.144)


@pytest.fixture(scope="session")
def baseline(stars):
    """Return the results for the unmodified example stars."""
    return optical.estimate(stars, 500)
