"""Sphinx configuration of the manual."""

from importlib.metadata import version as get_version

project = "stellarnn"
release = get_version("stellarnn")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
templates_path = ["_templates"]
myst_heading_anchors = 2

html_theme = "pydata_sphinx_theme"
html_title = "stellarnn"
html_show_copyright = False
html_show_sourcelink = False

# In a docstring, `name` links to the Python object of that name.
default_role = "py:obj"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
numpydoc_show_class_members = False
numpydoc_xref_param_type = True
numpydoc_xref_ignore = {"of", "or", "shape", "default", "optional"}
numpydoc_xref_aliases = {
    "Spectra": "stellarnn.Spectra",
    "Predictor": "stellarnn.Predictor",
    "Model": "stellarnn.Model",
    "Instrument": "stellarnn.diva.Instrument",
    "Observations": "stellarnn.diva.Observations",
    "Schedule": "stellarnn.nn.Schedule",
}
# By default numpydoc links these words into other manuals, which an offline build cannot resolve.
for word in (
    "array_like",
    "array-like",
    "bool",
    "iterable",
    "iterator",
    "sequence",
    "True",
    "False",
):
    numpydoc_xref_aliases[word] = word

# The public members of each class, for _templates/autosummary/class.rst. The others are internal.
autosummary_context = {
    "public_members": {
        "Spectra": (
            "resample, redden, magnitude, plot, write, from_gaia, to_specutils, from_specutils"
        ),
        "Atmospheres": "interpolate",
        "Predictor": "predict, report, name, checksum",
        "Model": (
            "predict, predict_arrays, expected, evaluate, importance, report, save, to_onnx, "
            "handle, wavelength, flux_unit, flux_kind"
        ),
        "Instrument": "from_toml, settings, handle",
        "Observations": "write, read, model_arrays",
        "Network": "weights, predict, loss_and_gradient, fit",
        "Committee": "fit, anneal, predict",
        "Regressor": "fit, predict",
        "Classifier": "fit, predict, predict_proba",
    },
    # Functions return instances of these classes, so their constructors are internal.
    "classes_without_signature": ["Predictor", "Model", "Flag", "Observations"],
}
