"""A figure that a study will get, known before anything is drawn."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


class FigureChoice(NamedTuple):
    """A study's own figure is its `function`. For a default one, the function gives the frame
    that the plotting function named `plot` draws with these `options`."""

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
