"""From stored results to a folder of figures and the report."""

import inspect
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from simstudy.report.choices import FigureChoice
from simstudy.report.defaults import choose
from simstudy.report.levels import unknown
from simstudy.report.maths import marked
from simstudy.report.names import speaking
from simstudy.report.stored import Stored
from simstudy.storage import write_atomically
lazy from simstudy.report.drawings import draw, warm_up
lazy from simstudy.report.page import page, template

OwnFigures = Mapping[str, Callable[..., Any]]


def figure_names(results: Path, own: OwnFigures) -> list[str]:
    """Name a study's figures without drawing any.

    Parameters
    ----------
    results : Path
        The folder of the study's tables and study.json.
    own : dict
        The study's own figure functions, by name.

    Returns
    -------
    list of str
        Its own figures, and then the defaults if it has none or asks for both.

    Examples
    --------
    After ``simstudy run location``:

    >>> figure_names(Path("results/location"), {})[0]  # doctest: +SKIP
    'lollipop_bias'
    """
    return list(_choices(_opened(Path(results)), own))


def draw_figure(results: Path, figures: Path, name: str, own: OwnFigures) -> list[Path]:
    """Draw one figure as NAME.png and NAME.pdf; a table also as .tex, .docx, .md and .csv.

    Parameters
    ----------
    results : Path
        The folder of the study's tables and study.json.
    figures : Path
        The folder to write in.
    name : str
        One of `figure_names`.
    own : dict
        The study's own figure functions, by name.

    Returns
    -------
    list of Path
        The files written.

    Raises
    ------
    ValueError
        If the figure fails, saying where and why. Its old files are then removed.

    Examples
    --------
    After ``simstudy run location``:

    >>> draw_figure(Path("results/location"), Path("paper"), "zip_plot", {})  # doctest: +SKIP
    [PosixPath('paper/zip_plot.png'), PosixPath('paper/zip_plot.pdf')]
    """
    stored = _opened(Path(results))
    choices = _own(own) if name in own else _choices(stored, own)
    if name not in choices:
        raise unknown("figure", name, choices)
    with speaking(stored.vocabulary):
        return draw(choices[name], stored, Path(figures))


def write_page(
    results: Path,
    figures: Path,
    own: OwnFigures,
    *,
    notice: str | None = None,
    problems: Mapping[str, str] | None = None,
) -> Path:
    """Write report.html, with the figures that `draw_figure` left. It draws nothing.

    Parameters
    ----------
    results : Path
        The folder of the study's tables and study.json.
    figures : Path
        The folder of the figures, where the page goes too.
    own : dict
        The study's own figure functions, by name. Their docstrings are the captions.
    notice : str, optional
        A warning to show at the top.
    problems : dict, optional
        For each figure that failed, the message to show in its place.

    Returns
    -------
    Path
        The page.

    Examples
    --------
    After ``simstudy run location``:

    >>> write_page(Path("results/location"), Path("paper"), {})  # doctest: +SKIP
    PosixPath('paper/report.html')
    """
    stored, figures = _opened(Path(results)), Path(figures)
    with speaking(stored.vocabulary):
        text = page(stored, figures, _choices(stored, own).values(), problems or {}, notice)
    return write_atomically(figures / "report.html", text.encode(errors="backslashreplace"))


def publish(
    results: Path, figures: Path, own: OwnFigures, *, notice: str | None = None
) -> list[Path]:
    """Draw all of a study's figures, and write its report.

    Parameters
    ----------
    results, figures, own, notice
        As for `write_page`.

    Returns
    -------
    list of Path
        The files written, with report.html last.

    Raises
    ------
    ValueError
        If a figure fails, once all else is written.

    Examples
    --------
    After ``simstudy run location``:

    >>> publish(Path("results/location"), Path("paper"), {})[-1]  # doctest: +SKIP
    PosixPath('paper/report.html')
    """
    written, problems = [], {}
    for name in figure_names(results, own):
        try:
            written += draw_figure(results, figures, name, own)
        except ValueError as error:
            problems[name] = str(error)
    written.append(write_page(results, figures, own, notice=notice, problems=problems))
    if problems:
        raise ValueError("\n".join(problems.values()))
    return written


def preload(page: bool = True) -> None:
    """Load what drawing needs, so that a process that is idle now draws sooner later.

    Parameters
    ----------
    page : bool, default True
        Whether to prepare for `write_page` too.

    Returns
    -------
    None

    Examples
    --------
    >>> preload()
    """
    warm_up()
    if page:
        template()


def captions(results: Path, own: Mapping[str, str]) -> dict[str, str]:
    """The caption of every figure, in order. `own` has the docstrings of the study's figures."""
    chosen = _choices(_opened(results), dict.fromkeys(own, print))  # any function serves
    return {n: marked(own[n]) if n in own else choice.caption for n, choice in chosen.items()}


def _opened(results: Path) -> Stored:
    """The stored study. A process that draws figure after figure reads its summary once."""
    files = (results / name for name in ("study.json", "summary.parquet", "runs.parquet"))
    stats = (file.stat() for file in files if file.is_file())
    state = tuple((stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats)
    return _stored(results.absolute(), state)


@lru_cache(maxsize=1)
def _stored(results: Path, state: object) -> Stored:
    """`state` is only a part of the cache's key, so that changed files are read again."""
    return Stored(results)


@lru_cache(maxsize=1)
def _defaults(stored: Stored) -> list[FigureChoice]:
    with speaking(stored.vocabulary):
        return choose(stored)


def _own(own: OwnFigures) -> dict[str, FigureChoice]:
    choices = {}
    for name, function in own.items():
        if not name or Path(name).name != name:
            raise ValueError(f"figure {name!r} needs a name that can be a file's")
        caption = inspect.getdoc(getattr(function, "func", function)) or ""
        choices[name] = FigureChoice(name, marked(caption), function)
    return choices


def _choices(stored: Stored, own: OwnFigures) -> dict[str, FigureChoice]:
    defaults = _defaults(stored) if stored.study["default_figures"] or not own else []
    return _own(own) | {choice.name: choice for choice in defaults if choice.name not in own}
