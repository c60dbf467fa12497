"""Findings about what the numbers rest on: runs lost or excluded, absurd runs, no comparison."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simstudy.analysis.columns import NOT_COMPARED, UNEQUAL, lost_many
from simstudy.analysis.ordered import DECIDED
from simstudy.analysis.view import SummaryView
from simstudy.analysis.wording import Finding, clauses, listed, sentence, where

MOST_ABSURD = 2  # Cells whose absurd runs are named.


def lost_runs(view: SummaryView) -> Iterator[Finding]:
    """Losses over 1%, or else the largest; and exclusions."""
    paired = np.array([view.record(name).kind == "paired" for name in view.measures])[view.measure]
    many = lost_many(view.n_ok, view.n_failed, view.value)
    if many.any():
        own = many & ~paired if (many & ~paired).any() else many
        text = sentence("Over 1% of the runs lost", _counted(view, own, view.n_failed))
        yield Finding(text, "lost", rows=tuple(np.flatnonzero(many).tolist()))
    elif (some := (view.n_failed > 0) & ~np.isnan(view.value)).any():
        most = view.n_failed[some].max()
        yield Finding(f"No number lost over 1% of its runs; the most was {most:,}.", "lost")
    if (excluded := (view.n_excluded > 0) & ~paired).any():
        yield Finding(sentence("Runs excluded", _counted(view, excluded, view.n_excluded)), "lost")


def _counted(view: SummaryView, chosen: np.ndarray, counts: np.ndarray) -> str:
    """The methods and cells of the chosen rows, each with its largest count."""
    total = view.n_ok + view.n_failed + view.n_excluded
    share = np.zeros(len(view.cells))
    np.maximum.at(share, view.cell[chosen], (counts / total)[chosen])

    def detail(cell: int, several: bool) -> str:
        own = view.cell == cell
        rows = np.flatnonzero(own & chosen & (counts / total == share[cell]))
        text = f"{'up to ' * several}{counts[rows[0]]:,} of {total[rows[0]]:,}"
        if counts[own].min() == counts[rows[0]]:
            return text
        return f"{text}, for {_measures(view, rows)}"

    named = view.codes["estimand"] >= 0  # A run's loss shows in its estimands and its metrics.
    among = named == named[share.argmax()]
    whole = view.groups([name for name in view.codes if name != "estimand"])
    if not np.isin(whole[share > 0], whole[among & (share > 0)]).all():
        among[:] = True
    return clauses(view, among & (share > 0), among, share, detail)


def _measures(view: SummaryView, rows: np.ndarray) -> str:
    names = [view.measures[number] for number in view.measure[rows]]
    names.sort(key=lambda name: name not in ("bias", "mse", "coverage"))
    labels = [view.measure_label(name, within_sentence=True) for name in names]
    return listed(labels, most=3, noun="measures")


def cautions(view: SummaryView) -> Iterator[Finding]:
    """Numbers that a few absurd runs decide, and comparisons that could not be made."""
    kind, texts = pd.factorize(view.caution)
    absurd = np.array([DECIDED in text for text in texts], bool)[kind]
    own = absurd & (view.compared_with == "")
    cells = pd.unique(view.cell[own])
    columns = view.varying(np.ones(len(view.cells), bool))
    for cell in cells[:MOST_ABSURD].tolist():
        rows = np.flatnonzero(own & (view.cell == cell))
        causes: dict[str, list[int]] = {}
        for row in rows.tolist():
            causes.setdefault(view.caution[row].partition(DECIDED)[2].rstrip("."), []).append(row)
        text = "; ".join(
            f"{_measures(view, np.array(at))} {'rests' if len(at) == 1 else 'rest'} on {cause}"
            for cause, at in causes.items()
        )
        place = view.levels(cell, columns)
        text = f"Caution where {place}: {text}." if place else f"Caution: {text}."
        marked = np.flatnonzero(absurd & (view.cell == cell))
        yield Finding(text, "caution", rows=tuple(marked.tolist()))
    if (more := len(cells) - MOST_ABSURD) > 0:
        text = f"A few absurd runs decide numbers in {more:,} more cell{'s' * (more > 1)}."
        rest = np.flatnonzero(absurd & np.isin(view.cell, cells[MOST_ABSURD:]))
        yield Finding(text, "caution", rows=tuple(rest.tolist()))
    for text in (NOT_COMPARED, UNEQUAL):
        if text in texts:
            rows = np.flatnonzero(view.caution == text)
            found, among = np.zeros((2, len(view.cells)), bool)
            found[view.cell[rows]] = True
            among[view.cell[np.isin(view.measure, view.measure[rows])]] = True
            place = where(view, found, among, among)
            head = " ".join(
                filter(None, ["No comparison with", view.compared_with[rows[0]], place])
            )
            reason = text.partition(": ")[2].replace("here", "there")
            yield Finding(f"{head}: {reason}", "caution", rows=tuple(rows.tolist()))
