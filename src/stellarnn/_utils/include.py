"""The location of the C API's header files."""

from pathlib import Path


def get_include() -> str:
    """Return the directory to add to a compiler's include path for the C API.

    Returns
    -------
    str
        The directory that contains ``stellarnn.h`` and ``stellarnn_api.pxd``.
    """
    return str(Path(__file__).parents[1] / "include")
