"""Estimate stellar parameters from the observations of DIVA or a similar instrument."""

import os
from collections.abc import Sequence

from astropy.table import QTable

from .._utils.output_files import PathLike
from ..model.model import Model
from ..model.predictor import Predictor
from ..model.serialization.model_file import load_model
from ..synthetic.priors import PRIORS
from .observations import Observations


def estimate(
    observations: Observations,
    prior: str = "field",
    model: Predictor | PathLike | None = None,
    threads: int | None = None,
    *,
    interval: float | None = None,
    keep: str | Sequence[str] = (),
) -> QTable:
    """Estimate the effective temperature, gravity, metallicity and reddening of observed stars.

    Parameters
    ----------
    observations : stellarnn.diva.Observations
        From `stellarnn.diva.observe`, `stellarnn.diva.extract` or ``Observations.read``.
    prior : {"field", "grid"}, default "field"
        Selects the shipped model. ``"field"`` is for real stars. ``"grid"`` is for stars that are
        distributed as the library's are, and takes the model spectra as exact.
    model : stellarnn.Model, str or pathlib.Path, optional
        A model from `stellarnn.diva.train`, or its file, to use in place of a shipped one.
    threads : int, optional
        The maximum number of threads. By default, all cores may be used.
    interval : float, optional
        A probability from 0.01 to 0.9999, such as 0.95. It adds the columns ``<target>_low`` and
        ``<target>_high``, which enclose that fraction of the true values.
    keep : str or sequence of str, default ()
        Columns of ``observations.meta`` to copy, in addition to the identifiers.

    Returns
    -------
    astropy.table.QTable
        One row for each star: the identifiers; ``teff`` in K, ``logg``, ``mh`` and ``ebv`` in
        magnitudes, each with its ``_error``; and ``flags``, the bits of `stellarnn.Flag`.

    Raises
    ------
    TypeError
        If ``observations`` or ``model`` has another type.
    ValueError
        If ``prior`` is unknown, or the model was trained for another instrument.
    FileNotFoundError
        If ``model`` is a path that does not exist.
    """
    if model is None:
        model = load_shipped_model(prior)
    elif isinstance(model, str | os.PathLike):
        model = load_model(model)
    elif not isinstance(model, Predictor):
        raise TypeError(
            f"model must be a Model, as from diva.train, or its path, not {type(model).__name__}"
        )
    return model.predict(observations, threads, interval=interval, keep=keep)


def load_shipped_model(prior: object) -> Model:
    """Return the DIVA model that was trained with `prior`, which is "field" or "grid"."""
    if not isinstance(prior, str) or prior not in PRIORS:
        raise ValueError(
            f"prior must be 'field' or 'grid', not {prior!r}; "
            "diva.train creates a model for another prior"
        )
    return load_model(f"diva-{prior}")
