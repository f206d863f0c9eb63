"""The command `info`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from .._utils.formatting import sanitize_text
from .inputs import ReadArguments


def print_info(
    read_arguments: ReadArguments,
    file: Annotated[
        Path | None, typer.Argument(help="A model's name or file, or a file of spectra.")
    ] = None,
) -> None:
    """Describe a model, or how a file is read. Without a file, describe this installation."""
    if file is None:
        _print_installation()
        return
    from .._loader import is_predictor_source
    from ..io.reader import describe_file

    if is_predictor_source(str(file)):
        summary = _summarize_predictor(str(file))
    else:
        summary = describe_file(file, read_arguments.to_read_options())
    for title, value in summary.items():
        print(sanitize_text(f"{title}: {value}"))


def _print_installation() -> None:
    from .. import _core
    from .._core.base.bfloat16 import HAS_BFLOAT16
    from .._utils.threads import count_available_threads
    from .._utils.version import __version__

    print(f"stellarnn {__version__}")
    print(f"instruction set: {_core.isa}")
    print(f"available: {', '.join(_core.list_instruction_sets())} (choose with STELLARNN_ISA)")
    print(f"bfloat16: {'yes' if HAS_BFLOAT16 else 'no; float32 is used instead'}")
    print(f"threads: {count_available_threads()}")


def _summarize_predictor(source: str) -> Mapping[str, object]:
    from .._loader import load
    from ..model.model import Model
    from ..model.summary import summarize_model

    predictor = load(source)
    if isinstance(predictor, Model):
        return summarize_model(predictor)
    from ..optical.predictor import OpticalPredictor

    assert isinstance(predictor, OpticalPredictor)
    return predictor.summarize()
