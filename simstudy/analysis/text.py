"""A summary in the terminal: one screen that opens with the answer, or every measure."""

import shutil
import textwrap
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from simstudy.analysis.answer import judge
from simstudy.analysis.layout import CAUTION, FOUND, LOST, Section, printable
from simstudy.analysis.losses import cautions
from simstudy.analysis.view import SummaryView
from simstudy.analysis.wording import listed

NOTHING = "There is nothing to summarize."
OVERVIEW_ROWS = 24  # Cells, in all its tables.
OVERVIEW_MEASURES = 10
FEWEST_MEASURES = 3
LEGEND = {
    FOUND: f"{FOUND} A finding above.",
    CAUTION: f"{CAUTION} Lost over 1% of its runs, or a few absurd runs decide it.",
    LOST: "[n failed]: the runs lost to that measure.",
}


@np.errstate(all="ignore")
def format_overview(
    summary: pd.DataFrame,
    *,
    compare: str | Sequence[str] = ("method",),
    level: float = 0.95,
    metrics: Collection[str] = (),
    labels: Mapping[str, str] | None = None,
    width: int | None = None,
) -> str:
    """One screen: the findings, then the main measures with the numbers found marked.

    Parameters
    ----------
    summary, compare, level, metrics, labels
        As for `findings`.
    width : int, optional
        In characters. By default, the terminal's.

    Returns
    -------
    str
        The text. It names any main measure that its table has no room for.

    Examples
    --------
    >>> from simstudy.analysis import summarize
    >>> runs = pd.DataFrame({"method": "a", "estimate": [1.0, 2.0] * 50, "truth": 0.0})
    >>> print(format_overview(summarize(runs, "method"), width=80).splitlines()[0])
    - Biased: a (1.500).
    """
    if summary.empty:
        return NOTHING
    width, view = width or _terminal_width(), SummaryView(summary, compare, metrics, labels)
    found = judge(view, level)
    marked = np.zeros(len(summary), bool)
    for finding in found:
        marked[list(finding.rows)] |= finding.kind not in ("lost", "caution")
    parts, tables, left_out = _parts(view), [], []
    sections = [
        Section(view, p, marked, OVERVIEW_ROWS // len(parts), power_apart=True) for p in parts
    ]
    with_finding = {view.measures[number] for number in np.unique(view.measure[marked])}
    for section in sections:
        main = sorted(
            filter(section.has, _main_measures(view)), key=lambda n: n not in with_finding
        )
        main, rest = main[:OVERVIEW_MEASURES], main[OVERVIEW_MEASURES:]
        table = section.side_by_side([name for name in view.measures if name in main], width)
        if table is None:
            needed = max(len(with_finding.intersection(main)), FEWEST_MEASURES)
            table, no_room = section.one_table(main, needed, width)
            rest = no_room + rest
        tables.append(table)
        left_out += rest
    notes = _legend(sections) + [f"No room for {printable(listed(left_out))}."] * bool(left_out)
    bullets = _bullets((finding.sentence for finding in found), width)
    return "\n\n".join(filter(None, [bullets, *tables, textwrap.fill(" ".join(notes), width)]))


def _main_measures(view: SummaryView) -> list[str]:
    """In order of their claim to room."""
    centre = "bias" if view.built_in("bias") in view.measures else "mean_estimate"
    first = map(view.built_in, (centre, "coverage", "mse"))
    last = map(
        view.built_in, ("type_1_error", "power", "empirical_se", "model_se", "interval_width")
    )
    starts = (name for name in view.measures if name.endswith("_share_starts"))
    return [*first, *view.users_measures, *starts, *last]


def format_summary(summary: pd.DataFrame, *, width: int | None = None, max_rows: int = 30) -> str:
    """Every measure of a summary, as tables for a terminal.

    A few cells stand side by side, with a line a measure. More cells get a line each, and the
    measures are dealt into as many tables as the width needs.

    Parameters
    ----------
    summary : DataFrame
        What `summarize` returns.
    width : int, optional
        In characters. By default, the terminal's.
    max_rows : int
        The most cells in a table. Those that lost most runs are kept among them.

    Returns
    -------
    str
        The tables, a legend, and what any cautions say.

    Examples
    --------
    >>> from simstudy.analysis import summarize
    >>> summary = summarize(pd.DataFrame({"loss": [1.0, 3.0]}), [], metrics="loss")
    >>> format_summary(summary).splitlines()[2]
    'loss      2.0 (1.0)'
    """
    if summary.empty:
        return NOTHING
    width, view = width or _terminal_width(), SummaryView(summary)
    measures = sorted(view.measures, key=lambda name: name != "data_sets")  # Beside the counts.
    sections = [Section(view, p, np.zeros(len(summary), bool), max_rows) for p in _parts(view)]
    tables = []
    for section in sections:
        present = list(filter(section.has, measures))
        tables.append(section.side_by_side(present, width) or section.panels(present, width))
    notes, defined = _legend(sections), ~np.isnan(view.value)
    shown = [view.measures[number] for number in np.unique(view.measure[defined])]
    if percent := [name for name in shown if view.record(name).percent]:
        notes.append(f"In per cent: {', '.join(percent)}.")
    if references := list(filter(None, pd.unique(view.compared_with[defined]))):
        notes.append(f"Gains and differences are paired with {printable(listed(references))}.")
    bullets = _bullets((finding.sentence for finding in cautions(view)), width)
    return "\n\n".join(filter(None, [*tables, textwrap.fill(" ".join(notes), width), bullets]))


def _terminal_width() -> int:
    return shutil.get_terminal_size((100, 24)).columns


def _parts(view: SummaryView) -> list[np.ndarray]:
    """The cells without an estimand, and those with one: they have different measures."""
    named = view.codes["estimand"] >= 0
    return [among for among in (~named, named) if among.any()]


def _legend(sections: list[Section]) -> list[str]:
    used = [note for sign, note in LEGEND.items() if any(sign in s.signs for s in sections)]
    return ["In brackets: the Monte Carlo standard error.", *used]


def _bullets(sentences: Iterable[str], width: int) -> str:
    wrapper = textwrap.TextWrapper(width, "- ", "  ", break_on_hyphens=False)
    return "\n".join(wrapper.fill(printable(sentence)) for sentence in sentences)
