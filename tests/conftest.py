"""Fixtures that tests of several packages use."""

import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import stellarnn as snn
from stellarnn.cli import main
from stellarnn.gaia.stars import group_stars, load_labelled_stars, remove_magnitudes

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


def require_directory(directory):
    """Return `directory`. If it is missing, skip the test, or fail it where data are required."""
    if directory.is_dir():
        return directory
    message = f"The test data in {directory} are missing; set STELLARNN_TEST_DATA"
    if os.environ.get("STELLARNN_REQUIRE_TEST_DATA"):
        pytest.fail(message, pytrace=False)
    pytest.skip(message)


@pytest.fixture(scope="session", autouse=True)
def _isolated_cache(tmp_path_factory):
    """Use a temporary cache of optical models, which all workers of one run share."""
    run_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        run_directory = run_directory.parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STELLARNN_CACHE", str(run_directory / "cache"))
        yield


@pytest.fixture(scope="session")
def data_directory():
    """The directory of real spectra and model grids, which are not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    return require_directory(Path(os.environ.get("STELLARNN_TEST_DATA", default)))


@pytest.fixture(scope="session")
def faults_directory(data_directory):
    """The directory of small files in the layouts of archives and pipelines."""
    return require_directory(data_directory.parent / "faults")


@pytest.fixture(scope="session")
def library():
    return snn.library()


@pytest.fixture(scope="session")
def select_dwarfs(library):
    """A function that returns the solar-metallicity dwarfs of the given temperatures."""
    is_solar_dwarf = (library.meta["logg"] == 4.5) & (library.meta["mh"] == 0)

    def select_dwarfs(*teffs):
        indices = [(is_solar_dwarf & (library.meta["teff"] == teff)).argmax() for teff in teffs]
        return library[indices]

    return select_dwarfs


@pytest.fixture(scope="session")
def small_library(library):
    """A regular grid of 108 Sun-like models."""
    meta = library.meta
    is_near_solar_mh = np.isin(meta["mh"].round(2), [-0.3, 0, 0.3])
    return library[(abs(meta["teff"] - 5875) < 700) & (meta["logg"] >= 2.5) & is_near_solar_mh]


@pytest.fixture(scope="session")
def xp_spectra():
    """The real Gaia spectra that come with stellarnn."""
    return snn.gaia_examples()


@pytest.fixture(scope="session")
def apogee_stars(data_directory):
    """Real, cool Gaia stars without 2MASS: the training set of "gaia-xp", and its test set."""
    split = load_labelled_stars(data_directory / "gaia")
    return [remove_magnitudes(group_stars(stars).cool) for stars in split]


@pytest.fixture(scope="session")
def lrs_spectra(data_directory):
    """The real, labelled IRAS spectra."""
    return snn.read(data_directory / "iras/lrs.csv", wavelength_unit="um", flux_unit="W / (m2 um)")


@pytest.fixture
def run_cli(monkeypatch, capsys):
    """A function that runs `stellarnn`, and returns the exit status, stdout and stderr's lines."""

    def run_cli(*arguments):
        monkeypatch.setattr("sys.argv", ["stellarnn", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        stdout, stderr = capsys.readouterr()
        return exit_info.value.code or 0, stdout, stderr.splitlines()

    return run_cli
