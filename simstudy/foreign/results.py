"""The summary of a table made elsewhere."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from simstudy.analysis import summarize
from simstudy.foreign.comparisons import choose_comparisons
from simstudy.foreign.request import SummaryRequest
from simstudy.foreign.runs import Imported, read_runs


@dataclass
class Summarized:
    """A table made elsewhere, with its measures.

    Attributes
    ----------
    table : Imported
        The runs, and the notes on how they were read.
    summary : DataFrame
        A row for each cell and measure, as `analysis.summarize` gives it.
    compare : list of str
        The grouping columns that tell methods apart.
    reference : dict, optional
        The column and the level of the reference that the user named.
    is_paired : bool
        Whether it is known which runs of different methods share a data set.
    """

    table: Imported
    summary: pd.DataFrame
    compare: list[str]
    reference: dict[str, Any] | None
    is_paired: bool


def summarize_file(request: SummaryRequest) -> Summarized:
    """Read a table of results, and compute every measure of every cell.

    Parameters
    ----------
    request : SummaryRequest
        The file, which of its columns is which, and what to compare.

    Returns
    -------
    Summarized
        The summary, and the runs behind it.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "results.csv")
    ...     pd.DataFrame({"b": [1.0, 2.0]}).to_csv(path)
    ...     found = summarize_file(SummaryRequest(path, {"estimate": ["b"], "truth": ["1"]}))
    >>> found.summary.query("measure == 'bias'")["value"].tolist()
    [0.5]
    """
    table = read_runs(request)
    return summarize_runs(table, request, *choose_comparisons(table, request))


def summarize_runs(
    table: Imported,
    request: SummaryRequest,
    compare: list[str],
    reference: dict[str, Any] | None,
    is_paired: bool,
) -> Summarized:
    """The measures of runs that have been read, with the comparisons that have been chosen."""
    summary = summarize(
        table.runs,
        table.by,
        metrics=table.metrics,
        compare=compare if is_paired else (),
        reference=reference if is_paired else None,
        level=request.level,
        null=request.null,
    )
    return Summarized(table, summary, compare, reference, is_paired)
