"""Neural networks on plain arrays."""

from .annealing import Schedule
from .committee import Committee
from .network import FitResult, Network

__all__ = ["Committee", "FitResult", "Network", "Schedule"]
