"""Drawing a figure into its files: a default one, or the study's own, wired by name."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simstudy.report.agreement import bland_altman, method_scatter
from simstudy.report.boxes import boxplot
from simstudy.report.choices import FigureChoice, sheet_path
from simstudy.report.curve_plots import curves
from simstudy.report.heatmaps import heatmap
from simstudy.report.levels import unknown
from simstudy.report.lollipops import lollipop
from simstudy.report.loops import nested_loop
from simstudy.report.placing import place_panels
from simstudy.report.standard_errors import estimate_vs_se
from simstudy.report.stored import Stored
from simstudy.report.style import DPI, FORMATS, new_figure, render, style
from simstudy.report.tables import sheets
from simstudy.report.tables.files import TABLE_FORMATS, content
from simstudy.report.tables.journal import journal_sheet
from simstudy.report.tables.picture import to_picture
from simstudy.report.zips import zip_plot
from simstudy.storage import write_atomically

TABLES = ("runs", "summary", "estimates")
_PLOTS: tuple[Callable[..., Figure], ...] = (
    *(bland_altman, boxplot, curves, estimate_vs_se, heatmap),
    *(lollipop, method_scatter, nested_loop, zip_plot),
)
PLOTS = {plot.__name__: plot for plot in _PLOTS}


def draw(choice: FigureChoice, stored: Stored, figures: Path) -> list[Path]:
    """Write a figure's files, and remove those of its old ones that would show older results."""
    sheet = sheet_path(figures, choice.name)
    suffixes = [*FORMATS, *TABLE_FORMATS * sheet.is_file()]
    old, files = {sheet, *(figures / f"{choice.name}.{suffix}" for suffix in suffixes)}, {}
    try:
        with style(), _isolated():
            made = _content(choice, stored)
        files = {
            sheet if suffix == "json" else figures / f"{choice.name}.{suffix}": made[suffix]
            for suffix in made
        }
    except Exception as error:
        where = "" if choice.plot else _where(choice.function, error)
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"figure {choice.name!r}{where}: {cause}") from error
    finally:
        for path in old - files.keys():
            path.unlink(missing_ok=True)
    return [write_atomically(path, files[path]) for path in files]


@style()
def default_figure(choice: FigureChoice) -> Figure:
    figure = PLOTS[choice.plot](choice.function(), **choice.options or {})
    figure.set_dpi(DPI)  # so that the text is measured once, for the layout and the PNG
    if choice.plot not in ("heatmap", "nested_loop"):
        place_panels(figure)
    return figure


@style()
def warm_up() -> None:
    """Draw a tiny figure, which loads the font and the writers of both formats."""
    figure = new_figure(0.3, 0.2)
    figure.text(0, 0, "0")
    render(figure)


def _content(choice: FigureChoice, stored: Stored) -> dict[str, bytes]:
    """The content of a figure's files, by suffix."""
    if choice.plot:
        return render(default_figure(choice), fits=True)
    result = choice.function(**_arguments(choice.function, stored))
    if isinstance(result, pd.Series):
        result = result.to_frame(result.name or "")
    if not isinstance(result, pd.DataFrame):
        (figure := _figure_of(result)).set_dpi(DPI)
        return render(figure)
    if {"measure", "value", "mcse"} <= set(result.columns):
        sheet = journal_sheet(result, result["measure"].unique().tolist(), None, "brackets")
    else:
        sheet = sheets.from_frame(result)
    sheet = sheet._replace(caption=sheet.caption or choice.caption)
    files = render(to_picture(sheet)) | {suffix: content(sheet, suffix) for suffix in TABLE_FORMATS}
    return files | {"json": sheets.dumps(sheet).encode()}


def _arguments(function: Callable[..., Any], stored: Stored) -> dict[str, Any]:
    """The tables that a figure's function asks for, read afresh so that it may change them."""
    arguments = {}
    for name, parameter in inspect.signature(function).parameters.items():
        variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if name in TABLES:
            arguments[name] = stored.whole(name)
        elif parameter.default is parameter.empty and not variadic:
            raise unknown("table", name, TABLES)
    return arguments


def _figure_of(result: Any) -> Figure:
    figure = getattr(result, "figure", None)
    if not isinstance(figure, Figure):
        raise TypeError(
            "it must return a matplotlib Figure, an Axes, a seaborn grid or a DataFrame, "
            f"not {type(result).__name__}"
        )
    return figure


@contextmanager
def _isolated() -> Iterator[None]:
    """Seed NumPy's global stream, with which seaborn jitters, and close what pyplot opens."""
    state, before = np.random.get_state(), _open_figures()
    np.random.seed(0)
    try:
        yield
    finally:
        np.random.set_state(state)
        for number in _open_figures() - before:
            sys.modules["matplotlib.pyplot"].close(number)


def _open_figures() -> set[int]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return set(pyplot.get_fignums()) if pyplot else set()


def _where(function: Callable[..., Any], error: Exception) -> str:
    """The file and line to blame for an error in a user's figure.

    That is the traceback's last line in the function's own file, or else the function's first.
    """
    code = getattr(inspect.unwrap(getattr(function, "func", function)), "__code__", None)
    if code is None:
        return ""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == code.co_filename]
    return f" ({code.co_filename}, line {lines[-1] if lines else code.co_firstlineno})"
