from ..arrays import BoolArray, Float32Array, Float64Array, FloatMatrix, IntegerArray

def clean_spectra(
    flux: FloatMatrix, mask: BoolArray | None, columns: IntegerArray, gain: Float64Array
) -> Float32Array:
    """Return `flux[:, columns] * gain`, scaled to about 1, without spikes and with NaN if bad."""

def rebin_spectra(
    flux: Float32Array,
    sample_positions: Float64Array,
    lower_edges: Float64Array,
    upper_edges: Float64Array,
    shifts: Float64Array,
    stretch_factors: Float64Array,
) -> Float32Array:
    """Return the mean of each row in each shifted bin, or NaN if at most half of it is valid."""
