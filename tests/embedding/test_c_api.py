"""The C API, called from the example Cython module and from the example C program."""

import gc
import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import stellarnn as snn
from stellarnn import diva

C_HOST_SOURCE = Path(__file__).parents[2] / "examples/c_host.c"
# The status codes in stellarnn.h.
OK = 0
BAD_ARGUMENT = 1
BAD_VALUE = 2
NOT_COVERED = 3


@pytest.mark.kernel
def test_predict_from_threads_after_model_deletion_matches_python(host, xp_spectra):
    model = replace(snn.load("gaia-xp"))  # a copy that the cache of shipped models does not hold
    flux = np.tile(xp_spectra.flux.value, (6, 1))
    flux[3, 9] = np.nan
    flux[4] = 0
    flux[5] = flux[5, ::-1]
    error = np.tile(xp_spectra.error.value, (6, 1))
    spectra = snn.Spectra(
        xp_spectra.wavelength, flux << xp_spectra.flux.unit, error << xp_spectra.flux.unit
    )
    expected_arrays = model.predict_arrays(spectra)

    capsule = model.handle()
    del model
    gc.collect()
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(host.predict, capsule, flux, error) for _ in range(8)]
    for call in calls:
        status, *actual_arrays = call.result()
        assert status == OK
        for actual, expected in zip(actual_arrays, expected_arrays, strict=True):
            assert_array_equal(actual, expected)


@pytest.mark.kernel
def test_render_and_add_noise_match_python(host, library):
    stars = library[::130]
    flux = np.ascontiguousarray(stars.flux.value)
    v_mag = np.linspace(8, 15, len(stars))
    ebv = np.linspace(0, 1, len(stars))
    instrument = diva.Instrument()

    frame_capsule = instrument.handle(stars.wavelength, stars.flux.unit, "frame")
    _, frames, _ = host.render(frame_capsule, flux, v_mag, ebv)
    assert_array_equal(frames.ravel(), diva.render(stars, v_mag, ebv).ravel())

    dispi_capsule = instrument.handle(stars.wavelength, stars.flux.unit, "dispi")
    status, pixels, bands = host.render(dispi_capsule, flux, v_mag, ebv)
    observations = diva.observe(stars, v_mag, ebv, 1, "sum", noise=False)
    assert status == OK
    assert_array_equal(pixels, observations.dispi)
    assert_array_equal(bands, observations.uv)

    read_noise = 2  # that of the instrument, in electrons
    seed = 7
    first_star = 11
    _, noisy_pixels = host.add_noise(frame_capsule, pixels.astype(float), seed, first_star)
    assert_array_equal(noisy_pixels, snn.add_noise(pixels, read_noise, seed, first_star))


def test_invalid_calls_return_error_codes(host, select_dwarfs):
    star = select_dwarfs(20000)
    is_kept = star.grid.nm > 290  # a hot star needs shorter wavelengths too
    capsule = diva.Instrument().handle(star.wavelength[is_kept], star.flux.unit, "dispi")
    flux = np.ascontiguousarray(star.flux.value[:, is_kept])

    def get_render_status(flux, ebv):
        status, _, _ = host.render(capsule, flux, np.ones(1), np.full(1, ebv))
        return status

    assert get_render_status(flux, ebv=0.0) == NOT_COVERED
    assert get_render_status(flux, ebv=-1.0) == BAD_ARGUMENT
    assert get_render_status(flux * np.nan, ebv=1.0) == BAD_VALUE
    status, _ = host.add_noise(capsule, -np.ones((1, 1)), 0, 0)
    assert status == BAD_VALUE
    with pytest.raises(ValueError, match="incorrect name"):
        host.predict(capsule, flux, flux)  # the capsule is not a model's


def compile_c_host(executable):
    """Compile the example C program to `executable`, or skip the test if that is impossible."""
    get_config = sysconfig.get_config_var
    library_directories = [get_config("LIBDIR"), get_config("LIBPL")]
    if not any(list(Path(directory).glob("libpython*")) for directory in library_directories):
        pytest.skip("this Python has no library to embed")
    command = ["cc", "-Wall", "-Werror", C_HOST_SOURCE, "-o", executable, "-pthread"]
    command += [f"-I{snn.get_include()}", f"-I{sysconfig.get_path('include')}"]
    command += [f"-L{directory}" for directory in library_directories]
    command += [f"-Wl,-rpath,{get_config('LIBDIR')}", f"-lpython{get_config('LDVERSION')}"]
    for variable in ("LIBS", "SYSLIBS", "LINKFORSHARED"):
        command += get_config(variable).split()
    subprocess.run(command, check=True)


def test_c_program_with_embedded_python_matches_python(tmp_path, xp_spectra):
    executable = tmp_path / "host"
    compile_c_host(executable)
    environment = os.environ | {
        "PYTHONPATH": sysconfig.get_path("platlib"),
        "PYTHONHOME": sys.base_prefix,
    }
    output = subprocess.check_output(executable, env=environment, text=True)
    # The second word of each line is the result: Teff for each star, and then one pixel.
    *temperatures, pixel = [line.split()[1] for line in output.splitlines()]

    table = snn.load("gaia-xp").predict(snn.Spectra(xp_spectra.wavelength, xp_spectra.flux[:2]))
    assert_array_equal(np.float32(temperatures), table["teff"].value)
    flat_spectrum = snn.Spectra(np.linspace(200, 1100, 343) * u.nm, np.ones(343) * u.Jy)
    signal = diva.observe(flat_spectrum, 10, 0, 1, "sum", noise=False).dispi[0, 30]
    background = 13 * 11.424  # 13 summed pixels, each with 11.424 electrons of sky and dark
    assert float(pixel) == pytest.approx(signal + background, rel=1e-6)
