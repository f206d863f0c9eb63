import pytest
from diva_helpers import repeat_star

from stellarnn import diva


@pytest.fixture(scope="session")
def expose_copies(select_dwarfs):
    """A function that returns a number of noisy images of one star, each of 3 frames at V = 11."""

    def expose(image_count):
        return diva.expose(
            repeat_star(select_dwarfs(4500), image_count), v_mag=11, frames=3, seed=1
        )

    return expose
