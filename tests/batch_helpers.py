"""Inputs and spies for the tests of the batch runner and the commands."""

import numpy as np
from astropy.table import Table

from stellarnn.batch.inputs import InputSet
from stellarnn.batch.problems import ProblemLog
from stellarnn.io.discovery import list_files
from stellarnn.io.options import ReadOptions

ROWS_PER_CATALOGUE_FILE = 120
CATALOGUE_ROW_COUNT = 5 * ROWS_PER_CATALOGUE_FILE


def make_inputs(paths, **read_options):
    """Return an `InputSet` of `paths`, and the list that receives its problems."""
    problems = []
    inputs = InputSet(list_files(paths), ReadOptions(**read_options), ProblemLog(problems.append))
    return inputs, problems


def repeat_spectra(spectra, count):
    """Return `count` rows that cycle through `spectra`."""
    return spectra[np.arange(count) % len(spectra)]


def make_array_table(spectra, count, **columns):
    """Return a table with one of `count` spectra in each row, after the given `columns`."""
    stars = repeat_spectra(spectra, count)
    wavelength = np.tile(stars.wavelength, (count, 1))
    return Table(columns | {"wavelength": wavelength, "flux": stars.flux, "error": stars.error})


def make_wide_csv_lines(spectra, count):
    """Return the lines of a CSV file with one column per wavelength, and `count` spectra."""
    header = ",".join(["name", *map(str, spectra.grid.nm)])
    fluxes = repeat_spectra(spectra, count).flux.value
    rows = [f"S{index}," + ",".join(map(str, flux)) for index, flux in enumerate(fluxes)]
    return [header, *rows]


def write_arms(directory, spectrum, object_name=None):
    """Write `spectrum` into `directory` as four files with different wavelengths."""
    directory.mkdir(exist_ok=True)
    for index, samples in enumerate(np.array_split(np.arange(len(spectrum.wavelength)), 4)):
        table = Table(
            {
                "wavelength": spectrum.wavelength[samples],
                "flux": spectrum.flux[0, samples],
                "error": spectrum.error[0, samples],
            }
        )
        table.meta = {"OBJECT": object_name} if object_name else {}
        table.write(directory / f"channel{index}.fits")


def record_calls(monkeypatch, owner, name):
    """Wrap the function `owner.name`, and return the list of its calls' positional arguments."""
    calls = []
    function = getattr(owner, name)

    def record_call(*args, **kwargs):
        calls.append(args)
        return function(*args, **kwargs)

    monkeypatch.setattr(owner, name, record_call)
    return calls
