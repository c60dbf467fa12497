"""From stored results to a folder of figures and the report."""

import inspect
from collections.abc import Callable, Mapping
from itertools import product
from pathlib import Path

from matplotlib.figure import Figure

from simstudy.report.drawings import Drawing, draw
from simstudy.report.page import page
from simstudy.report.stored import Stored
from simstudy.report.style import FORMATS
from simstudy.storage import write_atomically


def publish(
    results: Path,
    figures: Path,
    own: Mapping[str, Callable[..., Figure]],
    *,
    notice: str | None = None,
) -> list[Path]:
    """Draw a study's figures and write its report into `figures`; return the files written.

    `own` holds the study's figure functions by name; with none, it gets the default figures.
    `notice` is shown at the top of the report. If a figure fails, all else is still written,
    and then a ValueError says where and why.
    """
    for name in own:
        if not name or Path(name).name != name:
            raise ValueError(f"figure {name!r} needs a name that can be a file's")
    stored, figures = Stored(Path(results)), Path(figures)
    drawings = _own(stored, own) if own else _defaults(stored)
    report = page(stored, drawings, notice).encode(errors="backslashreplace")
    written = [
        write_atomically(figures / f"{drawing.name}.{suffix}", content)
        for drawing in drawings
        for suffix, content in drawing.files.items()
    ]
    failed = [drawing for drawing in drawings if drawing.problem]
    for drawing, suffix in product(failed, FORMATS):
        (figures / f"{drawing.name}.{suffix}").unlink(missing_ok=True)  # it shows older results
    written.append(write_atomically(figures / "report.html", report))
    if failed:
        raise ValueError("\n".join(drawing.problem for drawing in failed))
    return written


def _own(stored: Stored, own: Mapping[str, Callable[..., Figure]]) -> list[Drawing]:
    return [
        draw(name, inspect.getdoc(getattr(function, "func", function)) or "", function, stored)
        for name, function in own.items()
    ]


def _defaults(stored: Stored) -> list[Drawing]:
    from simstudy.report.defaults import choose  # a study with its own figures may need no seaborn

    return [draw(*choice, stored) for choice in choose(stored)]
