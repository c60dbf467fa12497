"""A figure that a study will get, known before anything is drawn."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


class FigureChoice(NamedTuple):
    """How to draw one figure.

    For a study's own figure, `function` is the user's and `plot` is empty. For a default figure,
    `function` returns a frame, and the plotting function named `plot` draws it with `options`.
    """

    name: str
    caption: str
    function: Callable[..., Any]
    plot: str = ""
    options: dict[str, Any] | None = None


def sheet_path(figures: Path, name: str) -> Path:
    """Where a figure that is a table leaves its content, for the page to show."""
    return figures / f".{name}.table.json"


def slug(text: str) -> str:
    """A name that any file system takes."""
    return re.sub(r"\W", "_", text)[:100]
