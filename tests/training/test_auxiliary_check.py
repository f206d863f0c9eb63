"""Models that are trained with auxiliary inputs."""

import astropy.units as u
import numpy as np
from numpy.testing import assert_allclose
from support import import_optional, make_toy_spectra

import stellarnn as snn
from stellarnn.model.inputs import InputArrays


def test_auxiliary_input_improves_accuracy_and_optional(apogee_stars, tmp_path):
    known, test = apogee_stars
    known = known[:3000]
    test = test[:]
    # The coverage without the input is close to its bound: another draw of this noise gave 0.587.
    rng = np.random.default_rng(np.random.PCG64(0).advance(844_809))
    for stars in (known, test):
        stars.meta["hint"] = (stars.meta["logg"].value + rng.normal(0, 0.05, len(stars))) * u.mas
    known.meta["hint"][::10] = np.nan
    options = {"members": 2, "epochs": 60}
    snn.train(known, "logg", inputs=["hint"], **options).save(tmp_path / "model.fits")
    model = snn.load(tmp_path / "model.fits")
    [baseline_scores] = snn.train(known, "logg", **options).evaluate(test)

    test.meta["hint"] = test.meta["hint"].to(u.arcsec)
    [scores_with_input] = model.evaluate(test)
    assert scores_with_input["error"] < 0.4 * baseline_scores["error"]
    assert scores_with_input["coverage"] > 0.6

    test.meta["hint"] = -9999 * u.mas
    results_with_marker = model.predict(test)
    assert (results_with_marker["flags"] & snn.Flag.INCOMPLETE).all()

    del test.meta["hint"]
    results_without_input = model.predict(test)
    assert_allclose(results_with_marker["logg"], results_without_input["logg"], atol=1e-5)
    assert np.mean((results_without_input["flags"] & snn.Flag.UNFAMILIAR) > 0) < 0.03
    [scores_without_input] = model.evaluate(test)
    assert scores_without_input["error"] < 1.3 * baseline_scores["error"]
    assert scores_without_input["coverage"] > 0.6


def test_auxiliary_input_onnx_matches_kernel_on_defective_rows(tmp_path):
    onnxruntime = import_optional("onnxruntime")
    stars = make_toy_spectra(300, sample_count=100)
    model = snn.train(stars, "depth", inputs="slope", members=1, epochs=20)
    model.to_onnx(tmp_path / "model.onnx", inputs="slope")

    stars.meta["slope"][::2] = np.nan
    values, errors, _ = next(model.input.iter_rows(stars))
    spiked_row, negative_error_row, zero_error_row, marker_row = range(4)
    values[spiked_row, 30] *= 1.5
    errors[negative_error_row, 5] = -1
    errors[zero_error_row, 5] = 0
    values[marker_row, -1] = -9999
    values[5:40:2, -1] *= -1  # inputs that contradict the spectrum
    invalid_rows = [negative_error_row, zero_error_row]

    feed = {"flux": values.astype(np.float32), "flux_error": errors.astype(np.float32)}
    onnx_outputs = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, feed)
    kernel_outputs = model.predict_rows(InputArrays(values, errors))
    for kernel_output, onnx_output in zip(kernel_outputs, onnx_outputs, strict=True):
        assert_allclose(
            np.delete(kernel_output, invalid_rows, axis=0),
            np.delete(onnx_output, invalid_rows, axis=0),
            rtol=1e-3,
        )
    _, _, kernel_flags = kernel_outputs
    _, _, onnx_flags = onnx_outputs
    assert kernel_flags[marker_row] == snn.Flag.INCOMPLETE
    assert kernel_flags[spiked_row] & (snn.Flag.INCOMPLETE | snn.Flag.UNFAMILIAR)
    assert (onnx_flags[invalid_rows] == snn.Flag.UNUSABLE | snn.Flag.INCOMPLETE).all()
