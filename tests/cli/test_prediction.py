"""The options of the commands that predict, and their behaviour on difficult input."""

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from numpy.testing import assert_allclose

import stellarnn as snn
from stellarnn import Flag, iras

# Each sequence of commands turns in.fits into out.ecsv.
COMMANDS_BY_WORKFLOW = {
    "gaia": [("predict", "gaia-xp", "in.fits", "-o", "out.ecsv")],
    "diva": [
        ("diva", "simulate", "in.fits", "--no-noise", "-o", "observed.fits"),
        ("diva", "estimate", "observed.fits", "-o", "out.ecsv"),
    ],
    "iras": [("iras", "classify", "in.fits", "-o", "out.ecsv")],
}


@pytest.fixture(params=COMMANDS_BY_WORKFLOW)
def workflow(request):
    return request.param


@pytest.fixture
def stars(workflow, xp_spectra, select_dwarfs):
    """Three spectra that suit the workflow, without errors or metadata."""
    if workflow == "gaia":
        spectra = xp_spectra[:3]
    elif workflow == "diva":
        spectra = select_dwarfs(5000, 6000, 9000)
    else:
        spectra = iras.simulate(3, labels=6)
    return snn.Spectra(spectra.wavelength, spectra.flux.astype(float))


@pytest.fixture
def run_workflow(workflow, run_cli):
    """A function from spectra to the workflow's table, or to its error message.

    The table has an extra column "value", with the main result of the workflow.
    """

    def run_commands(spectra):
        spectra.write("in.fits", overwrite=True)
        for command in COMMANDS_BY_WORKFLOW[workflow]:
            status, _, errors = run_cli(*command, "--overwrite")
            if status:
                assert (status, len(errors)) == (2, 1)
                return errors[0]
        table = Table.read("out.ecsv")
        table["value"] = table["probability" if workflow == "iras" else "teff"]
        return table

    return run_commands


def test_results_invariant_to_units_order_and_level(stars, run_workflow):
    flux = 1e-25 * stars.flux.to(u.Jy, u.spectral_density(stars.wavelength))
    converted = snn.Spectra(stars.wavelength.to(u.Hz, u.spectral())[::-1], flux[:, ::-1])
    assert_allclose(run_workflow(converted)["value"], run_workflow(stars)["value"], rtol=1e-3)


def test_bad_samples_leave_other_rows_unchanged(stars, run_workflow):
    flux = stars.flux.copy()
    flux[0, flux.shape[1] // 2] = np.inf
    flux[1] = np.nan
    table = run_workflow(snn.Spectra(stars.wavelength, flux))
    assert table["flags"][0] == Flag.INCOMPLETE
    assert table["flags"][1] & Flag.UNUSABLE
    assert table["value"][2] == run_workflow(stars)["value"][2]


def test_short_range_error_names_both_ranges(run_workflow):
    error = run_workflow(snn.Spectra(np.arange(400, 701) * u.nm, np.ones(301) * u.Jy))
    assert "needs" in error
    assert "400-700 nm" in error


def test_noise_flagged(stars, run_workflow):
    noise = np.random.default_rng(0).normal(1, 1, stars.flux.shape)
    flags = run_workflow(snn.Spectra(stars.wavelength, noise * stars.flux.unit))["flags"]
    assert (flags & (Flag.UNFAMILIAR | Flag.UNUSABLE)).all()


def test_empty_file_gives_empty_table(stars, run_workflow):
    assert len(run_workflow(stars[:0])) == 0


def test_single_spectrum_keeps_identifiers(stars, run_workflow):
    meta = {"name": "=1+1", "source_id": 2**62 + 1}
    table = run_workflow(snn.Spectra(stars.wavelength, stars.flux[0], meta=meta))
    assert list(table.iterrows("name", "source_id")) == [("=1+1", 2**62 + 1)]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("optical", ("--parts", "-o", "parts"), "--parts is not supported for optical"),
        ("optical", ("--workers", 2), "--workers is not supported for optical"),
        ("iras", ("--interval", 0.9), "--interval is not supported for iras"),
        ("gaia-xp", ("--parts",), "--parts needs -o"),
    ],
)
def test_unsupported_options_rejected(run_cli, xp_spectra, model, options, message):
    xp_spectra[0].write("in.fits")
    status, _, [error] = run_cli("predict", model, "in.fits", *options)
    assert status == 2
    assert message in error
