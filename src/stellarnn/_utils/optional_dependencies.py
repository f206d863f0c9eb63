"""Checks for the packages that only an extra installs."""

from importlib.util import find_spec
from typing import NamedTuple


class _Extra(NamedTuple):
    """The modules that an extra provides, and the argument of pip that installs them."""

    modules: tuple[str, ...]
    requirement: str


_EXTRAS = {
    "parquet": _Extra(("pyarrow",), "pyarrow"),
    "dask": _Extra(("dask", "distributed"), '"dask[distributed]"'),
    "onnx": _Extra(("onnx",), "onnx"),
    "specutils": _Extra(("specutils",), "specutils"),
}


def require_extra(name: str) -> None:
    """Raise `ModuleNotFoundError`, with the pip command, unless the extra `name` is installed."""
    extra = _EXTRAS[name]
    if not all(find_spec(module) for module in extra.modules):
        raise ModuleNotFoundError(
            f"this feature needs the {name} extra: pip install {extra.requirement}"
        )
