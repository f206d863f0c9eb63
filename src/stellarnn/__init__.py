"""Stellar parameters from low-resolution spectra, and the instrument that records them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
