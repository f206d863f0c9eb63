"""Redden spectra, apply a fixed linear operator, and scale the results to each star's magnitude.

The operator is a list of sparse tiles, each of which combines some lines of a panel into up to
TILE_OUTPUTS new lines. The inner tiles append their results to the panel, where later tiles can
read them. The remaining tiles compute the columns of one output array after another.

A worker's scratch holds:

1. the panel: the samples, and then the inner tiles' results, of which the last is the flux in the
   reference band;
2. the output buffer, in which output lines collect until they are transposed into their array;
3. LANES reddened spectra as rows, and one more row for converting a spectrum to float32.

The result does not depend on the flux level, so each spectrum is first multiplied by a power of
two that brings it near 1. That is exact, and keeps float32 from overflowing or underflowing.
"""

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from ..base.buffers cimport (
    INT32, INT64, MatrixView, allocate_matrix, ceil_div, get_data, get_floats, get_row,
    get_unchecked_data, round_up_to_cache_lines, view_floats, view_matrix,
)
from ..base.panel cimport (
    PANEL_WIDTH, count_lanes, count_panel_rows, count_panels, load_panel, store_panel,
)
from ..base.products cimport (
    SPARSE, TILE_OUTPUTS, Product, get_next_panel_rows, make_product, multiply_lines, plan_prefetch,
)
from ..base.simd cimport (
    LANES, from_bits, load, maximum, minimum, splat, splat_i32, store, to_bits, vfloat, vint32,
)
from ..base.thread_pool cimport run_parallel_loop
from ..base.vector_math cimport absolute, compute_exp2, sum_lanes


RENDER_TILE_SIZE = TILE_OUTPUTS

cdef enum:
    FLUSH_LINES = 128  # the output buffer is emptied once it holds this many lines
    BUFFER_LINES = FLUSH_LINES + TILE_OUTPUTS
    MIN_LOG2_TRANSMISSION = -120  # within the range of compute_exp2

cdef double MAX_SCALED_FLUX = 1e9


cdef inline void convert_to_float(
    const double* flux, Py_ssize_t count, float* result
) noexcept nogil:
    """Convert `flux` to float32, after dividing it by the power of two of its largest value."""
    cdef int64_t exponent_mask = 0x7FF0000000000000LL
    cdef int64_t max_exponent = 0
    cdef int64_t bits
    cdef Py_ssize_t index
    for index in range(count):
        memcpy(&bits, flux + index, sizeof(double))
        max_exponent = max(max_exponent, bits & exponent_mask)

    # Subtracting a biased exponent from twice the bias negates it.
    cdef int64_t twice_bias = 0x7FE0000000000000LL
    cdef int64_t smallest_normal = 0x0010000000000000LL
    cdef double scale
    bits = max(twice_bias - max_exponent, smallest_normal)
    memcpy(&scale, &bits, sizeof(double))
    for index in range(count):
        result[index] = <float>(flux[index] * scale)


cdef inline vfloat compute_scale(vfloat magnitudes) noexcept nogil:
    """Return, in every lane, the power of two that brings the sum of `magnitudes` into [1, 2)."""
    cdef vint32 exponent_mask = splat_i32(0x7F800000)
    cdef vint32 twice_bias = splat_i32(0x7F000000)
    cdef vfloat power = from_bits(to_bits(splat(sum_lanes(magnitudes))) & exponent_mask)
    power = minimum(power, splat(2.0 ** 126))  # so that its reciprocal is a normal number
    return from_bits(twice_bias - to_bits(power))


cdef inline vfloat redden_spectrum(
    const float* flux, Py_ssize_t count, vfloat scale, float ebv, const float* log2_attenuation,
    float* result,
) noexcept nogil:
    """Write flux * scale * transmission for `count` samples, at least LANES, to `result`.

    Return the largest magnitude of `flux` that each lane has seen.
    """
    cdef vfloat max_magnitudes = splat(0)
    cdef vfloat value, log2_transmission
    cdef Py_ssize_t vector, sample
    for vector in range(ceil_div(count, LANES)):
        sample = min(vector * LANES, count - LANES)  # the last vector overlaps
        value = load(flux + sample)
        max_magnitudes = maximum(max_magnitudes, absolute(value))
        value *= scale
        if ebv != 0:
            log2_transmission = splat(ebv) * load(log2_attenuation + sample)
            value *= compute_exp2(maximum(log2_transmission, splat(MIN_LOG2_TRANSMISSION)))
        store(result + sample, value)
    return max_magnitudes


cdef void prepare_spectrum(
    const RenderJob* job, Py_ssize_t star, float* conversion_row, float* result
) noexcept nogil:
    """Write the scaled and reddened spectrum of `star` to the row `result`."""
    cdef const char* row = get_row(&job.flux, star)
    cdef const float* flux = <const float*>row + job.first_sample
    if job.flux.is_double or job.sample_count < LANES:
        store(conversion_row, splat(0))  # pads a short spectrum to one vector
        if job.flux.is_double:
            convert_to_float(
                <const double*>row + job.first_sample, job.sample_count, conversion_row
            )
        else:
            memcpy(conversion_row, flux, job.sample_count * sizeof(float))
        flux = conversion_row

    # The middle of a spectrum nearly always gives an adequate scale, which saves a pass over it.
    cdef Py_ssize_t count = max(job.sample_count, <Py_ssize_t>LANES)
    cdef vfloat scale = compute_scale(absolute(load(flux + (count - LANES) // 2)))
    cdef vfloat max_magnitudes = redden_spectrum(
        flux, count, scale, job.ebv[star], job.log2_attenuation, result
    )
    if not sum_lanes(max_magnitudes * scale) < MAX_SCALED_FLUX:
        scale = compute_scale(max_magnitudes)
        redden_spectrum(flux, count, scale, job.ebv[star], job.log2_attenuation, result)


cdef void load_spectra(
    const RenderJob* job, Py_ssize_t first_star, Py_ssize_t star_count, float* rows, float* panel
) noexcept nogil:
    """Prepare LANES spectra at a time in the scratch `rows`, and transpose them into `panel`."""
    cdef Py_ssize_t stride = round_up_to_cache_lines(job.sample_count)
    cdef MatrixView row_view = view_floats(rows, LANES, job.sample_count, stride)
    cdef float* conversion_row = rows + LANES * stride
    cdef Py_ssize_t vector, lane, row, row_count
    for vector in range(ceil_div(star_count, LANES)):
        lane = vector * LANES
        row_count = min(star_count - lane, <Py_ssize_t>LANES)
        for row in range(row_count):
            prepare_spectrum(job, first_star + lane + row, conversion_row, rows + row * stride)
        load_panel(&row_view, NULL, 0, row_count, panel + lane)


cdef Py_ssize_t apply_tile(
    const RenderJob* job, Product* product, Py_ssize_t tile, float* lines, Py_ssize_t lane_count
) noexcept nogil:
    """Write the results of one `tile` to `lines`, and return their number."""
    cdef Py_ssize_t first_term = job.tile_start[tile]
    product.line_indices = job.input_line + first_term
    product.weights = job.weights + first_term * TILE_OUTPUTS
    product.term_count = job.tile_start[tile + 1] - first_term
    product.outputs = lines
    multiply_lines(product, SPARSE, job.tile_width[tile], lane_count)
    return job.tile_width[tile]


cdef inline void apply_gain(
    const float* gain, float* lines, Py_ssize_t line_count, Py_ssize_t lane_count
) noexcept nogil:
    """Multiply `lines` by each star's `gain`. Counts are clipped at 0, even for negative flux."""
    cdef vfloat electrons
    cdef Py_ssize_t line, vector, offset
    for line in range(line_count):
        for vector in range(lane_count // LANES):
            offset = line * PANEL_WIDTH + vector * LANES
            electrons = load(lines + offset) * load(gain + vector * LANES)
            store(lines + offset, maximum(electrons, splat(0)))


cdef inline Py_ssize_t render_output(
    const RenderJob* job, Product* product, Py_ssize_t tile, const float* gain, float* buffer,
    Py_ssize_t star_count, float* rows, Py_ssize_t width,
) noexcept nogil:
    """Fill `rows`, of shape (star_count, width), starting from `tile`. Return the next tile."""
    cdef Py_ssize_t lane_count = count_lanes(star_count)
    cdef Py_ssize_t written_count = 0
    cdef Py_ssize_t buffered_count = 0
    while written_count < width:
        buffered_count += apply_tile(
            job, product, tile, buffer + buffered_count * PANEL_WIDTH, lane_count
        )
        tile += 1
        if buffered_count >= FLUSH_LINES or written_count + buffered_count == width:
            apply_gain(gain, buffer, buffered_count, lane_count)
            store_panel(buffer, buffered_count, star_count, rows + written_count, width)
            written_count += buffered_count
            buffered_count = 0
    return tile


cdef void render_panel(
    const void* job_pointer, Py_ssize_t panel_index, float* scratch
) noexcept nogil:
    """Write all outputs for one panel of stars of a `RenderJob`."""
    cdef const RenderJob* job = <const RenderJob*>job_pointer
    cdef Py_ssize_t first_star = panel_index * PANEL_WIDTH
    cdef Py_ssize_t star_count = count_panel_rows(job.flux.row_count, first_star)
    cdef Py_ssize_t lane_count = count_lanes(star_count)
    cdef float* panel = scratch
    cdef float* buffer = panel + job.inner_line_count * PANEL_WIDTH
    cdef float* spectrum_rows = buffer + BUFFER_LINES * PANEL_WIDTH
    load_spectra(job, first_star, star_count, spectrum_rows, panel)

    # All tiles share one product, so that its prefetching continues from one tile to the next.
    cdef Product product = make_product(
        panel, outputs=NULL, weights=NULL, term_count=0, term_stride=TILE_OUTPUTS, output_stride=1
    )
    cdef Py_ssize_t total_terms = job.tile_start[job.tile_count]
    plan_prefetch(&product, get_next_panel_rows(&job.flux, first_star), total_terms)
    cdef Py_ssize_t tile = 0
    cdef Py_ssize_t line_count = job.sample_count
    while line_count < job.inner_line_count:
        line_count += apply_tile(job, &product, tile, panel + line_count * PANEL_WIDTH, lane_count)
        tile += 1

    # Replace the flux in the reference band by the gain that scales it to the star's brightness.
    cdef float* gain = panel + (job.inner_line_count - 1) * PANEL_WIDTH
    cdef Py_ssize_t lane
    for lane in range(star_count):
        if gain[lane] > 0:
            gain[lane] = job.brightness[first_star + lane] / gain[lane]
        else:
            gain[lane] = NAN

    cdef Py_ssize_t width
    cdef int output
    for output in range(job.output_count):
        width = job.output_widths[output]
        tile = render_output(
            job, &product, tile, gain, buffer, star_count, job.outputs[output] + first_star * width,
            width,
        )


cdef RenderJob make_render_job(operator) except *:
    """Return a job without stars or outputs. It is valid as long as `operator` is."""
    cdef RenderJob job
    job.first_sample = operator.first_sample
    job.sample_count = operator.sample_count
    job.inner_line_count = operator.inner_line_count
    cdef Py_ssize_t row_size = round_up_to_cache_lines(job.sample_count)
    job.log2_attenuation = get_floats(operator.log2_attenuation, row_size)

    job.tile_count = len(operator.tile_width)
    job.tile_width = <int32_t*>get_data(operator.tile_width, INT32, job.tile_count)
    job.tile_start = <int64_t*>get_data(operator.tile_start, INT64, job.tile_count + 1)
    cdef Py_ssize_t term_count = job.tile_start[job.tile_count]
    job.input_line = <int32_t*>get_data(operator.input_line, INT32, term_count)
    job.weights = get_floats(operator.weights, term_count * TILE_OUTPUTS)

    job.output_count = min(len(operator.output_widths), MAX_OUTPUTS)
    for index in range(job.output_count):
        job.output_widths[index] = operator.output_widths[index]
    job.scratch_size = (job.inner_line_count + BUFFER_LINES) * PANEL_WIDTH + (LANES + 1) * row_size
    return job


def render_spectra(operator, flux, ebv, brightness, int thread_count):
    """Return a list with each output of `operator`, as float32 of shape (stars, output width).

    `flux` has shape (stars, operator.column_count). `ebv` is each star's E(B-V) and `brightness`
    its 10 ** (-0.4 V), both in float32. A star without flux in the reference band gets NaN.
    """
    cdef RenderJob job = make_render_job(operator)
    job.flux = view_matrix(flux, operator.column_count)
    cdef Py_ssize_t star_count = job.flux.row_count
    job.ebv = get_floats(ebv, star_count)
    job.brightness = get_floats(brightness, star_count)
    outputs = []
    for index in range(job.output_count):
        output = allocate_matrix(star_count, job.output_widths[index])
        job.outputs[index] = <float*>get_unchecked_data(output)
        outputs.append(output)
    run_parallel_loop(render_panel, &job, count_panels(star_count), job.scratch_size, thread_count)
    return outputs
