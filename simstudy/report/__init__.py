"""Figures and the HTML report, drawn from numbers computed elsewhere.

Names load on first use: study files import this package, and fit jobs must not pay for matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from simstudy.report.boxes import boxplot as boxplot
    from simstudy.report.heatmaps import heatmap as heatmap
    from simstudy.report.lollipops import lollipop as lollipop
    from simstudy.report.loops import nested_loop as nested_loop
    from simstudy.report.publication import publish as publish
    from simstudy.report.style import PALETTE as PALETTE
    from simstudy.report.style import new_figure as new_figure
    from simstudy.report.style import save as save
    from simstudy.report.zips import zip_plot as zip_plot

_MODULES = {
    "PALETTE": "style",
    "boxplot": "boxes",
    "heatmap": "heatmaps",
    "lollipop": "lollipops",
    "nested_loop": "loops",
    "new_figure": "style",
    "publish": "publication",
    "save": "style",
    "zip_plot": "zips",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
