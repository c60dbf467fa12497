"""Figures, tables and the HTML report, drawn from numbers computed elsewhere.

Names load on first use: study files import this package, and fit jobs must not pay for matplotlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
