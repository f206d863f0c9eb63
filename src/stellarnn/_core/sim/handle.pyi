from types import CapsuleType

from ...diva.simulate.tiles import Operator

def create_instrument_capsule(
    operator: Operator,
    band_count: int,
    background: float,
    read_noise: float,
    limits: tuple[float, float, float, float],
) -> CapsuleType:
    """Return a capsule named "stellarnn.instrument" that holds an `snn_instrument`."""
