ACTIVATIONS: tuple[str, ...]
LOSSES: tuple[str, ...]
