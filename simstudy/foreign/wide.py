"""Wide tables, which have a row for each data set and columns for each method."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile

import pandas as pd

from simstudy.foreign.outputs import Source
from simstudy.foreign.request import flag
from simstudy.foreign.sheet import fold

WORDS = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|.", re.DOTALL)


def name_methods(sources: Mapping[str, Sequence[Source]]) -> dict[str, str]:
    """A name for each method of a wide table, and its first column; nothing for a long table.

    Parameters
    ----------
    sources : mapping of str to list
        For each output, its columns. The truth and the degrees of freedom may be given once.

    Returns
    -------
    dict of str to str
        The part in which each method's column differs from the others', and that column's name.

    Examples
    --------
    >>> name_methods({"estimate": [pd.Series(name="b_cc"), pd.Series(name="b_mi")]})
    {'cc': 'b_cc', 'mi': 'b_mi'}
    """
    results = [output for output in sources if output not in ("truth", "se_df")]
    count = len(sources[results[0]]) if results else 1
    for output, each in sources.items():
        if len(each) != count and (output in results or len(each) != 1):
            against = f"{flag(results[0])} has {count}" if results else "only one is needed"
            raise ValueError(
                f"{flag(output)} has {len(each)} value(s), but {against}. In a wide table, give "
                "one for each method, in the same order. For a truth by level, write LEVEL=NUMBER."
            )
    if count == 1:
        return {}
    named = {
        output: [str(source.name) for source in each if isinstance(source, pd.Series)]
        for output, each in sources.items()
    }
    first = named[results[0]]
    if len(set(first)) < count:
        raise ValueError(f"{flag(results[0])} names a column twice: {' '.join(first)}.")
    methods = _differing(first)
    for output, columns in named.items():
        own = _differing(columns) if len(columns) == count else methods
        if own != methods and sorted(own) == sorted(methods):
            raise ValueError(
                f"{flag(output)} {' '.join(columns)} is not in the order of "
                f"{flag(results[0])} {' '.join(first)}."
            )
    return dict(zip(methods, first, strict=True))


def _differing(names: Sequence[str]) -> list[str]:
    """The names without the words that all of them begin or end with."""
    words = [WORDS.findall(name) for name in names]
    start = _shared(words)
    end = _shared([each[start:][::-1] for each in words])
    short = ["".join(each[start : len(each) - end]).strip("_. ") for each in words]
    return short if all(short) and len(set(short)) == len(short) else list(names)


def _shared(words: Sequence[Sequence[str]]) -> int:
    """How many words all of the lists begin with."""
    return len(list(takewhile(lambda nth: len(set(nth)) == 1, zip(*words, strict=False))))


def group_metrics(names: Sequence[str], methods: Sequence[str]) -> dict[str, list[str]]:
    """Each metric's column for each method: `time_1` and `time_2` are the one metric `time`.

    A column that is not one of such a set describes the data set, and counts for every method.
    """
    by_stem: dict[str, dict[str, str]] = {}
    for method in methods:
        word = re.compile(rf"(.+?)[_. ]*{re.escape(method)}|{re.escape(method)}[_. ]*(.+)", re.I)
        for name in names:
            if found := word.fullmatch(name):
                by_stem.setdefault(found[1] or found[2], {})[method] = name
    grouped = {
        stem: list(columns.values())
        for stem, columns in by_stem.items()
        if len(columns) == len(methods) and fold(stem) not in map(fold, names)
    }
    taken = {name for columns in grouped.values() for name in columns}
    return grouped | {name: [name] * max(len(methods), 1) for name in names if name not in taken}
