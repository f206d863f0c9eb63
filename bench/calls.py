"""Time the public calls for several numbers of spectra, and for input in several layouts.

Usage: python bench/calls.py

Each `iter_*_calls` yields pairs of a name and a function.
"""

import importlib
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import astropy.units as u
import numpy as np

import stellarnn as snn
from stellarnn import diva, iras
from stellarnn.nn.timing import measure_best_time

SPECTRUM_COUNTS = (1, 1000, 100_000)
MAX_FRAME_COUNT = 1000


def build_host(directory):
    """Compile and import the example package that calls the C API."""
    host_directory = directory / "host"
    shutil.copytree(Path(__file__).parents[1] / "examples/cython_host", host_directory)
    command = [sys.executable, "setup.py", "build_ext", "--inplace"]
    subprocess.run(command, cwd=host_directory, check=True, capture_output=True)
    sys.path.append(str(host_directory))
    return importlib.import_module("host")


def repeat_spectra(spectra, count):
    return spectra[np.arange(count) % len(spectra)]


def iter_gaia_calls(count, directory, host):
    model = snn.load("gaia-xp")
    stars = repeat_spectra(snn.gaia_examples(), count)
    wavelength = stars.wavelength
    flux = stars.flux
    error = stars.error
    mask = np.zeros(flux.shape, bool)
    mask[::100, 7] = True

    def make_call(wavelength=wavelength, convert=lambda values: values, mask=None):
        arguments = (wavelength, convert(flux), convert(error), mask)
        return lambda: model.predict(snn.Spectra(*arguments))

    def to_big_endian(values):
        return values.value.astype(">f4") << values.unit

    def to_jansky(values):
        return values.to(u.Jy, u.spectral_density(wavelength)).astype(np.float32)

    yield "C: `predict`, one thread", partial(host.predict, model.handle(), flux.value, error.value)
    yield "`model.predict_arrays`", partial(model.predict_arrays, stars)
    yield "`model.predict`", partial(model.predict, stars)
    yield "`Spectra`, then `predict`", make_call()
    yield "The same from float64", make_call(convert=lambda values: values.astype(float))
    yield "From big-endian", make_call(convert=to_big_endian)
    yield "With 1% of the rows masked", make_call(mask=mask)
    yield "From Jy", make_call(convert=to_jansky)
    yield "From another grid", make_call(wavelength=wavelength + 0.7 * u.nm)
    for suffix in ("fits", "parquet"):
        path = directory / f"xp.{suffix}"
        yield f"`write`, {suffix}", partial(stars.write, path, overwrite=True)
        yield f"`read`, {suffix}", partial(snn.read, path)


def iter_library_calls(count, host):
    stars = repeat_spectra(snn.library(), count)
    electrons = np.full((count, diva.Instrument().pixel_count), 300.0)
    handle = diva.Instrument().handle(stars.wavelength, stars.flux.unit, "dispi")
    v_mag = np.full(count, 12.0)
    ebv = np.full(count, 0.1)

    yield "`resample`", partial(stars.resample, snn.gaia_examples().wavelength)
    yield "`redden`", partial(stars.redden, 0.3)
    yield "`magnitude`", stars.magnitude
    render_in_c = partial(host.render, handle, stars.flux.value, v_mag, ebv)
    yield "C: `render` a DISPI, one thread", render_in_c
    yield "C: `add_noise` to a DISPI, one thread", partial(host.add_noise, handle, electrons, 0, 0)
    yield "`add_noise` to a DISPI", partial(snn.add_noise, electrons)
    yield "`diva.observe`", partial(diva.observe, stars, v_mag, ebv)
    yield "`diva.estimate`", partial(diva.estimate, diva.observe(stars))
    if count <= MAX_FRAME_COUNT:
        yield "`diva.expose`", partial(diva.expose, stars)
        yield "`diva.extract`", partial(diva.extract, diva.expose(stars))


def iter_calls(count, directory, host):
    yield from iter_gaia_calls(count, directory, host)
    yield from iter_library_calls(count, host)
    yield "`iras.simulate`", partial(iras.simulate, count)
    yield "`iras.classify`", partial(iras.classify, iras.simulate(count))


def main():
    cells_by_name = defaultdict(lambda: dict.fromkeys(SPECTRUM_COUNTS, ""))
    with tempfile.TemporaryDirectory() as directory:
        host = build_host(Path(directory))
        for count in SPECTRUM_COUNTS:
            for name, function in iter_calls(count, Path(directory), host):
                function()  # Warm up the caches.
                microseconds = 1e6 * measure_best_time(function) / count
                cells_by_name[name][count] = f"{microseconds:,.1f}"
    print("| µs per spectrum |", " | ".join(f"{count:,}" for count in SPECTRUM_COUNTS), "|")
    print("|---" * (len(SPECTRUM_COUNTS) + 1) + "|")
    for name, cells in cells_by_name.items():
        print(f"| {name} |", " | ".join(cells.values()), "|")


if __name__ == "__main__":
    main()
