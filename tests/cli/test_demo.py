import numpy as np
from astropy.table import Table
from support import write_calspec


def find_row(stdout, word):
    """Return the words of the first line of `stdout` that has `word`."""
    return next(line.split() for line in stdout.splitlines() if word in line.split())


def test_demo_bad_file_named_and_others_processed(run_cli, tmp_path, select_dwarfs):
    star = select_dwarfs(15000).redden(0.3)
    angstrom = star.wavelength.value * 10
    flux = star.flux.value[0]
    write_calspec("good.fits", angstrom, flux, "[red]A")
    write_calspec("short.fits", angstrom[200:], flux[200:])

    status, stdout, [error] = run_cli("demo", tmp_path)
    assert status == 1
    assert "short.fits: the instrument needs 200-1100 nm" in error
    assert float(find_row(stdout, "hot")[1]) > 7500
    assert "UNFAMILIAR" in find_row(stdout, "H-alpha")[-1]
    assert "(G2V)" in stdout
    assert float(find_row(stdout, "all")[1].rstrip("%")) < 11
    teff, _, _, ebv = map(float, find_row(stdout, "[red]A")[2:])
    assert abs(teff / 15000 - 1) < 0.2
    assert abs(ebv - 0.3) < 0.1


def test_demo_real_stars_recovers_teff(run_cli, data_directory):
    paths = sorted(data_directory.glob("calspec/hd*.fits.gz"))
    status, stdout, _ = run_cli("demo", *paths)
    published_teff = dict(
        Table.read(data_directory / "calspec/labels.csv").iterrows("file", "teff")
    )
    relative_errors = [
        float(find_row(stdout, path.name)[2]) / published_teff[path.name] - 1 for path in paths
    ]
    assert status == 0
    assert np.median(np.abs(relative_errors)) < 0.1
