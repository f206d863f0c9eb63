"""Classify mid-infrared spectra into the 17 IRAS LRS classes of Gupta et al. 2004."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
