"""Implement `snn_instrument` of the C API in include/stellarnn.h.

The functions validate their own arguments, since no Python layer precedes them. They run on the
caller's thread, through the same loops as calls from Python.
"""

cimport cython
from libc.math cimport INFINITY, pow
from libc.stdint cimport uint64_t
from libc.stdlib cimport free, malloc
from stellarnn_api cimport (
    SNN_ABI_VERSION, SNN_BAD_ARGUMENT, SNN_BAD_VALUE, SNN_NO_MEMORY, SNN_NOT_COVERED, SNN_OK,
    snn_instrument,
)

from ..base.buffers cimport CACHE_LINE_BYTES, MatrixView, align_to_cache_line, get_row
from ..base.capsules cimport create_capsule, is_valid_buffer, view_buffer
from ..base.finite cimport is_finite_matrix
from ..base.panel cimport PANEL_WIDTH, count_panel_rows, count_panels
from .noise cimport NoiseJob, add_strip_noise, init_noise_job, set_plain_arrays
from .poisson cimport STRIP_SIZE
from .render cimport RenderJob, make_render_job, render_panel


cdef int add_noise_for_host(
    size_t star_count, size_t pixel_count, int value_type, const void* electrons, double read_noise,
    uint64_t seed, uint64_t first_star, double* noisy,
) noexcept nogil:
    """Implement `snn_instrument.add_noise`."""
    if not is_valid_buffer(electrons, value_type, star_count, pixel_count):
        return SNN_BAD_ARGUMENT
    # The position of the last pixel in the random stream must fit in 63 bits.
    cdef uint64_t max_stars = (<uint64_t>1 << 63) // max(pixel_count, <size_t>1)
    if not 0 <= read_noise < INFINITY or first_star > max_stars - star_count:
        return SNN_BAD_ARGUMENT
    if star_count * pixel_count == 0:
        return SNN_OK
    if noisy == NULL:
        return SNN_BAD_ARGUMENT

    cdef MatrixView means = view_buffer(electrons, value_type, star_count, pixel_count)
    cdef NoiseJob job
    cdef uint64_t strip
    init_noise_job(&job, &means, read_noise, seed, first_star, detector=0)
    set_plain_arrays(&job, &means, noisy)
    for strip in range(job.first_position // STRIP_SIZE, (job.stop_position - 1) // STRIP_SIZE + 1):
        if not add_strip_noise(&job, strip * STRIP_SIZE):
            return SNN_BAD_VALUE
    return SNN_OK


cdef enum:
    # The operator's output for gaps has two columns: the counts that fall in gaps of the
    # wavelength grid, and all counts.
    GAP_OUTPUT_WIDTH = 2

cdef struct Instrument:
    RenderJob job_template  # its outputs are the pixels, the bands if any, and the gaps if any
    Py_ssize_t band_count
    bint has_gaps
    double min_v_mag
    double max_v_mag
    double max_ebv
    double max_gap_fraction


cdef int check_stars(
    const Instrument* instrument, const MatrixView* flux, const double* v_mag, const double* ebv
) noexcept nogil:
    """Return SNN_OK, or the status for a magnitude, reddening or flux that is out of range."""
    cdef Py_ssize_t star
    for star in range(flux.row_count):
        if not instrument.min_v_mag <= v_mag[star] <= instrument.max_v_mag:
            return SNN_BAD_ARGUMENT
        if not 0 <= ebv[star] <= instrument.max_ebv:
            return SNN_BAD_ARGUMENT
    return SNN_OK if is_finite_matrix(flux) else SNN_BAD_VALUE


cdef int render_checked_panel(
    const Instrument* instrument, const MatrixView* flux, const double* v_mag, const double* ebv,
    float* pixels, float* bands, float* scratch,
) noexcept nogil:
    """Validate and render at most PANEL_WIDTH stars, and return an `snn_status`."""
    cdef int status = check_stars(instrument, flux, v_mag, ebv)
    if status != SNN_OK:
        return status

    cdef float[PANEL_WIDTH] float_ebv
    cdef float[PANEL_WIDTH] brightness
    cdef float[PANEL_WIDTH][GAP_OUTPUT_WIDTH] gap_counts
    cdef Py_ssize_t star
    for star in range(flux.row_count):
        float_ebv[star] = <float>ebv[star]
        brightness[star] = <float>pow(10, -0.4 * v_mag[star])

    cdef RenderJob job = instrument.job_template
    job.flux = flux[0]
    job.ebv = float_ebv
    job.brightness = brightness
    job.outputs[0] = pixels
    if instrument.band_count > 0:
        job.outputs[1] = bands
    if instrument.has_gaps:
        job.outputs[job.output_count - 1] = &gap_counts[0][0]
    render_panel(&job, 0, scratch)

    if instrument.has_gaps:
        for star in range(flux.row_count):
            if gap_counts[star][0] > instrument.max_gap_fraction * gap_counts[star][1]:
                return SNN_NOT_COVERED
    return SNN_OK


cdef int render_for_host(
    const snn_instrument* handle, size_t star_count, int value_type, const void* flux,
    const double* v_mag, const double* ebv, float* pixels, float* bands,
) noexcept nogil:
    """Implement `snn_instrument.render`."""
    if handle == NULL or not is_valid_buffer(flux, value_type, star_count, handle.samples):
        return SNN_BAD_ARGUMENT
    if star_count > 0 and (v_mag == NULL or ebv == NULL or pixels == NULL):
        return SNN_BAD_ARGUMENT
    cdef const Instrument* instrument = <const Instrument*>handle.state
    cdef Py_ssize_t scratch_size = instrument.job_template.scratch_size
    cdef size_t float_count = scratch_size + handle.bands * PANEL_WIDTH
    cdef void* memory = malloc(float_count * sizeof(float) + CACHE_LINE_BYTES)
    if memory == NULL:
        return SNN_NO_MEMORY
    cdef float* scratch = <float*>align_to_cache_line(memory)
    cdef float* panel_bands = scratch + scratch_size  # discarded, if the host passes no `bands`

    cdef MatrixView all_flux = view_buffer(flux, value_type, star_count, handle.samples)
    cdef MatrixView panel_flux = all_flux
    cdef int status = SNN_OK
    cdef Py_ssize_t panel_index, first_star
    for panel_index in range(count_panels(star_count)):
        first_star = panel_index * PANEL_WIDTH
        panel_flux.data = get_row(&all_flux, first_star)
        panel_flux.row_count = count_panel_rows(star_count, first_star)
        if bands != NULL:
            panel_bands = bands + first_star * handle.bands
        status = render_checked_panel(
            instrument, &panel_flux, v_mag + first_star, ebv + first_star,
            pixels + first_star * handle.pixels, panel_bands, scratch,
        )
        if status != SNN_OK:
            break
    free(memory)
    return status


@cython.final
cdef class InstrumentHandleOwner:
    """The memory of an `snn_instrument`, and a reference to the operator that it points into."""

    cdef snn_instrument handle
    cdef Instrument instrument
    cdef object operator


cdef Instrument make_instrument(operator, Py_ssize_t band_count, limits) except *:
    """Return the state of a handle, after checking which outputs `operator` has."""
    widths_after_pixels = operator.output_widths[1:]
    band_widths = [band_count] if band_count > 0 else []
    if widths_after_pixels not in (band_widths, [*band_widths, GAP_OUTPUT_WIDTH]):
        raise ValueError(
            f"the operator's outputs must be the pixels, {band_count} bands, and optionally the "
            f"counts in gaps, got the widths {operator.output_widths}"
        )
    cdef Instrument instrument
    instrument.job_template = make_render_job(operator)
    instrument.band_count = band_count
    instrument.has_gaps = widths_after_pixels != band_widths
    (
        instrument.min_v_mag, instrument.max_v_mag, instrument.max_ebv, instrument.max_gap_fraction
    ) = limits
    return instrument


def create_instrument_capsule(
    operator, Py_ssize_t band_count, double background, double read_noise, limits
):
    """Return a capsule named "stellarnn.instrument" that holds an `snn_instrument`.

    `background` and `read_noise` are in electrons per pixel and frame. `limits` holds the minimum
    and maximum V magnitude, the maximum E(B-V), and the maximum fraction of a star's counts that
    may fall in gaps of the wavelength grid.
    """
    cdef InstrumentHandleOwner owner = InstrumentHandleOwner()
    owner.operator = operator
    owner.instrument = make_instrument(operator, band_count, limits)
    owner.handle.abi_version = SNN_ABI_VERSION
    owner.handle.samples = operator.column_count
    owner.handle.pixels = owner.instrument.job_template.output_widths[0]
    owner.handle.bands = band_count
    owner.handle.background = background
    owner.handle.read_noise = read_noise
    owner.handle.render = render_for_host
    owner.handle.add_noise = add_noise_for_host
    owner.handle.state = &owner.instrument
    return create_capsule(&owner.handle, "stellarnn.instrument", owner)
