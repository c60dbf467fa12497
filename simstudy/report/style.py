"""The one look of every figure, and saving that gives the same bytes each time."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.transforms import Bbox
from numpy.typing import ArrayLike

from simstudy.report.fonts import families
from simstudy.storage import write_atomically

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
INK = "#222222"
MUTED = "#666666"
SEQUENTIAL = "viridis"
DIVERGING = "RdBu_r"

PAGE_WIDTH = 7.0  # inches: two columns of a journal
TITLE = 9.5  # points
FONT = 9.0
SMALL = 8.0
TINY = 6.5
DPI = 200
TARGET_LINE: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (4, 2))}
GUIDE_LINE: dict[str, Any] = {"color": PALETTE[1], "linewidth": 0.9, "linestyle": (0, (1, 1.2))}
BACKING = {"facecolor": "white", "linewidth": 0, "pad": 1}  # behind words inside a panel
# A line's gaps show the lines beneath it, so that equal methods do not hide each other.
DASHES = (
    "solid",
    *((0, on_off) for on_off in ((4, 2), (1.2, 1.6), (3, 4), (1, 4), (6, 2, 1, 2), (2, 6), (5, 5))),
)

_SETTINGS: dict[str, Any] = {
    "font.size": FONT,
    "text.color": INK,
    "text.hinting": "no_hinting",  # text then takes the same room in PNG and PDF
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.titlesize": TITLE,
    "axes.labelcolor": INK,
    "axes.edgecolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 5),
    "axes.formatter.useoffset": False,
    "grid.color": "#E2E2E2",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "image.cmap": SEQUENTIAL,
    "legend.frameon": False,
    "legend.fontsize": SMALL,
    "legend.title_fontsize": SMALL,
    "figure.figsize": (PAGE_WIDTH, 3.4),
    "figure.constrained_layout.h_pad": 0.06,
    "figure.constrained_layout.w_pad": 0.05,
    "figure.titlesize": FONT + 1,
    "figure.labelsize": FONT,
    "pdf.fonttype": 42,  # journals refuse the default Type 3 fonts
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {
            "labelsize": SMALL,
            "color": INK,
            "major.size": 2.5,
            "major.width": 0.6,
            "minor.size": 1.5,
            "minor.width": 0.4,
        }.items()
    },
}
# The formats, each with the stamps to leave out of its files.
FORMATS = {
    "png": dict.fromkeys(["Software"]),
    "pdf": dict.fromkeys(["CreationDate", "Creator", "Producer"]),
}


@contextmanager
def style() -> Iterator[None]:
    """Draw in simstudy's style, whatever matplotlibrc says. `@style()` decorates a function."""
    with matplotlib.style.context(["default", _SETTINGS, {"font.family": families()}]):
        yield


def colors(count: int) -> list[str]:
    """`count` different colours: the palette while it lasts, and else an ordered ramp."""
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    return [to_hex(mpl.colormaps[SEQUENTIAL](0.9 * i / (count - 1))) for i in range(count)]


def tint(color: str, strength: float = 0.35) -> str:
    """A paler `color`, for fills."""
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(color))
    return to_hex((red, green, blue))


def segments(*ends: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """From x0, x1, y0 and y1, one broken line, which draws much faster than many short ones."""
    x0, x1, y0, y1, gap = np.broadcast_arrays(*ends, np.nan)
    return np.column_stack([x0, x1, gap]).ravel(), np.column_stack([y0, y1, gap]).ravel()


def new_figure(width: float = PAGE_WIDTH, height: float = 3.4) -> Figure:
    """Make an empty figure that lays itself out, and that pyplot knows nothing of.

    Parameters
    ----------
    width, height : float
        In inches. The default width is that of a journal's two columns.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> left, right = new_figure(height=2.5).subplots(1, 2)
    """
    figure = Figure(figsize=(width, height), layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def save(figure: Figure, path: Path | str) -> list[Path]:
    """Write a figure as PNG at 200 dpi and as PDF. Its layout is fixed from then on.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
    path : Path or str
        The files' name without a suffix. Missing folders are made.

    Returns
    -------
    list of Path
        The two files.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [path.name for path in save(new_figure(), f"{folder}/empty")]
    ['empty.png', 'empty.pdf']
    """
    return [
        write_atomically(Path(f"{path}.{suffix}"), content)
        for suffix, content in render(figure).items()
    ]


@style()
def render(figure: Figure, fits: bool = False) -> dict[str, bytes]:
    """The content of the figure's files, by suffix. Unless it `fits`, its page may grow."""
    lay_out(figure)
    page = None if fits else Bbox.union([figure.bbox_inches, figure.get_tightbbox().padded(0.02)])
    files = {}
    for suffix, metadata in FORMATS.items():
        content = io.BytesIO()
        figure.savefig(content, format=suffix, dpi=DPI, bbox_inches=page, metadata=metadata)
        files[suffix] = content.getvalue()
    return files


def lay_out(figure: Figure) -> None:
    """Lay the figure out once for all formats."""
    if figure.axes and (engine := figure.get_layout_engine()):
        engine.execute(figure)
    figure.set_layout_engine(None)
