import pytest

from stellarnn.papers.diva.study import Study


@pytest.fixture(scope="session")
def small_study(small_library):
    """A quick study of solar-type models, which lie in the Teff ranges L2 and L3."""
    return Study(small_library, seed=0, quick=True)
