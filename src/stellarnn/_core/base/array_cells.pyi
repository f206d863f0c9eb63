from ..arrays import Float64Array

ARRAY_MARKER: str

def extract_arrays(lines: list[str]) -> tuple[list[str], Float64Array, list[int]]:
    """Return the lines with markers in place of quoted arrays, the values, and their offsets."""
