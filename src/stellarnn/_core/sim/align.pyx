"""Remove cosmic rays from spectra, and rebin them at wavelengths that differ from row to row.

These kernels work on rows, not on panels: the lanes of a vector are adjacent samples of one row.
"""

from libc.math cimport NAN, fabs, fabsf, isfinite, isnan
from libc.stdint cimport int64_t

from ..base.buffers cimport (
    BOOL, INT64, Arena, MatrixView, allocate_matrix, ceil_div, get_data, get_doubles, get_row,
    get_unchecked_data, real, view_matrix,
)
from ..base.simd cimport LANES, load, maximum, minimum, splat, store, vfloat
from ..base.vector_math cimport absolute, sum_lanes


cdef enum:
    LEVEL_STRIDE = 16  # the flux level is estimated from every 16th sample
    # The roughness of a block of samples is the mean absolute difference between running medians
    # that are ROUGHNESS_LAG samples apart. It is about half the noise.
    BLOCK_SIZE = 48
    ROUGHNESS_LAG = 3
    # Padding on each side of a row, so that vector loads and a whole block fit around any row.
    MARGIN = BLOCK_SIZE + 2 * LANES

# A spike differs from the running median by more than SPIKE_THRESHOLD times the roughness, plus a
# fraction of the flux. That fraction is larger for a wide spike, which looks more like a line.
cdef float SPIKE_THRESHOLD = 9
cdef float MIN_NARROW_SPIKE = 0.03  # up to two samples
cdef float MIN_WIDE_SPIKE = 0.25  # up to four samples
# A narrow dip below this fraction of the flux is a dead pixel: no line is so deep and so narrow.
cdef float DEAD_PIXEL_FRACTION = 0.2
cdef double MAX_RELATIVE_FLUX = 1e30  # safely within float32


cdef inline void gather_samples(
    const real* row, const unsigned char* mask, const int64_t* columns, const double* gain,
    Py_ssize_t length, float* result,
) noexcept nogil:
    """Set `result` to row[columns] * gain, scaled to a mean magnitude of about 1.

    Masked and non-finite samples become NaN. So do zeros, which pipelines write for missing data.
    """
    cdef double magnitude_sum = 0
    cdef double value
    cdef Py_ssize_t index
    for index in range(length):
        # Read every sample up to the first valid nonzero one, and then one in LEVEL_STRIDE.
        if magnitude_sum > 0 and index % LEVEL_STRIDE != 0:
            continue
        value = fabs(row[columns[index]] * gain[index])
        if isfinite(value) and not (mask != NULL and mask[columns[index]]):
            magnitude_sum += value

    cdef double scale = length / (LEVEL_STRIDE * magnitude_sum)
    for index in range(length):
        value = row[columns[index]] * gain[index] * scale
        result[index] = NAN if value == 0 or not fabs(value) < MAX_RELATIVE_FLUX else <float>value
    if mask != NULL:
        for index in range(length):
            if mask[columns[index]]:
                result[index] = NAN


cdef inline void fill_padded_row(const float* row, Py_ssize_t length, float* padded) noexcept nogil:
    """Copy `row`, with the last valid value for each NaN, and reflect it into both margins."""
    cdef float last_valid = 1
    cdef Py_ssize_t index
    for index in range(length):
        last_valid = last_valid if isnan(row[index]) else row[index]
        padded[index] = last_valid
    for index in range(1, MARGIN):
        padded[-index] = padded[min(index, length - 1)]  # pointer arithmetic: the left margin
        padded[length - 1 + index] = padded[max(length - 1 - index, 0)]


cdef inline vfloat compute_median_of_five(const float* centre, int spacing) noexcept nogil:
    """Return the running medians of five samples, `spacing` apart, by a sorting network."""
    cdef vfloat far_left = load(centre - 2 * spacing)
    cdef vfloat left = load(centre - spacing)
    cdef vfloat right = load(centre + spacing)
    cdef vfloat far_right = load(centre + 2 * spacing)
    # The middle two of the four neighbours, in either order.
    cdef vfloat first = maximum(minimum(far_left, left), minimum(right, far_right))
    cdef vfloat second = minimum(maximum(far_left, left), maximum(right, far_right))
    # The median is the centre, clamped between those two.
    return maximum(minimum(first, second), minimum(maximum(first, second), load(centre)))


cdef inline float compute_spike_limit(const float* medians) noexcept nogil:
    """Return SPIKE_THRESHOLD times the roughness of the block that starts at `medians`."""
    cdef vfloat differences = splat(0)
    cdef const float* address
    cdef Py_ssize_t vector
    for vector in range(BLOCK_SIZE // LANES):
        address = medians + vector * LANES
        differences += absolute(load(address + ROUGHNESS_LAG) - load(address))
    return SPIKE_THRESHOLD / BLOCK_SIZE * sum_lanes(differences)


cdef void remove_spikes(
    float* row, Py_ssize_t length, int spacing, float min_height, float max_dip_level,
    float* padded, float* medians,
) noexcept nogil:
    """Replace spikes in `row` by the running median of five samples that are `spacing` apart.

    `min_height` and `max_dip_level` are fractions of the median. Absorption lines also dip, so a
    low sample is replaced only if it is below `max_dip_level`. The scratch rows `padded` and
    `medians` have a MARGIN on both sides.
    """
    cdef Py_ssize_t median_count = max(length, <Py_ssize_t>BLOCK_SIZE) + ROUGHNESS_LAG
    cdef Py_ssize_t vector, block, start, index
    cdef float limit, value, median, excess
    cdef bint is_spike
    fill_padded_row(row, length, padded)
    for vector in range(ceil_div(median_count, LANES)):
        store(medians + vector * LANES, compute_median_of_five(padded + vector * LANES, spacing))

    for block in range(ceil_div(length, BLOCK_SIZE)):
        start = block * BLOCK_SIZE
        # A short last block takes the roughness of the last BLOCK_SIZE samples.
        limit = compute_spike_limit(medians + max(min(start, length - BLOCK_SIZE), 0))
        for index in range(start, min(start + BLOCK_SIZE, length)):
            value = row[index]
            median = medians[index]
            excess = fabsf(value - median) - min_height * fabsf(median)
            # & and | avoid branches, so that the loop is vectorised.
            is_spike = (excess > limit) & ((value > median) | (value < max_dip_level * median))
            row[index] = median if is_spike else value


cdef inline void clean_row(
    const MatrixView* flux, Py_ssize_t row, const unsigned char* mask, const int64_t* columns,
    const double* gain, Py_ssize_t length, float* padded, float* medians, float* result,
) noexcept nogil:
    """Gather one row of `flux` into `result`, and remove its wide and then its narrow spikes."""
    cdef const char* samples = get_row(flux, row)
    cdef const unsigned char* row_mask = NULL
    if mask != NULL:
        row_mask = mask + row * flux.column_count
    if flux.is_double:
        gather_samples[double](<const double*>samples, row_mask, columns, gain, length, result)
    else:
        gather_samples[float](<const float*>samples, row_mask, columns, gain, length, result)
    remove_spikes(
        result, length, spacing=2, min_height=MIN_WIDE_SPIKE, max_dip_level=0, padded=padded,
        medians=medians,
    )
    remove_spikes(
        result, length, spacing=1, min_height=MIN_NARROW_SPIKE, max_dip_level=DEAD_PIXEL_FRACTION,
        padded=padded, medians=medians,
    )


def clean_spectra(flux, mask, columns, gain):
    """Return `flux[:, columns] * gain` in float32, scaled to about 1 and without spikes.

    `flux` and the optional boolean `mask` have shape (rows, samples). `columns` (int64) and `gain`
    (float64) have one entry per result column. Bad samples and zeros become NaN.
    """
    cdef MatrixView flux_view = view_matrix(flux, flux.shape[1])
    cdef Py_ssize_t length = len(columns)
    if length == 0 or not 0 <= columns.min() <= columns.max() < flux_view.column_count:
        raise ValueError(
            f"columns must be one or more indices in [0, {flux_view.column_count}), got {columns}"
        )
    cdef const int64_t* column_data = <const int64_t*>get_data(columns, INT64, length)
    cdef const double* gain_data = get_doubles(gain, length)
    cdef const unsigned char* mask_data = NULL
    if mask is not None:
        mask_data = <const unsigned char*>get_data(mask, BOOL, flux.size)
    result = allocate_matrix(flux_view.row_count, length)
    cdef float* result_data = <float*>get_unchecked_data(result)

    cdef Arena arena = Arena()
    cdef float* padded = arena.allocate_floats(length + 2 * MARGIN) + MARGIN
    cdef float* medians = arena.allocate_floats(length + 2 * MARGIN) + MARGIN
    cdef Py_ssize_t row
    with nogil:
        for row in range(flux_view.row_count):
            clean_row(
                &flux_view, row, mask_data, column_data, gain_data, length, padded, medians,
                result_data + row * length,
            )
    return result


# Rebinning interpolates in the cumulative sum of a row, so its cost per bin is constant.

cdef struct BinGrid:
    # The arguments of rebin_spectra.
    const double* sample_positions
    Py_ssize_t table_size
    const double* lower_edges
    const double* upper_edges
    const double* stretch_factors
    Py_ssize_t bin_count
    # The edges of the current row's bins, as fractional sample indices. `stops` follows `starts`.
    double* starts
    double* stops


cdef inline double interpolate_table(const double* table, double position) noexcept nogil:
    """Interpolate `table` linearly at a fractional index. This always reads the next entry."""
    cdef int index = <int>position
    return table[index] + (position - index) * (table[index + 1] - table[index])


cdef inline double clamp_position(double position, double max_position) noexcept nogil:
    """Return `position` limited to [0, max_position], or 0 if it is NaN."""
    position = position if position > 0 else 0
    return position if position < max_position else max_position


cdef inline void locate_bins(BinGrid grid, double offset, double stretch) noexcept nogil:
    """Set `grid.starts` and `grid.stops` for a row with this `offset` and `stretch`."""
    cdef double max_position = grid.table_size - 1.000001  # just below the last entry
    cdef double displacement
    cdef Py_ssize_t index
    # This loop is separate from the table lookups, so that it is vectorised.
    for index in range(grid.bin_count):
        displacement = stretch * grid.stretch_factors[index]
        grid.starts[index] = clamp_position(
            grid.lower_edges[index] + offset + displacement, max_position
        )
        grid.stops[index] = clamp_position(
            grid.upper_edges[index] + offset + displacement, max_position
        )
    for index in range(2 * grid.bin_count):  # both `starts` and `stops`
        grid.starts[index] = interpolate_table(grid.sample_positions, grid.starts[index])


cdef bint accumulate_row(
    const float* row, Py_ssize_t length, double* cumulative_sums, double* cumulative_counts
) noexcept nogil:
    """Set entry i of `cumulative_sums` to the sum of the valid samples before sample i.

    Return whether any sample is NaN. Only then is `cumulative_counts` set, to the number of valid
    samples before each. Both have length + 2 entries, to allow interpolation at index `length`.
    """
    cdef double total = 0
    cdef double valid_count = 0
    cdef Py_ssize_t index
    for index in range(length):
        cumulative_sums[index] = total
        total += row[index]

    cdef bint has_gaps = isnan(total)
    if has_gaps:
        total = 0
        for index in range(length):
            cumulative_sums[index] = total
            cumulative_counts[index] = valid_count
            if not isnan(row[index]):
                total += row[index]
                valid_count += 1
        cumulative_counts[length] = cumulative_counts[length + 1] = valid_count
    cumulative_sums[length] = cumulative_sums[length + 1] = total
    return has_gaps


cdef inline void average_bins(
    BinGrid grid, const double* cumulative_sums, const double* cumulative_counts, bint has_gaps,
    float* means,
) noexcept nogil:
    """Set `means` to the mean of the valid samples in each bin, or NaN if at most half are."""
    cdef double tolerance = 1e-6  # in samples; makes an empty or exactly half valid bin NaN
    cdef double start, stop, valid_count, total
    cdef Py_ssize_t index
    for index in range(grid.bin_count):
        start = grid.starts[index]
        stop = grid.stops[index]
        valid_count = stop - start
        if has_gaps:
            valid_count = (
                interpolate_table(cumulative_counts, stop)
                - interpolate_table(cumulative_counts, start)
            )
        if 2 * valid_count > stop - start + tolerance:
            total = (
                interpolate_table(cumulative_sums, stop) - interpolate_table(cumulative_sums, start)
            )
            means[index] = <float>total / <float>valid_count
        else:
            means[index] = NAN


cdef inline bint is_new_shift(const double* shifts, Py_ssize_t row) noexcept nogil:
    """Return whether `row` of `shifts`, of shape (rows, 2), differs from the row before it."""
    if row == 0:
        return True
    cdef const double* previous = shifts + 2 * (row - 1)
    cdef const double* current = shifts + 2 * row
    return current[0] != previous[0] or current[1] != previous[1]


cdef BinGrid make_bin_grid(
    sample_positions, lower_edges, upper_edges, stretch_factors, Arena arena
) except *:
    cdef BinGrid grid
    grid.table_size = len(sample_positions)
    grid.sample_positions = get_doubles(sample_positions, grid.table_size)
    grid.bin_count = len(lower_edges)
    grid.lower_edges = get_doubles(lower_edges, grid.bin_count)
    grid.upper_edges = get_doubles(upper_edges, grid.bin_count)
    grid.stretch_factors = get_doubles(stretch_factors, grid.bin_count)
    grid.starts = arena.allocate_doubles(2 * grid.bin_count)
    grid.stops = grid.starts + grid.bin_count
    return grid


def rebin_spectra(flux, sample_positions, lower_edges, upper_edges, shifts, stretch_factors):
    """Return the mean of each row in each bin, or NaN where at most half of the bin is valid.

    Parameters
    ----------
    flux : float32 array, shape (rows, samples)
        NaN marks the bad samples.
    sample_positions : float64 array
        A table of the fractional number of samples below each of some evenly spaced wavelengths.
    lower_edges, upper_edges : float64 arrays, shape (bins,)
        The edges of the bins, as fractional indices into that table.
    shifts : float64 array, shape (rows, 2)
        Each row's offset and stretch. Bin i moves by offset + stretch * stretch_factors[i].
    stretch_factors : float64 array, shape (bins,)
        The displacement of each bin per unit of stretch.
    """
    cdef MatrixView flux_view = view_matrix(flux, flux.shape[1])
    cdef Py_ssize_t sample_count = flux_view.column_count
    if flux_view.is_double:
        raise ValueError("flux must be float32, got float64")
    if len(sample_positions) < 2 or not (
        0 <= sample_positions.min() <= sample_positions.max() <= sample_count
    ):
        raise ValueError(
            f"sample_positions must be two or more numbers in [0, {sample_count}], "
            f"got {sample_positions}"
        )
    cdef Arena arena = Arena()
    cdef BinGrid grid = make_bin_grid(
        sample_positions, lower_edges, upper_edges, stretch_factors, arena
    )
    cdef const double* shift_data = get_doubles(shifts, 2 * flux_view.row_count)
    result = allocate_matrix(flux_view.row_count, grid.bin_count)
    cdef float* means = <float*>get_unchecked_data(result)

    cdef double* cumulative_sums = arena.allocate_doubles(sample_count + 2)
    cdef double* cumulative_counts = arena.allocate_doubles(sample_count + 2)
    cdef const float* samples
    cdef bint has_gaps
    cdef Py_ssize_t row
    with nogil:
        for row in range(flux_view.row_count):
            samples = <const float*>get_row(&flux_view, row)
            has_gaps = accumulate_row(samples, sample_count, cumulative_sums, cumulative_counts)
            if is_new_shift(shift_data, row):
                locate_bins(grid, offset=shift_data[2 * row], stretch=shift_data[2 * row + 1])
            average_bins(
                grid, cumulative_sums, cumulative_counts, has_gaps, means + row * grid.bin_count
            )
    return result
