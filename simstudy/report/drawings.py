"""Figures on their way into the report: the study's own, wired by name, and how any is drawn."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from simstudy.report.levels import unknown
from simstudy.report.stored import Stored
from simstudy.report.style import render, style

TABLES = ("runs", "summary", "estimates")
SUFFIXES = {"png", "pdf"}


def draw(name: str, function: Callable[..., Any], stored: Stored) -> dict[str, bytes]:
    """Call `function` on the tables that it names, and return its files' content by suffix."""
    try:
        with style(), _isolated():
            return render(_figure_of(function(**_arguments(function, stored))))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"figure {name!r}{_where(function, error)}: {cause}") from error


def _arguments(function: Callable[..., Any], stored: Stored) -> dict[str, Any]:
    """Each figure reads its own frames, so that none can change another's."""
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
            "it must return a matplotlib Figure, an Axes or a seaborn grid, "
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
    """The last line of the function's own file that the error passed, or else its first line."""
    code = getattr(inspect.unwrap(getattr(function, "func", function)), "__code__", None)
    if code is None:
        return ""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == code.co_filename]
    return f" ({code.co_filename}, line {lines[-1] if lines else code.co_firstlineno})"
