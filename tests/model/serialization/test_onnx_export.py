"""The signature and metadata of exported graphs. tests/embedding compares their results."""

import json

import onnx


def get_shapes(value_infos):
    """Return the shape of each input or output, by name."""
    return {
        info.name: [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]
        for info in value_infos
    }


def test_to_onnx_declares_requested_inputs_and_targets(gaia_model, tmp_path):
    gaia_model.to_onnx(tmp_path / "model.onnx", targets=["a_k", "teff"], inputs="k_mag")
    exported = onnx.load(tmp_path / "model.onnx")
    assert get_shapes(exported.graph.input) == {"flux": ["rows", 344], "flux_error": ["rows", 344]}
    assert get_shapes(exported.graph.output) == {
        "estimates": ["rows", 2],
        "estimate_errors": ["rows", 2],
        "flags": ["rows"],
    }
    metadata = {entry.key: json.loads(entry.value) for entry in exported.metadata_props}
    assert metadata["outputs"] == ["a_k", "teff"]
    assert metadata["inputs"] == ["k_mag"]
    assert metadata["wavelength_nm"] == gaia_model.wavelength.value.tolist()
