"""From stored results to a folder of figures and the report."""

import inspect
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from simstudy.report.defaults import Choice, choose
from simstudy.report.stored import Stored
from simstudy.storage import write_atomically

OwnFigures = Mapping[str, Callable[..., Any]]


def figure_names(results: Path, own: OwnFigures) -> list[str]:
    """The names of a study's figures: its own, and then the defaults if it wants them."""
    return list(_choices(Stored(Path(results)), own))


def draw_figure(results: Path, figures: Path, name: str, own: OwnFigures) -> list[Path]:
    """Draw one figure into `figures`, and return the files written."""
    stored = Stored(Path(results))
    return _draw(stored, Path(figures), _choices(stored, own)[name])


def write_page(
    results: Path,
    figures: Path,
    own: OwnFigures,
    *,
    notice: str | None = None,
    problems: Mapping[str, str] | None = None,
) -> Path:
    """Write report.html from the files that `draw_figure` left, and return its path."""
    from simstudy.report.page import page

    stored, figures = Stored(Path(results)), Path(figures)
    text = page(stored, figures, _choices(stored, own).values(), problems or {}, notice)
    return write_atomically(figures / "report.html", text.encode(errors="backslashreplace"))


def publish(
    results: Path, figures: Path, own: OwnFigures, *, notice: str | None = None
) -> list[Path]:
    """Draw a study's figures and write its report into `figures`; return the files written."""
    stored, written, problems = Stored(Path(results)), [], {}
    for name, choice in _choices(stored, own).items():
        try:
            written += _draw(stored, Path(figures), choice)
        except ValueError as error:
            problems[name] = str(error)
    written.append(write_page(results, figures, own, notice=notice, problems=problems))
    if problems:
        raise ValueError("\n".join(problems.values()))
    return written


def preload() -> None:
    """Import what drawing needs, so that the first figure does not wait for it."""
    for module in ("drawings", "lollipops", "zips", "page"):
        import_module(f"simstudy.report.{module}")


def _choices(stored: Stored, own: OwnFigures) -> dict[str, Choice]:
    choices = {}
    for name, function in own.items():
        if not name or Path(name).name != name:
            raise ValueError(f"figure {name!r} needs a name that can be a file's")
        caption = inspect.getdoc(getattr(function, "func", function)) or ""
        choices[name] = Choice(name, caption, function)
    if stored.study.get("default_figures") or not own:
        choices |= {choice.name: choice for choice in choose(stored) if choice.name not in own}
    return choices


def _draw(stored: Stored, figures: Path, choice: Choice) -> list[Path]:
    from simstudy.report.drawings import SUFFIXES, draw

    files = {}
    try:
        files = draw(choice.name, choice.function, stored)
    finally:
        for suffix in SUFFIXES - files.keys():  # they would show older results
            (figures / f"{choice.name}.{suffix}").unlink(missing_ok=True)
    return [
        write_atomically(figures / f"{choice.name}.{suffix}", content)
        for suffix, content in files.items()
    ]
