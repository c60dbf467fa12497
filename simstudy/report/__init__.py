"""Figures and the HTML report, drawn from numbers computed elsewhere.

Names load on first use: study files import this package, and fit jobs must not pay for matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simstudy.report.boxes import boxplot
    from simstudy.report.style import PALETTE, new_figure, save

__all__ = ["PALETTE", "boxplot", "new_figure", "save"]

_MODULES = {
    "PALETTE": "style",
    "boxplot": "boxes",
    "new_figure": "style",
    "save": "style",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
