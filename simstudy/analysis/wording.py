"""The words of a finding: which methods, in which cells, and how much."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from simstudy.analysis.view import SummaryView

Kind = Literal["bias", "coverage", "size", "best", "factors", "lost", "caution", "nothing"]
MOST_CLAUSES = 4
MOST_METHODS = 8
MOST_LEVELS = 4  # Of one factor, in a condition such as "n = 10, 20 or 50".


class Finding(NamedTuple):
    """One thing that a summary shows.

    Parameters
    ----------
    sentence : str
        The finding in plain text. It holds the study's own names, so a page must escape it.
    kind : {"bias", "coverage", "size", "best", "factors", "lost", "caution", "nothing"}
        The rule that gave it.
    measure : str
        The measure that it is about; empty if it is about several.
    rows : tuple of int
        The positions in the summary, as for `iloc`, of the numbers to mark.

    Examples
    --------
    >>> Finding("mean is biased.", "bias", "bias", (1,)).rows
    (1,)
    """

    sentence: str
    kind: Kind
    measure: str = ""
    rows: tuple[int, ...] = ()


def listed(words: Sequence[str], conjunction: str = "and", most: int = 6, noun: str = "") -> str:
    """Words as in "a, b and c". Past `most`, the rest are counted."""
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more {noun}".rstrip()]
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def sentence(head: str, clauses: str) -> str:
    """A heading and its clauses, which need no colon if they name no method."""
    names_none = not clauses or clauses.startswith(("(", "in ", "where ", "except where "))
    return f"{head}{' ' if names_none else ': '}{clauses}".rstrip() + "."


def clauses(
    view: SummaryView,
    found: np.ndarray,
    among: np.ndarray,
    severity: np.ndarray,
    detail: Callable[[int, bool], str] | None = None,
    subject: Sequence[str] | None = None,
) -> str:
    """A clause for each method with a `found` cell, the most severe first.

    `found` and `among`, the cells that were judged, are masks. `detail` words a method's most
    severe cell, given whether it has others. `subject` are the columns that name a method.
    """
    subject = view.compare[:1] if subject is None else subject
    method = view.groups(subject)
    cells = np.flatnonzero(found)
    cells = cells[np.argsort(-severity[cells], kind="stable")]
    worst = cells[np.sort(np.unique(method[cells], return_index=True)[1])]
    alone = np.bincount(method[among]).max(initial=0) == 1
    alike: dict[str, list[str]] = {}  # The methods of which the same is said.
    for cell in worst[:MOST_METHODS].tolist():
        own = method == method[cell]
        place = "" if alone else where(view, found & own, among & own, among, subject)
        extra = f"({detail(cell, int((found & own).sum()) > 1)})" if detail else ""
        said = f"{place} {extra}".strip()
        if said in alike or len(alike) < MOST_CLAUSES:
            alike.setdefault(said, []).append(view.name(cell, subject))
    parts = [f"{listed(names, most=MOST_METHODS)} {said}".strip() for said, names in alike.items()]
    if more := len(worst) - sum(map(len, alike.values())):
        parts.append(f"and {more:,} more")
    return "; ".join(parts)


def where(
    view: SummaryView,
    found: np.ndarray,
    among: np.ndarray,
    everywhere: np.ndarray,
    subject: Sequence[str] = (),
) -> str:
    """Which of a method's cells were found, as briefly as is exact, or else how many."""
    count, total = int(found.sum()), int(among.sum())
    columns = [name for name in view.varying(everywhere) if name not in subject]
    if count == total == 1:
        return f"where {levels}" if (levels := view.levels(found.argmax(), columns)) else ""
    if count == total:
        return "in both cells" if total == 2 else f"in all {total:,} cells"
    condition, holding = _condition(view, found, among, columns)
    if holding == count:
        return f"where {condition}"
    exception, excepted = _condition(view, among & ~found, among, columns)
    if excepted == total - count:
        return f"except where {exception}"
    if count == 2:
        columns = view.varying(among)
        return " and ".join(f"where {view.levels(cell, columns)}" for cell in np.flatnonzero(found))
    if condition:
        return f"in {count:,} of the {holding:,} cells where {condition}"
    return f"in {count:,} of {total:,} cells"


def _condition(
    view: SummaryView, found: np.ndarray, among: np.ndarray, columns: Sequence[str]
) -> tuple[str, int]:
    """The narrowest short condition that every found cell meets, and how many cells meet it."""
    levels_of = {name: np.unique(view.codes[name][found]) for name in columns}
    fits = {name: np.isin(view.codes[name], levels_of[name]) for name in columns}

    def holding(names: Sequence[str]) -> int:
        return int(np.all([among, *(fits[name] for name in names)], axis=0).sum())

    needed = [name for name in columns if len(levels_of[name]) <= MOST_LEVELS]
    fewest = holding(needed)
    for name in needed[::-1]:
        if holding(rest := [other for other in needed if other != name]) == fewest:
            needed = rest
    levels = {name: [view.level(name, code) for code in levels_of[name]] for name in needed}
    return " and ".join(f"{view.label(n)} = {listed(levels[n], 'or')}" for n in needed), fewest
