"""An example of a separate Cython package that calls the C API of stellarnn without the GIL.

Each function takes a capsule from a `handle()` method, and returns the `snn_status` first.
"""

from libc.stdint cimport int32_t, uint64_t
from stellarnn_api cimport (
    SNN_DOUBLE, SNN_FLOAT, snn_instrument, snn_instrument_from, snn_model, snn_model_from,
)

import numpy as np


def predict(capsule, const float[:, ::1] flux, const float[:, ::1] flux_error):
    """Return (status, results, result_errors, flags) for arrays of shape (stars, inputs)."""
    cdef const snn_model* model = snn_model_from(capsule)
    if flux.shape[1] != model.inputs or flux_error.size != flux.size:
        raise ValueError(f"flux and flux_error must both have shape (stars, {model.inputs})")

    cdef size_t star_count = flux.shape[0]
    cdef float[:, ::1] results = np.empty((star_count, model.outputs), np.float32)
    cdef float[:, ::1] result_errors = np.empty((star_count, model.outputs), np.float32)
    cdef int32_t[::1] flags = np.empty(star_count, np.int32)
    cdef const unsigned char* no_mask = NULL
    cdef int status
    with nogil:
        status = model.predict(
            model, star_count, SNN_FLOAT, &flux[0, 0], &flux_error[0, 0], no_mask,
            &results[0, 0], &result_errors[0, 0], &flags[0],
        )
    return status, np.asarray(results), np.asarray(result_errors), np.asarray(flags)


def render(capsule, const float[:, ::1] flux, const double[::1] v_mag, const double[::1] ebv):
    """Return (status, pixels, bands), in electrons, for `flux` of shape (stars, samples)."""
    cdef const snn_instrument* instrument = snn_instrument_from(capsule)
    cdef size_t star_count = flux.shape[0]
    if flux.shape[1] != instrument.samples or not star_count == v_mag.size == ebv.size:
        raise ValueError(
            f"flux must have shape (stars, {instrument.samples}), and v_mag and ebv shape (stars,)"
        )

    cdef float[:, ::1] pixels = np.empty((star_count, instrument.pixels), np.float32)
    cdef float[:, ::1] bands = np.empty((star_count, instrument.bands), np.float32)
    cdef float* band_data = NULL
    if instrument.bands > 0:
        band_data = &bands[0, 0]
    cdef int status
    with nogil:
        status = instrument.render(
            instrument, star_count, SNN_FLOAT, &flux[0, 0], &v_mag[0], &ebv[0], &pixels[0, 0],
            band_data,
        )
    return status, np.asarray(pixels), np.asarray(bands)


def add_noise(capsule, const double[:, ::1] electrons, uint64_t seed, uint64_t start):
    """Return (status, noisy electrons) for `electrons` of shape (stars, pixels)."""
    cdef const snn_instrument* instrument = snn_instrument_from(capsule)
    cdef double[:, ::1] noisy = np.empty_like(electrons)
    cdef int status
    with nogil:
        status = instrument.add_noise(
            electrons.shape[0], electrons.shape[1], SNN_DOUBLE, &electrons[0, 0],
            instrument.read_noise, seed, start, &noisy[0, 0],
        )
    return status, np.asarray(noisy)
