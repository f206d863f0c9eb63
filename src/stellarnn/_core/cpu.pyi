def list_instruction_sets() -> list[str]:
    """Return the instruction sets that this processor supports, fastest first."""
