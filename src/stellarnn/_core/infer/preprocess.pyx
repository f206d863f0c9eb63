"""Turn rows of values and errors into features, by the steps that model/preprocessing.py defines.

The first step is `normalise` and the second `noise`. Together they "stage" each row, in double
precision so that any flux level is safe. The staged rows are transposed into a panel, on which
the later steps operate. `asinh` and `standardise` keep the layout, and `project` replaces the
samples::

    input row    samples | context | the auxiliary inputs that the caller provides
    staged row   samples | context | auxiliary values | auxiliary presence | noise | has errors
    projected    components | log residual | spike (optional) | context | ... | has errors

There is one noise entry for each group of samples. `FeatureLayout`, in model/feature_layout.py,
describes the same layout for Python.
"""

from libc.math cimport NAN, fabs, isfinite, log10, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from ..base.buffers cimport (
    INT64, Arena, MatrixView, allocate_matrix, get_data, get_doubles, get_floats, get_row,
    get_unchecked_data, real, view_floats, view_matrix,
)
from ..base.panel cimport (
    PANEL_WIDTH, count_lanes, count_panel_rows, count_panels, load_panel, store_panel,
)
from ..base.products cimport Product, make_product, multiply_dense, skip_prefetch
from ..base.simd cimport (
    DOUBLE_LANES, LANES, load, load_f64, load_widened, maximum, mul_add, mul_add_f64, splat,
    splat_f64, store, vdouble, vfloat,
)
from ..base.vector_math cimport absolute_f64, compute_asinh, compute_log, sum_lanes_f64


STEP_NAMES = ("normalise", "noise", "asinh", "standardise", "project")


# ---- Staging, one row at a time ----

cdef inline vdouble load_as_doubles(const real* address) noexcept nogil:
    if real is float:
        return load_widened(address)
    else:
        return load_f64(address)


cdef inline double compute_level(const Pipeline* pipeline, const real* values) noexcept nogil:
    """Return the flux level of a row: the weighted sum of the magnitudes of its samples."""
    cdef Py_ssize_t vector_count = pipeline.sample_count // DOUBLE_LANES
    cdef vdouble sums = splat_f64(0)
    cdef vdouble magnitudes
    cdef double tail_sum = 0
    cdef Py_ssize_t vector, index
    for vector in range(vector_count):
        index = vector * DOUBLE_LANES
        magnitudes = absolute_f64(load_as_doubles(values + index))
        sums = mul_add_f64(magnitudes, load_f64(pipeline.level_weights + index), sums)
    for index in range(vector_count * DOUBLE_LANES, pipeline.sample_count):
        tail_sum += fabs(values[index]) * pipeline.level_weights[index]
    return sum_lanes_f64(sums) + tail_sum


cdef inline double compute_mean_square(
    const real* errors, Py_ssize_t count, double gain
) noexcept nogil:
    """Return the mean of (gain * error)**2 over `count` errors."""
    cdef Py_ssize_t vector_count = count // DOUBLE_LANES
    cdef vdouble sums = splat_f64(0)
    cdef vdouble scaled
    cdef double tail_sum = 0
    cdef Py_ssize_t vector, index
    for vector in range(vector_count):
        scaled = load_as_doubles(errors + vector * DOUBLE_LANES) * splat_f64(gain)
        sums = mul_add_f64(scaled, scaled, sums)
    for index in range(vector_count * DOUBLE_LANES, count):
        tail_sum += (errors[index] * gain) * (errors[index] * gain)
    return (sum_lanes_f64(sums) + tail_sum) / count


cdef inline void stage_auxiliary_inputs(
    const Pipeline* pipeline, const real* values, double level, float* staged_values
) noexcept nogil:
    """Write each standardised auxiliary value, then each presence (1). Both are 0 if missing."""
    cdef float* presence = staged_values + pipeline.auxiliary_count
    cdef const AuxiliaryInput* auxiliary
    cdef double value
    cdef Py_ssize_t index
    for index in range(pipeline.auxiliary_count):
        auxiliary = &pipeline.auxiliary_inputs[index]
        value = NAN if auxiliary.column < 0 else values[auxiliary.column]
        if auxiliary.is_magnitude and isfinite(value):
            value += 2.5 * log10(level)  # the magnitude after dividing the flux by its level
        if isfinite(value):
            staged_values[index] = <float>((value - auxiliary.centre) / auxiliary.spread)
            presence[index] = 1
        else:
            staged_values[index] = 0
            presence[index] = 0


cdef inline double stage_noise(
    const Pipeline* pipeline, const real* errors, double gain, float* staged_noise
) noexcept nogil:
    """Write each group's RMS of gain * error, and return the sum of those RMS values.

    The "has errors" entry that follows them is 1 if that sum is positive, and otherwise 0.
    """
    cdef const int64_t* bounds = pipeline.group_bounds
    cdef double mean_square = 0
    cdef double noise_sum = 0
    cdef Py_ssize_t group
    for group in range(pipeline.group_count):
        if errors != NULL:
            mean_square = compute_mean_square(
                errors + bounds[group], bounds[group + 1] - bounds[group], gain
            )
        staged_noise[group] = <float>sqrt(mean_square)
        noise_sum += staged_noise[group]
    staged_noise[pipeline.group_count] = 1 if noise_sum > 0 else 0
    return noise_sum


cdef bint stage_row(
    const Pipeline* pipeline, const real* values, const real* errors, float* staged
) noexcept nogil:
    """Apply the first two steps to one row; `errors` may be NULL.

    If any result is not finite, fill `staged` with zeros and return False.
    """
    cdef double level = compute_level(pipeline, values)
    cdef double gain = 1 / level
    cdef Py_ssize_t index
    for index in range(pipeline.sample_count):
        staged[index] = <float>(values[index] * gain)
    for index in range(pipeline.sample_count, pipeline.required_count):
        staged[index] = <float>values[index]
    stage_auxiliary_inputs(pipeline, values, level, staged + pipeline.required_count)
    cdef double noise_sum = stage_noise(
        pipeline, errors, gain, staged + pipeline.staged_noise_index
    )

    # A sum is finite only if all of its terms are. `level` covers the samples.
    cdef double context_sum = 0
    for index in range(pipeline.sample_count, pipeline.staged_noise_index):
        context_sum += staged[index]
    if isfinite(level + gain + noise_sum + context_sum):
        return True
    memset(staged, 0, pipeline.staged_count * sizeof(float))
    return False


cdef inline bint stage_matrix_row(
    const Pipeline* pipeline, const MatrixView* values, const MatrixView* errors, Py_ssize_t row,
    float* staged,
) noexcept nogil:
    """Call `stage_row` with the precision of `values`."""
    cdef const char* value_row = get_row(values, row)
    cdef const char* error_row = NULL
    if errors.data != NULL:
        error_row = get_row(errors, row)
    if values.is_double:
        return stage_row[double](
            pipeline, <const double*>value_row, <const double*>error_row, staged
        )
    return stage_row[float](pipeline, <const float*>value_row, <const float*>error_row, staged)


# ---- The later steps, on a panel ----

cdef void apply_elementwise_step(
    const PanelStep* step, float* panel, Py_ssize_t lane_count
) noexcept nogil:
    """Apply an ASINH or STANDARDISE step in place."""
    cdef float* address
    cdef vfloat scaled
    cdef Py_ssize_t line, vector
    for line in range(step.line_count):
        for vector in range(lane_count // LANES):
            address = panel + line * PANEL_WIDTH + vector * LANES
            if step.kind == ASINH:
                store(address, compute_asinh(load(address) * splat(step.gain[line])))
            else:
                scaled = (load(address) - splat(step.offset[line])) * splat(step.gain[line])
                store(address, maximum(scaled, splat(step.floor[line])))


cdef inline vfloat compute_spike_feature(
    const float* spike_gain, const float* residuals, Py_ssize_t sample_count
) noexcept nogil:
    """Return the spike feature, which `Project` defines, for one vector of `residuals`."""
    # The first and the last sample use their only neighbour twice.
    cdef vfloat previous = load(residuals + PANEL_WIDTH)
    cdef vfloat current = load(residuals)
    cdef vfloat following, height, square
    cdef vfloat square_sum = splat(0)
    cdef vfloat max_square = splat(0)
    cdef Py_ssize_t line
    for line in range(sample_count):
        following = previous
        if line + 1 < sample_count:
            following = load(residuals + (line + 1) * PANEL_WIDTH)
        height = mul_add(previous + following, splat(-0.5), current) * splat(spike_gain[line])
        square = height * height
        square_sum += square
        max_square = maximum(max_square, square)
        previous = current
        current = following
    # An isolated spike adds its own square to the sum, and a quarter of it at each neighbour.
    cdef vfloat background_sum = maximum(mul_add(max_square, splat(-1.5), square_sum), splat(0))
    cdef vfloat background = mul_add(background_sum, splat(1.0 / sample_count), splat(1))
    return compute_log(splat(1) + max_square / background)


cdef inline vfloat compute_residual_feature(
    const float* samples, float* reconstruction, Py_ssize_t sample_count
) noexcept nogil:
    """Replace one vector of `reconstruction` by the residuals; return their log mean square."""
    cdef vfloat mean_square_floor = splat(1e-6)
    cdef vfloat square_sum = splat(0)
    cdef vfloat residual
    cdef Py_ssize_t line
    for line in range(sample_count):
        residual = load(samples + line * PANEL_WIDTH) - load(reconstruction + line * PANEL_WIDTH)
        square_sum = mul_add(residual, residual, square_sum)
        store(reconstruction + line * PANEL_WIDTH, residual)
    return compute_log(mul_add(square_sum, splat(1.0 / sample_count), mean_square_floor))


cdef inline Py_ssize_t count_projected_lines(const PanelStep* step) noexcept nogil:
    """Return the number of lines that a PROJECT step puts in place of the samples."""
    return step.component_count + (1 if step.spike_gain == NULL else 2)


cdef void apply_projection(
    const PanelStep* step, Py_ssize_t sample_count, const float* panel, float* result,
    float* residuals, Py_ssize_t lane_count,
) noexcept nogil:
    """Write the panel after a PROJECT step to `result`. `residuals` is a scratch panel."""
    cdef Py_ssize_t component_count = step.component_count
    cdef Product projection = make_product(
        panel, result, step.basis,
        term_count=sample_count, term_stride=component_count, output_stride=1,
    )
    multiply_dense(&projection, component_count, lane_count, skip_prefetch())
    cdef Product reconstruction = make_product(
        result, residuals, step.basis,
        term_count=step.rank, term_stride=1, output_stride=component_count,
    )
    multiply_dense(&reconstruction, sample_count, lane_count, skip_prefetch())

    cdef float* residual_line = result + component_count * PANEL_WIDTH
    cdef float* spike_line = residual_line + PANEL_WIDTH
    cdef vfloat feature
    cdef Py_ssize_t vector, lane
    for vector in range(lane_count // LANES):
        lane = vector * LANES
        feature = compute_residual_feature(panel + lane, residuals + lane, sample_count)
        store(residual_line + lane, feature)
        if step.spike_gain != NULL:
            feature = compute_spike_feature(step.spike_gain, residuals + lane, sample_count)
            store(spike_line + lane, feature)

    # The lines after the samples pass through unchanged.
    memcpy(
        result + count_projected_lines(step) * PANEL_WIDTH,
        panel + sample_count * PANEL_WIDTH,
        (step.line_count - sample_count) * PANEL_WIDTH * sizeof(float),
    )


cdef inline void compute_mean_noise(
    const Pipeline* pipeline, const float* staged_panel, Py_ssize_t lane_count, float* noise
) noexcept nogil:
    """Set `noise` to each row's mean, over the groups, of the relative noise."""
    cdef const float* noise_lines = staged_panel + pipeline.staged_noise_index * PANEL_WIDTH
    cdef Py_ssize_t group, lane
    memset(noise, 0, lane_count * sizeof(float))
    for group in range(pipeline.group_count):
        for lane in range(lane_count):
            noise[lane] += noise_lines[group * PANEL_WIDTH + lane] / pipeline.group_count


cdef float* preprocess_panel(
    const Pipeline* pipeline, const MatrixView* values, const MatrixView* errors,
    Py_ssize_t first_row, Py_ssize_t row_count, float* scratch, bint* is_finite, float* noise,
) noexcept nogil:
    """Return the panel of features, within `scratch`, for `row_count` rows from `first_row` on.

    For each row, `is_finite` receives the result of `stage_row`, and `noise` the mean relative
    noise, which is 0 without errors.
    """
    cdef float* panel = scratch
    cdef float* next_panel = panel + pipeline.panel_size
    cdef float* buffer = next_panel + pipeline.panel_size  # the staged rows; later, the residuals
    cdef Py_ssize_t width = pipeline.staged_count
    cdef Py_ssize_t lane_count = count_lanes(row_count)
    cdef Py_ssize_t row
    for row in range(row_count):
        is_finite[row] = stage_matrix_row(
            pipeline, values, errors, first_row + row, buffer + row * width
        )
    cdef MatrixView staged_rows = view_floats(buffer, row_count, width, stride=width)
    load_panel(&staged_rows, NULL, 0, row_count, panel)
    compute_mean_noise(pipeline, panel, lane_count, noise)

    cdef const PanelStep* step
    cdef int index
    for index in range(pipeline.step_count):
        step = &pipeline.steps[index]
        if step.kind == PROJECT:
            apply_projection(step, pipeline.sample_count, panel, next_panel, buffer, lane_count)
            panel, next_panel = next_panel, panel
        else:
            apply_elementwise_step(step, panel, lane_count)
    return panel


# ---- Building a Pipeline from Python objects ----

cdef MatrixView view_errors(errors, const MatrixView* values) except *:
    """Return a view of optional `errors`, which must have the shape and dtype of `values`."""
    cdef MatrixView view = view_matrix(errors, values.column_count, values.row_count)
    if errors is not None and view.is_double != values.is_double:
        raise ValueError(f"errors must have the same dtype as values, got {errors.dtype}")
    return view


cdef int check_step_order(steps) except -1:
    names = [step.kind for step in steps]
    if (
        names[:2] != ["normalise", "noise"]
        or not set(names[2:]) <= {"asinh", "standardise", "project"}
        or names.count("project") > 1
    ):
        raise ValueError(
            "steps must be normalise, noise, and then any of asinh, standardise and at most one "
            f"project, got {names}"
        )
    return 0


cdef int init_normalise_step(Pipeline* pipeline, step, input_indices, Arena arena) except -1:
    """Set the level weights, and locate each auxiliary input in the input row."""
    auxiliary_rows = [] if step.auxiliary is None else step.auxiliary.tolist()
    if input_indices is None:
        input_indices = range(len(auxiliary_rows))
    input_list = list(input_indices)
    pipeline.sample_count = len(step.weight)
    pipeline.level_weights = get_doubles(step.weight, pipeline.sample_count)
    pipeline.required_count = pipeline.column_count - len(input_list)
    if not 0 < pipeline.sample_count <= pipeline.required_count:
        raise ValueError(
            f"the normalise step must have 1 to {pipeline.required_count} weights, "
            f"got {pipeline.sample_count}"
        )

    pipeline.auxiliary_count = len(auxiliary_rows)
    pipeline.auxiliary_inputs = <AuxiliaryInput*>arena.allocate(
        pipeline.auxiliary_count * sizeof(AuxiliaryInput)
    )
    for index, (centre, spread, is_magnitude) in enumerate(auxiliary_rows):
        column = pipeline.required_count + input_list.index(index) if index in input_list else -1
        pipeline.auxiliary_inputs[index] = AuxiliaryInput(column, centre, spread, is_magnitude != 0)
    return 0


cdef int init_noise_step(Pipeline* pipeline, step) except -1:
    """Set the groups of samples, which must cover all samples in order."""
    bounds = step.bounds
    cdef Py_ssize_t group_count = len(bounds) - 1
    pipeline.group_count = group_count
    pipeline.group_bounds = <const int64_t*>get_data(bounds, INT64, group_count + 1)
    if not (
        group_count > 0
        and bounds[0] == 0
        and bounds[group_count] == pipeline.sample_count
        and (bounds[1:] > bounds[:group_count]).all()
    ):
        raise ValueError(
            f"the bounds of the noise step must increase from 0 to {pipeline.sample_count}, "
            f"got {bounds}"
        )
    return 0


cdef int init_projection(PanelStep* panel_step, step, Py_ssize_t sample_count) except -1:
    cdef Py_ssize_t component_count = step.basis.size // sample_count
    panel_step.component_count = component_count
    panel_step.basis = get_floats(step.basis, sample_count * component_count)
    panel_step.rank = component_count if step.rank is None else step.rank
    if not 0 < panel_step.rank <= component_count <= sample_count:
        raise ValueError(
            "the project step needs 0 < rank <= components <= samples, "
            f"got {panel_step.rank}, {component_count} and {sample_count}"
        )
    panel_step.spike_gain = NULL
    if step.spike_gain is not None and sample_count > 1:
        panel_step.spike_gain = get_floats(step.spike_gain, sample_count)
    return 0


cdef int init_panel_steps(Pipeline* pipeline, steps, Arena arena) except -1:
    """Set the kinds of the `steps` after the first two, and the projection that sets the layout."""
    pipeline.step_count = len(steps)
    pipeline.steps = <PanelStep*>arena.allocate(pipeline.step_count * sizeof(PanelStep))
    cdef PanelStep* panel_step
    for index, step in enumerate(steps):
        panel_step = &pipeline.steps[index]
        panel_step.kind = STEP_NAMES.index(step.kind)
        if panel_step.kind == PROJECT:
            init_projection(panel_step, step, pipeline.sample_count)
    return 0


cdef void init_layout(Pipeline* pipeline) noexcept:
    """Compute the positions in the staged row and among the features, and the memory sizes."""
    cdef Py_ssize_t auxiliary_width = 2 * pipeline.auxiliary_count  # values and presence
    cdef Py_ssize_t noise_width = pipeline.group_count + 1  # noise and "has errors"
    pipeline.staged_noise_index = pipeline.required_count + auxiliary_width
    pipeline.staged_count = pipeline.staged_noise_index + noise_width

    cdef Py_ssize_t line_count = pipeline.staged_count
    cdef PanelStep* step
    cdef int index
    pipeline.spike_feature_index = -1
    for index in range(pipeline.step_count):
        step = &pipeline.steps[index]
        step.line_count = line_count
        if step.kind == PROJECT:
            line_count += count_projected_lines(step) - pipeline.sample_count
            if step.spike_gain != NULL:
                pipeline.spike_feature_index = step.component_count + 1
    pipeline.feature_count = line_count
    pipeline.auxiliary_feature_index = line_count - noise_width - auxiliary_width

    # A projection onto a complete basis adds two lines. preprocess_panel uses three panels.
    pipeline.panel_size = (pipeline.staged_count + 2) * PANEL_WIDTH
    pipeline.scratch_size = 3 * pipeline.panel_size


cdef int init_elementwise_steps(Pipeline* pipeline, steps) except -1:
    """Set the arrays of the ASINH and STANDARDISE `steps`, whose sizes depend on the layout."""
    cdef PanelStep* panel_step
    for index, step in enumerate(steps):
        panel_step = &pipeline.steps[index]
        if panel_step.kind in (ASINH, STANDARDISE):
            panel_step.gain = get_floats(step.gain, panel_step.line_count)
        if panel_step.kind == STANDARDISE:
            panel_step.offset = get_floats(step.offset, panel_step.line_count)
            panel_step.floor = get_floats(step.floor, panel_step.line_count)
    return 0


cdef class Preprocessor:
    """Run a model's preprocessing `steps` on input rows of `column_count` columns.

    `input_indices` lists the auxiliary inputs that the last columns hold; by default, all of them.
    """

    def __cinit__(self, Py_ssize_t column_count, steps, input_indices=None):
        check_step_order(steps)
        normalise_step, noise_step, *panel_steps = steps
        self.arena = Arena()
        self.steps = steps
        self.pipeline.column_count = column_count
        init_normalise_step(&self.pipeline, normalise_step, input_indices, self.arena)
        init_noise_step(&self.pipeline, noise_step)
        init_panel_steps(&self.pipeline, panel_steps, self.arena)
        init_layout(&self.pipeline)
        init_elementwise_steps(&self.pipeline, panel_steps)

    def compute_features(self, values, errors):
        """Return the float32 features, of shape (rows, features).

        `values` and the optional `errors` have shape (rows, columns) and the same dtype.
        """
        cdef const Pipeline* pipeline = &self.pipeline
        cdef MatrixView value_view = view_matrix(values, pipeline.column_count)
        cdef MatrixView error_view = view_errors(errors, &value_view)
        cdef Py_ssize_t width = pipeline.feature_count
        features = allocate_matrix(value_view.row_count, width)
        cdef float* feature_rows = <float*>get_unchecked_data(features)

        cdef Arena arena = Arena()
        cdef float* scratch = arena.allocate_floats(pipeline.scratch_size)
        cdef bint[PANEL_WIDTH] is_finite
        cdef float[PANEL_WIDTH] noise
        cdef const float* panel
        cdef Py_ssize_t panel_index, first_row, row_count
        with nogil:
            for panel_index in range(count_panels(value_view.row_count)):
                first_row = panel_index * PANEL_WIDTH
                row_count = count_panel_rows(value_view.row_count, first_row)
                panel = preprocess_panel(
                    pipeline, &value_view, &error_view, first_row, row_count, scratch, is_finite,
                    noise,
                )
                store_panel(panel, width, row_count, feature_rows + first_row * width, width)
        return features
