import pytest
from support import write_atlas


@pytest.fixture(scope="session")
def atlas(tmp_path_factory, small_library):
    """A directory of model spectra in the layout of STScI's Kurucz atlas."""
    return write_atlas(tmp_path_factory.mktemp("models") / "k93", small_library)
