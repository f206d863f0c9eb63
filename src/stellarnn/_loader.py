"""Resolve the name of a shipped model, or the path of a model file, to its `Predictor`."""

import os
from pathlib import Path

from ._utils.output_files import PathLike
from .model.predictor import Predictor
from .model.serialization import model_file

_OPTICAL_NAME = "optical"
_INFRARED_NAMES = ("iras", "iras-short", "iras-long")


def load(source: PathLike) -> Predictor:
    """Return a shipped predictor, or the model in a file.

    Parameters
    ----------
    source : str or pathlib.Path
        The path of a file that `stellarnn.Model.save` wrote, or one of the names ``"gaia-xp"``,
        ``"diva-field"``, ``"diva-grid"``, ``"iras"``, ``"iras-short"``, ``"iras-long"`` and
        ``"optical"``. A name takes precedence over a file with the same name.

    Returns
    -------
    stellarnn.Predictor
        A `stellarnn.Model`, except for ``"optical"``, which trains a model for each spectrograph.
        ``"optical"`` predicts as `stellarnn.optical.estimate` does, and ``"iras"`` as
        `stellarnn.iras.classify` does.

    Raises
    ------
    TypeError
        If ``source`` is neither a string nor a path.
    FileNotFoundError
        If ``source`` is neither a shipped name nor an existing file.
    ValueError
        If the file is not a model, is corrupted, or needs a later version of stellarnn.

    Notes
    -----
    The three infrared models flag pure noise as ``UNFAMILIAR``, and ``"iras"`` passes spectra with
    a partial range to ``"iras-short"`` or ``"iras-long"``. These two steps run in Python, so a
    saved copy, an ONNX graph and the C API lack them.
    """
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"source must be a path or the name of a shipped model, not {source!r}")
    # A workflow is imported only when it is requested, which keeps the other models fast to load.
    if source == _OPTICAL_NAME:
        from .optical.predictor import OpticalPredictor

        return OpticalPredictor()
    if source in _INFRARED_NAMES:
        from .iras.predictor import load_infrared_model

        return load_infrared_model(source)
    if source not in list_shipped_names() and not Path(source).expanduser().exists():
        names = ", ".join(list_shipped_names())
        raise FileNotFoundError(f"{source}: no such file, nor one of the shipped models ({names})")
    return model_file.load_model(source)


def list_shipped_names() -> list[str]:
    """Return the names that `load` accepts in place of a path."""
    return [*model_file.list_shipped_names(), _OPTICAL_NAME]


def is_predictor_source(source: str) -> bool:
    """Return whether `source` is a shipped name, or a file with the header of a model."""
    return source in list_shipped_names() or model_file.is_model(source)
