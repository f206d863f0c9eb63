def generate_philox_bits(seed: int, position: int, draw: int, family: int) -> tuple[int, int]:
    """Return the low and high 64 random bits for this key and counter."""
