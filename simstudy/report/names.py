"""What factors, methods and measures are called in figures and tables."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from simstudy.measures import Measure, describe
from simstudy.report.maths import marked

# The columns whose levels are names, and so can have labels.
NAMING_COLUMNS = ("generator", "method", "estimand", "measure")
_IN_WORDS = {name: name.capitalize() for name in (*NAMING_COLUMNS, "estimate")} | {"se": "SE"}


class Vocabulary(NamedTuple):
    labels: Mapping[str, str]
    metrics: Collection[str] = ()
    own_measures: Collection[str] = ()


_NO_LABELS = Vocabulary({})
_current = ContextVar("vocabulary", default=_NO_LABELS)


@contextmanager
def labelled(labels: Mapping[str, str]) -> Iterator[None]:
    r"""Use these labels in the figures and tables that are made inside a `with` block.

    A study's figure functions already run under the labels of `Study(labels=...)`.

    Parameters
    ----------
    labels : dict
        From the name of a factor, generator, method, estimand or measure to its label, which may
        hold mathematics between dollar signs.

    Returns
    -------
    context manager

    Examples
    --------
    >>> import pandas as pd
    >>> from simstudy import report
    >>> summary = pd.DataFrame({"rho": [0, 0.5], "measure": "bias", "value": 0.1, "mcse": 0.02})
    >>> with report.labelled({"rho": r"Correlation $\rho$"}):
    ...     report.curves(summary, "bias", x="rho").axes[0].get_xlabel()
    'Correlation $\\rho$'
    """
    outer = _current.get()
    with speaking(outer._replace(labels={**outer.labels, **labels})):
        yield


@contextmanager
def speaking(vocabulary: Vocabulary) -> Iterator[None]:
    token = _current.set(vocabulary)
    try:
        yield
    finally:
        _current.reset(token)


def current_labels(measures: Collection[str]) -> dict[str, str]:
    """The labels in force, marked, with those that they give to the entries of a dict metric."""
    labels = _current.get().labels
    entries = [name for name in measures if name.partition("[")[0] in labels]
    return {name: label(name) for name in labels} | {n: measure_of(n).label for n in entries}


def label(name: str) -> str:
    """The study's label for a name, or else the name."""
    labels = _current.get().labels
    return marked(labels[name]) if name in labels else name


def column_label(column: str) -> str:
    """What to write over a column, or along the axis that shows it."""
    text = label(column)
    return _IN_WORDS.get(text, text)


def measure_of(name: str) -> Measure:
    """A measure's record, under the study's label for it or for the metric that it comes from."""
    labels, metrics, own = _current.get()
    measure = describe(name, metrics, own)
    if name in labels:
        return measure._replace(label=label(name))
    for stem in sorted(labels, key=len, reverse=True):
        if name.startswith(f"{stem}[") or (name.startswith(f"{stem}_") and measure.kind != "plain"):
            return measure._replace(label=measure.label.replace(stem, label(stem), 1))
    return measure


def chosen(given: str | None, usual: str) -> str:
    """A caller's label if there is one, and else the usual one."""
    return usual if given is None else marked(given)
