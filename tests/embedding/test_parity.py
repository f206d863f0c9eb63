"""Python, C and ONNX give the same estimates, errors and flags for every shipped model."""

from typing import NamedTuple

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import import_optional

import stellarnn as snn
from stellarnn import Flag, diva, iras
from stellarnn.model.serialization.model_file import list_shipped_names, load_model

UNUSABLE_ROW = 0
OUTLIER_ROW = 1
ORDINARY_ROWS = slice(2, None)


class ParityCase(NamedTuple):
    """A model, with the same input as `data` for Python, and as arrays for C and ONNX."""

    model: snn.Model
    data: snn.Spectra | diva.Observations
    values: np.ndarray
    errors: np.ndarray


def make_test_flux(stars):
    """Return the float32 flux of `stars`, with one unusable row and one outlier."""
    flux = stars.flux.astype(np.float32)
    flux[UNUSABLE_ROW] = np.nan
    flux[OUTLIER_ROW] = flux[OUTLIER_ROW, ::-1]
    return flux


def make_spectra_case(model, stars):
    """Return a case in which the stars after the first 24 have no errors."""
    flux = make_test_flux(stars)
    error = stars.error.astype(np.float32)
    error[24:] = 0
    return ParityCase(model, snn.Spectra(stars.wavelength, flux, error), flux.value, error.value)


def make_observations_case(model, stars):
    """Return a case in which every third spectrum is interpolated across a NaN sample."""
    flux = make_test_flux(stars)
    flux[2::3, 300] = np.nan
    v_mag = np.linspace(8, 15, len(flux))
    observations = diva.observe(snn.Spectra(stars.wavelength, flux), v_mag, 0.2)
    assert observations.bridged[2::3].all()
    return ParityCase(model, observations, *observations.model_arrays())


@pytest.fixture(params=list_shipped_names())
def case(request, library, xp_spectra):
    model = load_model(request.param)
    if model.name.startswith("diva"):
        return make_observations_case(model, library[::9])
    if model.name.startswith("iras"):
        stars = iras.simulate(500)
        indices = model.input.used_indices
        stars = snn.Spectra(
            stars.wavelength[indices], stars.flux[:, indices], stars.error[:, indices]
        )
        return make_spectra_case(model, stars)
    return make_spectra_case(model, xp_spectra[np.arange(48) % 24])


def run_onnx(path, values, errors):
    session = import_optional("onnxruntime").InferenceSession(path)
    return session.run(None, {"flux": values, "flux_error": errors})


def test_c_api_matches_python_exactly(case, host):
    status, *actual_arrays = host.predict(case.model.handle(), case.values, case.errors)
    assert status == 0
    for actual, expected in zip(actual_arrays, case.model.predict_arrays(case.data), strict=True):
        assert_array_equal(actual, expected)


def test_onnx_runtime_matches_python(case, run_cli, tmp_path):
    path = tmp_path / "model.onnx"
    status, _, _ = run_cli("export", case.model.name, "-o", path)
    assert status == 0
    onnx.checker.check_model(path, full_check=True)
    expected = case.model.predict_arrays(case.data)

    if case.model.is_classifier:
        values, flags = run_onnx(path, case.values, case.errors)
        value_ranges = 1
    else:
        values, errors, flags = run_onnx(path, case.values, case.errors)
        assert_allclose(errors[ORDINARY_ROWS], expected.errors[ORDINARY_ROWS], rtol=2e-3)
        main_targets = [target for target in case.model.targets if not target.is_extra]
        value_ranges = [np.ptp(target.label_range) for target in main_targets]
    assert_allclose(
        values[ORDINARY_ROWS] / value_ranges,
        expected.values[ORDINARY_ROWS] / value_ranges,
        atol=1e-4,
    )
    assert np.isnan(values[UNUSABLE_ROW]).all()
    assert_array_equal(flags[ORDINARY_ROWS], expected.flags[ORDINARY_ROWS])
    assert flags[UNUSABLE_ROW] == expected.flags[UNUSABLE_ROW]
    assert flags[OUTLIER_ROW] & Flag.UNFAMILIAR


@pytest.mark.kernel
def test_named_inputs_and_targets_match_python(host, tmp_path):
    model = snn.load("gaia-xp")
    targets = ["a_k", "teff"]
    inputs = ["j_mag", "h_mag", "k_mag"]
    stars = snn.Spectra.from_gaia(snn.gaia_coefficient_examples())
    stars.meta["k_mag"][0] = -9999
    stars.meta["k_mag"][1] -= 0.6
    expected = model.predict_arrays(stars, targets=targets)
    assert expected.flags[0] == Flag.INCOMPLETE
    assert expected.flags[1] & Flag.AMBIGUOUS

    rows = next(model.input.iter_rows(stars))
    values = np.float32(rows.values)
    errors = np.float32(rows.errors)
    _, c_estimates, _, _ = host.predict(
        model.handle(targets=targets, inputs=inputs), values, errors
    )
    assert_allclose(c_estimates, expected.values, rtol=1e-4, atol=1e-4)

    model.to_onnx(tmp_path / "model.onnx", targets=targets, inputs=inputs)
    onnx_estimates, _, onnx_flags = run_onnx(tmp_path / "model.onnx", values, errors)
    assert_allclose(onnx_estimates, expected.values, rtol=1e-3, atol=1e-3)
    assert_array_equal(onnx_flags, expected.flags)
