from pathlib import Path

import pytest
from support import write_calspec

from stellarnn import diva


def test_simulate_model_star_matches_observe(run_cli, select_dwarfs):
    expected = diva.observe(select_dwarfs(5750), noise=False).dispi
    command = "diva", "simulate", "--teff", 5750, "--no-noise"
    assert run_cli(*command, "-o", "observed.fits")[0] == 0
    assert diva.Observations.read("observed.fits").dispi == pytest.approx(expected, rel=1e-4)

    image_options = "--images", "--frames", 100, "--plot", "frames.svg"
    assert run_cli(*command, *image_options, "-o", "frames.fits")[0] == 0
    extracted = diva.extract("frames.fits")
    assert extracted.dispi == pytest.approx(expected, rel=2e-3)
    assert extracted.meta["name"][0].startswith("5750 K")


def test_simulate_files_get_independent_noise(run_cli, tmp_path, select_dwarfs):
    star = select_dwarfs(6000)
    for path in ("a.fits", "b.fits"):
        write_calspec(path, star.grid.nm * 10, star.flux.value[0], r"$\x$")
    Path("c.fits").write_text("no")
    status, _, errors = run_cli("diva", "simulate", tmp_path, "-o", "out.ecsv", "--plot", "out.png")
    assert (status, len(errors)) == (1, 1)
    first_dispi, second_dispi = diva.Observations.read("out.ecsv").dispi
    assert (first_dispi != second_dispi).all()


def test_simulate_never_overwrites_input(run_cli, select_dwarfs):
    star = select_dwarfs(6000)
    write_calspec("a.fits", star.grid.nm * 10, star.flux.value[0])
    original_bytes = Path("a.fits").read_bytes()
    status, _, errors = run_cli("diva", "simulate", "a.fits", "-o", "a.fits", "--overwrite")
    assert status == 2
    assert "is an input" in errors[0]
    assert Path("a.fits").read_bytes() == original_bytes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "either spectrum files, or a model star"),
        (["a.fits", "--logg", 4], "either spectrum files, or a model star"),
        (["--teff", 90000], "no models around"),
        (["--teff", 5000, "-o", "no/such/directory/a.fits"], "cannot write"),
    ],
)
def test_simulate_bad_usage_prints_one_line(run_cli, options, message):
    status, _, [error] = run_cli("diva", "simulate", *options)
    assert status == 2
    assert message in error
