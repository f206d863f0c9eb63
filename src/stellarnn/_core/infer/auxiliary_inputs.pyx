"""Check that a star's auxiliary inputs, such as a parallax, are consistent with its spectrum.

The ensemble runs with and without the inputs. If an input is out of range, the row gets the result
without any inputs, and the flag INCOMPLETE. If the inputs shift the result too far, the row keeps
them, and gets the flag AMBIGUOUS. See AuxiliaryInputCheck in model/auxiliary_inputs.py.
"""

from libc.string cimport memcpy, memset
from stellarnn_api cimport SNN_AMBIGUOUS, SNN_INCOMPLETE

from ..base.buffers cimport get_floats
from ..base.panel cimport PANEL_WIDTH, count_lanes
from ..net.ensemble cimport Ensemble, EnsembleOutput, run_ensemble
from ..net.layers cimport is_classifier
from .preprocess cimport Pipeline

# For a classifier, the probability plus this floor takes the role of the variance.
PROBABILITY_FLOOR = 1e-4
cdef float C_PROBABILITY_FLOOR = PROBABILITY_FLOOR  # a copy that is usable without the GIL

# An input is present if its presence feature exceeds that of a missing input by this much.
cdef double PRESENCE_TOLERANCE = 1e-3


cdef AuxiliaryCheck make_auxiliary_check(
    model_check, const Pipeline* pipeline, Py_ssize_t target_count
) except *:
    """Return a view of an `AuxiliaryInputCheck`, or a disabled check if `model_check` is None."""
    cdef AuxiliaryCheck check
    if model_check is None:
        memset(&check, 0, sizeof(check))
        return check
    check.input_count = pipeline.auxiliary_count
    check.first_line = pipeline.auxiliary_feature_index
    check.scratch_size = 2 * (check.input_count + target_count) * PANEL_WIDTH
    check.missing_features = get_floats(model_check.missing, 2 * check.input_count)
    check.low = get_floats(model_check.low, check.input_count)
    check.high = get_floats(model_check.high, check.input_count)
    check.max_shift = get_floats(model_check.max_shift, target_count)
    return check


cdef inline bint has_any_input(
    const AuxiliaryCheck* check, const float* input_lines, Py_ssize_t row_count
) noexcept nogil:
    """Return whether any row of the panel has any auxiliary input."""
    cdef bint has_input = False
    cdef double threshold
    cdef Py_ssize_t line, lane
    for line in range(check.input_count, 2 * check.input_count):
        threshold = check.missing_features[line] + PRESENCE_TOLERANCE
        for lane in range(row_count):
            has_input |= input_lines[line * PANEL_WIDTH + lane] > threshold
    return has_input


cdef inline int compute_input_flag(
    const AuxiliaryCheck* check, const Ensemble* ensemble, const float* input_lines,
    const float* mean_with_inputs, EnsembleOutput without_inputs, Py_ssize_t lane,
) noexcept nogil:
    """Return SNN_INCOMPLETE, SNN_AMBIGUOUS or 0 for the row in `lane`."""
    cdef float variance, shift
    cdef Py_ssize_t line, offset
    for line in range(check.input_count):
        if not check.low[line] <= input_lines[line * PANEL_WIDTH + lane] <= check.high[line]:
            return SNN_INCOMPLETE
    for line in range(ensemble.network.target_count):
        offset = line * PANEL_WIDTH + lane
        shift = mean_with_inputs[offset] - without_inputs.mean[offset]
        if is_classifier(ensemble.network):
            variance = without_inputs.mean[offset] + C_PROBABILITY_FLOOR
        else:
            variance = without_inputs.variance[offset]
        if shift * shift > check.max_shift[line] * check.max_shift[line] * variance:
            return SNN_AMBIGUOUS
    return 0


cdef inline void copy_lane(
    const float* source, float* destination, Py_ssize_t line_count, Py_ssize_t lane
) noexcept nogil:
    cdef Py_ssize_t line
    for line in range(line_count):
        destination[line * PANEL_WIDTH + lane] = source[line * PANEL_WIDTH + lane]


cdef EnsembleOutput run_checked_ensemble(
    const AuxiliaryCheck* check, const Ensemble* ensemble, float* features, float* scratch,
    Py_ssize_t row_count, bint are_imputations, int* flags,
) noexcept nogil:
    """Run the ensemble on `features` as `run_ensemble` does, and set each row's entry of `flags`.

    If a row's inputs are out of range, they are also replaced by `check.missing_features` in
    `features`. If `are_imputations`, the rows are copies of one star, and all get the flag of
    lane 0. `scratch` holds `ensemble.scratch_size` floats, and then `check.scratch_size` more.
    """
    cdef Py_ssize_t lane_count = count_lanes(row_count)
    cdef float* input_lines = features + check.first_line * PANEL_WIDTH
    cdef EnsembleOutput output = run_ensemble(ensemble, features, scratch, lane_count)
    memset(flags, 0, row_count * sizeof(int))
    if not has_any_input(check, input_lines, row_count):
        return output

    # Save the inputs and the output, and run again as if all inputs were missing.
    cdef Py_ssize_t input_line_count = 2 * check.input_count
    cdef Py_ssize_t output_line_count = 2 * ensemble.network.target_count  # means and variances
    cdef float* saved_inputs = scratch + ensemble.scratch_size
    cdef float* saved_output = saved_inputs + input_line_count * PANEL_WIDTH
    cdef Py_ssize_t line, lane
    memcpy(saved_inputs, input_lines, input_line_count * PANEL_WIDTH * sizeof(float))
    memcpy(saved_output, output.mean, output_line_count * PANEL_WIDTH * sizeof(float))
    for line in range(input_line_count):
        for lane in range(lane_count):
            input_lines[line * PANEL_WIDTH + lane] = check.missing_features[line]
    output = run_ensemble(ensemble, features, scratch, lane_count)

    # Restore both for each row whose inputs are in range.
    for lane in range(row_count):
        if are_imputations and lane > 0:
            flags[lane] = flags[0]
        else:
            flags[lane] = compute_input_flag(
                check, ensemble, saved_inputs, saved_output, output, lane
            )
        if flags[lane] != SNN_INCOMPLETE:
            copy_lane(saved_inputs, input_lines, input_line_count, lane)
            copy_lane(saved_output, output.mean, output_line_count, lane)
    return output
