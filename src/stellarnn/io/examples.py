"""The example spectra that are installed with stellarnn."""

from importlib.resources import files

from astropy.table import Table

from ..spectra.container import Spectra
from .reader import read


def gaia_examples() -> Spectra:
    """Load 24 real Gaia DR3 XP spectra with labels from APOGEE.

    The model ``"gaia-xp"`` was not trained on these stars.

    Returns
    -------
    `stellarnn.Spectra`
        The sampled spectra and their errors, with identifiers and labels in ``meta``.
    """
    return _read_example("gaia-examples.fits")


def optical_examples() -> Spectra:
    """Load 8 real stars of the MILES library with their published labels.

    The spectra were smoothed to R = 500, and given noise, a wavelength shift and an instrumental
    response. These stars are part of the training data of the optical models.

    Returns
    -------
    `stellarnn.Spectra`
        The spectra, with names and labels in ``meta``.
    """
    return _read_example("optical-examples.fits")


def gaia_coefficient_examples() -> Table:
    """Load 6 rows like those that a query for Gaia's XP_CONTINUOUS product returns.

    The coefficients were fitted to real sampled spectra.

    Returns
    -------
    `~astropy.table.Table`
        An input for `stellarnn.Spectra.from_gaia`. The column ``note`` describes each star, or
        how its row was made.
    """
    return Table.read(_get_example_path("gaia-coefficients.fits"), character_as_bytes=False)


def _get_example_path(name: str) -> str:
    return str(files(__package__) / "data" / name)


def _read_example(name: str) -> Spectra:
    spectra = read(_get_example_path(name))
    spectra.meta.remove_column("file")
    return spectra
