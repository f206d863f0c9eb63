from ...diva.simulate.tiles import Operator
from ..arrays import Float32Array, FloatMatrix

RENDER_TILE_SIZE: int

def render_spectra(
    operator: Operator,
    flux: FloatMatrix,
    ebv: Float32Array,
    brightness: Float32Array,
    thread_count: int,
) -> list[Float32Array]:
    """Return each output of `operator` for the reddened `flux`, scaled to `brightness`."""
