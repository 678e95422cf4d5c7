"""Image segmentation that knows what shape it is looking for."""

import lazy_loader

# The exports are listed in __init__.pyi and load on first use, so importing costs no Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
