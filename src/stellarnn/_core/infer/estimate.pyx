"""Run a whole model: preprocessing, the ensemble, calibration and flags.

`estimate_panel` first treats all rows of a panel as valid. It then redoes, one at a time, the few
rows that have missing samples or a spike: their imputed copies form a separate panel.

A worker's scratch has three parts:

1. the scratch of the preprocessing pipeline;
2. the scratch of the ensemble, followed by a region that the auxiliary check, the novelty detector
   and the reliability classifiers reuse one after another;
3. doubles for one imputed row: IMPUTATIONS rows of values, a row of errors, and the imputer's
   workspace.
"""

from libc.math cimport NAN, exp, isfinite, log10, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset
from stellarnn_api cimport SNN_AMBIGUOUS, SNN_EDGE, SNN_INCOMPLETE, SNN_UNFAMILIAR, SNN_UNUSABLE

from ..base.buffers cimport (
    BOOL, FLOAT64, INT32, INT64, Arena, MatrixView, allocate_matrix, allocate_vector, get_data,
    get_row, get_unchecked_data, round_up_to_cache_lines, view_doubles, view_matrix,
)
from ..base.finite cimport mark_bad_samples
from ..base.panel cimport PANEL_WIDTH, count_lanes, count_panel_rows, count_panels
from ..base.thread_pool cimport run_parallel_loop
from ..net.ensemble cimport EnsembleOutput, make_ensemble
from ..net.layers cimport Topology, is_classifier
from ..net.mlp cimport Mlp
from .auxiliary_inputs cimport make_auxiliary_check, run_checked_ensemble
from .impute cimport IMPUTATIONS, get_workspace_size, impute_missing, impute_spike, init_imputer
from .novelty cimport make_novelty_detector, score_novelty
from .preprocess cimport Pipeline, Preprocessor, preprocess_panel, view_errors
from .reliability cimport make_reliability_checks, score_reliability

import numpy as np


# A row that lacks a larger fraction of its samples is unusable.
MAX_MISSING_FRACTION = 0.25
# Interpolating across masked samples changes the counts by up to 2%, which their variances omit.
INTERPOLATED_ERROR_FACTOR = 1.25
# Imputed samples are smoother than real ones, so the networks underestimate the noise.
IMPUTED_ERROR_FACTOR = 1.15

# The relative noise at which `Target.noise_scales` is tabulated.
cdef enum:
    NOISE_DECADES = 3
NOISE_LEVELS = np.logspace(-NOISE_DECADES, 0, NOISE_LEVEL_COUNT)

# Copies that are usable without the GIL.
cdef double C_MAX_MISSING_FRACTION = MAX_MISSING_FRACTION
cdef float C_INTERPOLATED_ERROR_FACTOR = INTERPOLATED_ERROR_FACTOR
cdef double C_IMPUTED_ERROR_FACTOR = IMPUTED_ERROR_FACTOR
cdef double MIN_NOISE_LEVEL = 10.0 ** -NOISE_DECADES


# The networks' outputs for one panel, before calibration. The arrays are indexed by lane.
cdef struct PanelPrediction:
    EnsembleOutput output
    const float* failure_scores  # from score_reliability; unset for a classifier
    bint[PANEL_WIDTH] is_finite  # whether preprocessing gave finite features
    bint[PANEL_WIDTH] has_spike
    int[PANEL_WIDTH] auxiliary_flags
    float[PANEL_WIDTH] noise  # the mean relative noise; 0 without errors
    float[PANEL_WIDTH] novelty_scores

# One target's result for one row.
cdef struct Estimate:
    double value
    double error
    bint is_finite  # before the value was limited to the range of the labels
    bint is_beyond_edge


# ---- Running the networks ----

cdef void pool_imputations(const Model* model, EnsembleOutput output) noexcept nogil:
    """Combine the outputs for the IMPUTATIONS copies of one row into lane 0.

    A classifier's probabilities are averaged. A regression keeps the estimate for the posterior
    mean, which is in lane 0, and adds the other copies' scatter around it to the variance.
    """
    cdef float* means
    cdef float* variances
    cdef double total
    cdef Py_ssize_t line, lane
    for line in range(model.ensemble.network.target_count):
        means = output.mean + line * PANEL_WIDTH
        variances = output.variance + line * PANEL_WIDTH
        total = 0
        if model.targets == NULL:
            for lane in range(IMPUTATIONS):
                total += means[lane]
            means[0] = <float>(total / IMPUTATIONS)
        else:
            for lane in range(IMPUTATIONS):
                total += (means[lane] - means[0]) ** 2
            variances[0] = <float>(variances[0] + total / (IMPUTATIONS - 1))


cdef void predict_panel(
    const Model* model, const MatrixView* values, const MatrixView* errors, Py_ssize_t first_row,
    Py_ssize_t row_count, bint are_imputations, float* scratch, PanelPrediction* prediction,
) noexcept nogil:
    """Preprocess `row_count` rows, run all networks on them, and fill `prediction`.

    If `are_imputations`, the rows are copies of one star, and lane 0 holds their pooled result.
    """
    cdef const Pipeline* pipeline = model.pipeline
    cdef float* ensemble_scratch = scratch + pipeline.scratch_size
    cdef float* shared_scratch = ensemble_scratch + model.ensemble.scratch_size
    cdef Py_ssize_t lane_count = count_lanes(row_count)
    cdef float* features = preprocess_panel(
        pipeline, values, errors, first_row, row_count, scratch, prediction.is_finite,
        prediction.noise,
    )

    cdef Py_ssize_t spike_line = pipeline.spike_feature_index
    cdef Py_ssize_t lane
    for lane in range(row_count):
        prediction.has_spike[lane] = (
            spike_line >= 0
            and features[spike_line * PANEL_WIDTH + lane] > model.novelty.high[spike_line]
        )

    prediction.output = run_checked_ensemble(
        &model.auxiliary_check, &model.ensemble, features, ensemble_scratch, row_count,
        are_imputations, prediction.auxiliary_flags,
    )
    score_novelty(&model.novelty, features, shared_scratch, prediction.novelty_scores, lane_count)
    if are_imputations:
        pool_imputations(model, prediction.output)
    if model.targets != NULL:
        prediction.failure_scores = score_reliability(
            &model.reliability, prediction.output, shared_scratch, lane_count
        )


# ---- Calibrating and writing the results ----

cdef inline double locate_noise(double noise) noexcept nogil:
    """Return the fractional index of `noise` in NOISE_LEVELS, limited to the table."""
    if not noise > MIN_NOISE_LEVEL:
        return 0
    return min(log10(noise) / NOISE_DECADES + 1, 1) * (NOISE_LEVEL_COUNT - 1)


cdef inline double calibrate_error(
    const Target* target, double variance, double noise, double noise_index
) noexcept nogil:
    """Return the error for the ensemble's `variance`; `noise_index` is from `locate_noise`."""
    cdef int lower_index = min(<int>noise_index, NOISE_LEVEL_COUNT - 2)
    cdef double lower_scale = target.noise_scales[lower_index]
    cdef double upper_scale = target.noise_scales[lower_index + 1]
    cdef double error_scale = target.error_scale_without_errors
    if noise > 0:
        error_scale = target.error_scale_with_errors
        error_scale *= lower_scale + (noise_index - lower_index) * (upper_scale - lower_scale)
    variance = variance * target.scale ** 2 + (target.noise_gain * noise) ** 2
    return sqrt(variance * error_scale ** 2 + target.error_floor ** 2)


cdef inline Estimate convert_to_target(
    const Target* target, double mean, double error
) noexcept nogil:
    """Return the estimate in the target's unit, from the ensemble's `mean` and its `error`."""
    cdef double value = target.offset + target.scale * mean
    cdef Estimate estimate
    estimate.is_finite = isfinite(value + error) != 0
    estimate.is_beyond_edge = value < target.edge_low or value > target.edge_high
    estimate.value = min(max(value, target.low), target.high)
    estimate.error = error
    if target.is_log:
        estimate.value = exp(estimate.value)
        estimate.error *= estimate.value
    return estimate


cdef inline void write_output(
    const EstimationJob* job, Py_ssize_t row, Py_ssize_t target_index, float value, float error
) noexcept nogil:
    """Write the result for one target or class, if the caller has requested it."""
    cdef Py_ssize_t column = job.model.output_columns[target_index]
    if column < 0:
        return
    job.results[row * job.model.output_count + column] = value
    if job.result_errors != NULL:
        job.result_errors[row * job.model.output_count + column] = error


cdef inline int write_probabilities(
    const EstimationJob* job, Py_ssize_t row, const PanelPrediction* prediction, Py_ssize_t lane
) noexcept nogil:
    """Write a classifier's probabilities, with errors of 0, and return the flags they cause."""
    cdef int flags = 0
    cdef float max_probability = 0
    cdef float probability
    cdef Py_ssize_t index
    for index in range(job.model.ensemble.network.target_count):
        probability = prediction.output.mean[index * PANEL_WIDTH + lane]
        max_probability = max(max_probability, probability)
        if not isfinite(probability):
            flags |= SNN_UNUSABLE
        write_output(job, row, index, probability, 0)
    if max_probability < job.model.min_probability:
        flags |= SNN_AMBIGUOUS
    return flags


cdef inline int write_estimates(
    const EstimationJob* job, Py_ssize_t row, const PanelPrediction* prediction, Py_ssize_t lane,
    double error_factor,
) noexcept nogil:
    """Write a regression's calibrated estimates and errors, and return the flags they cause."""
    cdef Py_ssize_t target_count = job.model.ensemble.network.target_count
    cdef double noise = prediction.noise[lane]
    cdef double noise_index = locate_noise(noise)
    cdef int flags = 0
    cdef const Target* target
    cdef Estimate estimate
    cdef double error
    cdef Py_ssize_t index, offset
    for index in range(target_count):
        target = &job.model.targets[index]
        offset = index * PANEL_WIDTH + lane
        error = calibrate_error(target, prediction.output.variance[offset], noise, noise_index)
        estimate = convert_to_target(target, prediction.output.mean[offset], error_factor * error)
        if not (estimate.is_finite and isfinite(<float>estimate.value + <float>estimate.error)):
            flags |= SNN_UNUSABLE
        if prediction.failure_scores[offset] > 0:  # no training labels support this estimate
            write_output(job, row, index, NAN, NAN)
            continue
        write_output(job, row, index, <float>estimate.value, <float>estimate.error)
        if estimate.is_beyond_edge:
            flags |= SNN_EDGE
    if prediction.failure_scores[target_count * PANEL_WIDTH + lane] > 0:
        flags |= SNN_AMBIGUOUS
    return flags


cdef void mark_unusable(const EstimationJob* job, Py_ssize_t row, int flags) noexcept nogil:
    """Set all results of `row` to NaN, and its flags to `flags` and UNUSABLE."""
    cdef Py_ssize_t output_count = job.model.output_count
    cdef Py_ssize_t index
    job.flags[row] = flags | SNN_UNUSABLE
    for index in range(row * output_count, (row + 1) * output_count):
        job.results[index] = NAN
        if job.result_errors != NULL:
            job.result_errors[index] = NAN


cdef void write_row(
    const EstimationJob* job, Py_ssize_t row, const PanelPrediction* prediction, Py_ssize_t lane,
    double error_factor, int flags,
) noexcept nogil:
    """Write one `lane` of `prediction` as the results of `row`, and also set `flags`."""
    if job.model.targets == NULL:
        flags |= write_probabilities(job, row, prediction, lane)
    else:
        flags |= write_estimates(job, row, prediction, lane, error_factor)
    flags |= prediction.auxiliary_flags[lane]
    if not prediction.novelty_scores[lane] <= 0:  # also true for NaN
        flags |= SNN_UNFAMILIAR
    if flags & SNN_UNUSABLE:
        mark_unusable(job, row, flags & ~SNN_AMBIGUOUS)
    else:
        job.flags[row] = flags


# ---- Rows with bad samples ----

cdef inline double get_value(
    const MatrixView* matrix, Py_ssize_t row, Py_ssize_t column
) noexcept nogil:
    if matrix.is_double:
        return (<const double*>get_row(matrix, row))[column]
    return (<const float*>get_row(matrix, row))[column]


cdef inline bint has_masked_sample_or_bad_error(
    const EstimationJob* job, Py_ssize_t row
) noexcept nogil:
    """Return whether `row` has a masked sample or a bad error, which preprocessing ignores."""
    cdef Py_ssize_t start = row * job.values.column_count
    cdef unsigned char is_masked = 0
    cdef Py_ssize_t index
    if job.mask != NULL:
        for index in range(start, start + job.model.pipeline.required_count):
            is_masked |= job.mask[index]
    return is_masked != 0 or mark_bad_samples(
        &job.errors, row, job.model.primary_sample_count, are_errors=True, mask=NULL
    )


cdef Py_ssize_t copy_row_for_imputation(
    const EstimationJob* job, Py_ssize_t row, double* values, double* errors
) noexcept nogil:
    """Copy `row` into `values` and `errors`, and return its number of bad samples.

    A bad sample gets the value NaN, and the error of the nearest valid sample before it. `values`
    must have room for IMPUTATIONS rows.
    """
    cdef Py_ssize_t column_count = job.values.column_count
    # The second of the IMPUTATIONS rows of `values` is still free, so it holds this mask.
    cdef unsigned char* has_bad_error = <unsigned char*>(values + column_count)
    memset(has_bad_error, 0, column_count)
    mark_bad_samples(
        &job.errors, row, job.model.primary_sample_count, are_errors=True, mask=has_bad_error
    )

    cdef Py_ssize_t missing_count = 0
    cdef double last_valid_error = 0
    cdef double error
    cdef bint is_bad
    cdef Py_ssize_t column
    for column in range(column_count):
        values[column] = get_value(&job.values, row, column)
        error = get_value(&job.errors, row, column) if job.errors.data != NULL else 0
        is_bad = column < job.model.pipeline.required_count and (
            not isfinite(values[column])
            or not isfinite(error)
            or has_bad_error[column]
            or (job.mask != NULL and job.mask[row * column_count + column])
        )
        if is_bad:
            values[column] = NAN
            missing_count += 1
        elif isfinite(error):
            last_valid_error = error
        errors[column] = last_valid_error
    return missing_count


cdef void estimate_imputed_row(
    const EstimationJob* job, Py_ssize_t row, bint has_spike, float* scratch
) noexcept nogil:
    """Redo `row` after imputing its missing samples or, if it has none, its spike."""
    cdef const Model* model = job.model
    cdef Py_ssize_t column_count = model.pipeline.column_count
    cdef Py_ssize_t sample_count = model.pipeline.sample_count
    cdef Py_ssize_t imputation_offset = model.pipeline.scratch_size + model.networks_scratch_size
    cdef double* values = <double*>(scratch + imputation_offset)
    cdef double* errors = values + IMPUTATIONS * column_count
    cdef double* workspace = errors + column_count

    cdef Py_ssize_t missing_count = copy_row_for_imputation(job, row, values, errors)
    cdef Py_ssize_t copy_count
    if missing_count > C_MAX_MISSING_FRACTION * sample_count:
        mark_unusable(job, row, SNN_INCOMPLETE)
        return
    if missing_count > 0:
        impute_missing(&model.imputer, values, column_count, workspace)
        copy_count = IMPUTATIONS
    elif has_spike:
        impute_spike(&model.imputer, values, model.primary_sample_count, workspace)
        copy_count = 1
    else:  # all samples are valid, yet cannot be normalised: a row of zeros, for example
        mark_unusable(job, row, 0)
        return

    cdef MatrixView value_view = view_doubles(values, copy_count, column_count, column_count)
    # With a stride of 0, all copies share one row of errors.
    cdef MatrixView error_view = view_doubles(errors, copy_count, column_count, stride=0)
    cdef PanelPrediction prediction
    predict_panel(
        model, &value_view, &error_view, first_row=0, row_count=copy_count,
        are_imputations=missing_count > 0, scratch=scratch, prediction=&prediction,
    )
    if not prediction.is_finite[0]:
        mark_unusable(job, row, SNN_INCOMPLETE)
        return
    cdef double error_factor = max(
        sample_count / <double>(sample_count - missing_count), C_IMPUTED_ERROR_FACTOR
    )
    write_row(job, row, &prediction, lane=0, error_factor=error_factor, flags=SNN_INCOMPLETE)


cdef inline void widen_errors_if_interpolated(
    const EstimationJob* job, Py_ssize_t row
) noexcept nogil:
    """Flag `row` and widen its errors, if the caller has marked it as partly interpolated."""
    cdef Py_ssize_t column = job.model.interpolated_column
    cdef Py_ssize_t output_count = job.model.output_count
    cdef Py_ssize_t index
    if column < 0 or job.errors.data == NULL or not get_value(&job.errors, row, column) < 0:
        return
    job.flags[row] |= SNN_INCOMPLETE
    if job.result_errors != NULL:
        for index in range(row * output_count, (row + 1) * output_count):
            job.result_errors[index] *= C_INTERPOLATED_ERROR_FACTOR


# ---- Entry points ----

cdef void estimate_panel(
    const void* job_pointer, Py_ssize_t panel_index, float* scratch
) noexcept nogil:
    """Write the results, errors and flags for one panel of an `EstimationJob`."""
    cdef const EstimationJob* job = <const EstimationJob*>job_pointer
    cdef Py_ssize_t first_row = panel_index * PANEL_WIDTH
    cdef Py_ssize_t row_count = count_panel_rows(job.values.row_count, first_row)
    cdef PanelPrediction prediction
    predict_panel(
        job.model, &job.values, &job.errors, first_row, row_count, are_imputations=False,
        scratch=scratch, prediction=&prediction,
    )

    # Write all rows first, because redoing one overwrites the outputs in `scratch`.
    cdef Py_ssize_t lane, row
    for lane in range(row_count):
        write_row(job, first_row + lane, &prediction, lane, error_factor=1, flags=0)

    cdef bint is_finite, has_spike
    for lane in range(row_count):
        row = first_row + lane
        is_finite = prediction.is_finite[lane]
        has_spike = is_finite and prediction.has_spike[lane]
        if not is_finite or has_spike or has_masked_sample_or_bad_error(job, row):
            estimate_imputed_row(job, row, has_spike, scratch)
        widen_errors_if_interpolated(job, row)


cdef int check_ensemble(const Topology* network, python_model, Py_ssize_t feature_count) except -1:
    """Raise ValueError unless the ensemble's `network` matches the rest of the model."""
    if network.input_count != feature_count:
        raise ValueError(
            f"the networks must have one input for each of the {feature_count} features, "
            f"got {network.input_count}"
        )
    predicts_variances = network.output_count != network.target_count
    if python_model.classes:
        class_count = len(python_model.classes.labels)
        expected = f"classify into {class_count} classes"
        is_valid = is_classifier(network) and network.target_count == class_count
    else:
        expected = f"predict a mean and a variance for {len(python_model.targets)} targets"
        is_valid = predicts_variances and network.target_count == len(python_model.targets)
    if not is_valid:
        raise ValueError(
            f"the networks must {expected}, got {network.output_count} outputs "
            f"with the loss {python_model.committee.loss!r}"
        )
    return 0


cdef void init_scratch_sizes(Model* model) noexcept:
    """Compute the sizes of the parts of a worker's scratch, which the module docstring lists."""
    model.networks_scratch_size = model.ensemble.scratch_size + max(
        model.auxiliary_check.scratch_size,
        model.novelty.network.values_size,
        model.reliability.scratch_size,
    )
    cdef Py_ssize_t imputation_doubles = (
        (IMPUTATIONS + 1) * model.pipeline.column_count + get_workspace_size(&model.imputer)
    )
    model.scratch_size = round_up_to_cache_lines(
        model.pipeline.scratch_size + model.networks_scratch_size + 2 * imputation_doubles
    )


cdef class Estimator:
    """A `stellarnn.Model`, prepared for one selection of auxiliary inputs and of outputs.

    `input_indices` lists the auxiliary inputs that the last columns of each row hold.
    `output_indices` lists the targets or classes to return, in order.
    """

    def __cinit__(self, python_model, input_indices, output_indices):
        self.arena = Arena()
        self.references = []
        self.init_preprocessing(python_model, input_indices)
        self.init_networks(python_model)
        self.init_outputs(python_model, output_indices)
        init_scratch_sizes(&self.model)

    cdef int init_preprocessing(self, python_model, input_indices) except -1:
        """Set up the pipeline and the imputer."""
        model_input = python_model.input
        auxiliary_count = len(model_input.auxiliary)
        column_count = model_input.column_count - auxiliary_count + len(input_indices)
        cdef Preprocessor preprocessor = Preprocessor(
            column_count, python_model.steps, input_indices
        )
        cdef const Pipeline* pipeline = &preprocessor.pipeline
        if pipeline.auxiliary_count != auxiliary_count:
            raise ValueError(
                f"the normalise step must have {auxiliary_count} auxiliary inputs, "
                f"got {pipeline.auxiliary_count}"
            )
        self.references += [preprocessor, python_model.imputer]
        self.model.pipeline = pipeline
        self.model.primary_sample_count = min(model_input.blocks[0].width, pipeline.sample_count)
        self.model.interpolated_column = min(model_input.interpolated_column, column_count - 1)
        init_imputer(&self.model.imputer, python_model.imputer, pipeline.sample_count, self.arena)
        return 0

    cdef int init_networks(self, python_model) except -1:
        """Set up the ensemble, the novelty detector and the check of the auxiliary inputs."""
        cdef Py_ssize_t feature_count = self.model.pipeline.feature_count
        committee = python_model.committee
        cdef Mlp member_mlp = committee.build_mlp()
        check_ensemble(&member_mlp.network, python_model, feature_count)
        temperature = python_model.classes.temperature if python_model.classes else 1
        self.model.ensemble = make_ensemble(member_mlp, committee.weights, temperature, self.arena)

        novelty = python_model.novelty
        cdef Mlp novelty_mlp = novelty.network.build_mlp()
        self.model.novelty = make_novelty_detector(novelty_mlp, novelty, feature_count)

        auxiliary_check = python_model.auxiliary_check
        self.model.auxiliary_check = make_auxiliary_check(
            auxiliary_check, self.model.pipeline, member_mlp.network.target_count
        )
        self.references += [committee, member_mlp, novelty, novelty_mlp, auxiliary_check]
        return 0

    cdef int init_outputs(self, python_model, output_indices) except -1:
        """Set up the result columns, and the calibration of the classes or the targets."""
        cdef Py_ssize_t target_count = self.model.ensemble.network.target_count
        columns = [
            output_indices.index(index) if index in output_indices else -1
            for index in range(target_count)
        ]
        column_array = np.array(columns, np.int64)
        self.references.append(column_array)
        self.model.output_columns = <const int64_t*>get_data(column_array, INT64, target_count)
        self.model.output_count = len(output_indices)
        if python_model.classes:
            self.model.min_probability = python_model.classes.min_probability
            return 0

        parameters = np.array([target.pack_parameters() for target in python_model.targets], float)
        self.references.append(parameters)
        cdef Py_ssize_t parameter_count = target_count * sizeof(Target) // sizeof(double)
        self.model.targets = <const Target*>get_data(parameters, FLOAT64, parameter_count)
        self.model.reliability = make_reliability_checks(
            python_model.targets, python_model.ambiguity, self.references
        )
        return 0

    def estimate(self, values, errors, mask, int thread_count):
        """Return the estimates or probabilities, their errors, and the flags.

        `values` and the optional `errors` and boolean `mask` have shape (rows, columns). The
        first two results are float32 of shape (rows, outputs); the flags are int32 of shape
        (rows,).
        """
        cdef EstimationJob job
        job.model = &self.model
        job.values = view_matrix(values, self.model.pipeline.column_count)
        job.errors = view_errors(errors, &job.values)
        job.mask = NULL
        if mask is not None:
            job.mask = <const unsigned char*>get_data(mask, BOOL, values.size)

        cdef Py_ssize_t row_count = job.values.row_count
        results = allocate_matrix(row_count, self.model.output_count)
        result_errors = allocate_matrix(row_count, self.model.output_count)
        flags = allocate_vector(row_count, INT32)
        job.results = <float*>get_unchecked_data(results)
        job.result_errors = <float*>get_unchecked_data(result_errors)
        job.flags = <int32_t*>get_unchecked_data(flags)
        run_parallel_loop(
            estimate_panel, &job, count_panels(row_count), self.model.scratch_size, thread_count
        )
        return results, result_errors, flags
