"""The DIVA satellite of Willemsen et al. 2003, and instruments like it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
