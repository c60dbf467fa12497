"""Measures and their Monte Carlo errors: a frame of runs in, a frame of answers out.

The names in `__init__.pyi` load on first use, so `intervals` can be imported without pandas.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
