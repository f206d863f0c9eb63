import numpy as np
import pytest
from numpy.testing import assert_allclose

from stellarnn import diva
from stellarnn.diva.simulate.outputs import build_dispi_outputs, build_frame_outputs


@pytest.mark.parametrize(("method", "response_count"), [("sum", 1), ("profile", 2)])
def test_build_dispi_outputs_adds_variance_only_for_profile(method, response_count):
    assert len(build_dispi_outputs(diva.Instrument(), method).responses) == response_count


def test_build_frame_outputs_expansion_matches_dense_response():
    outputs = build_frame_outputs(diva.Instrument(), zeroth_order=False)
    cell = len(outputs.optics.nm) // 2
    column_response = outputs.optics.compute_column_response(slice(0, 150))[cell]
    row_fractions = outputs.optics.compute_row_fractions(slice(0, 114))[cell]
    expected = np.outer(column_response, row_fractions).ravel()

    [coefficient_response] = outputs.responses
    actual = outputs.expansion @ coefficient_response[cell]
    assert_allclose(actual, expected, atol=1e-5 * expected.max())
