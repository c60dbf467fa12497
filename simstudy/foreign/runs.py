"""From a table made elsewhere, and what the user says of its columns, to a frame of runs."""

from dataclasses import dataclass, field
from itertools import chain

import pandas as pd

from simstudy.analysis import RESULT_COLUMNS
from simstudy.analysis.cells import require
from simstudy.analysis.outputs import STANDARD
from simstudy.foreign.entries import check_spelling, decimal_mark, labels, numbers
from simstudy.foreign.files import read_sheet
from simstudy.foreign.outputs import (
    Source,
    columns_among,
    find_outputs,
    read_outputs,
    spread_truths,
    truths_by_level,
    uses_standard_names,
)
from simstudy.foreign.replicates import identify
from simstudy.foreign.request import SummaryRequest
from simstudy.foreign.sheet import TEXT, ResultSheet, fold, parts
from simstudy.foreign.wide import group_metrics, name_methods

RESERVED = ("replicate", "start", "run_status", "run_excluded", "file_row", *STANDARD)


@dataclass
class Imported:
    """The runs in a table that was made elsewhere.

    Attributes
    ----------
    runs : DataFrame
        A row a run. The standard outputs have our names, and the other columns the file's.
        `file_row` is the run's row in the file.
    by, metrics : list of str
        The grouping columns and the metrics.
    sheet : ResultSheet
        The table as it was saved.
    decimal : str
        Its decimal mark.
    paired_by : str, optional
        The file's column that identifies the data set.
    across : str, optional
        The grouping column that was made from the names of a wide table's columns.
    aliases : dict of str to str
        The level of `across` for each of those names.
    truths_by : str, optional
        The grouping column whose levels were each given a truth.
    notes : list of str
        What the user should know of how the table was read.
    """

    runs: pd.DataFrame
    by: list[str]
    metrics: list[str]
    sheet: ResultSheet
    decimal: str
    paired_by: str | None = None
    across: str | None = None
    aliases: dict[str, str] = field(default_factory=dict)
    truths_by: str | None = None
    notes: list[str] = field(default_factory=list)


def read_runs(request: SummaryRequest) -> Imported:
    """Read a table of results, long or wide, into a frame with a row for each run.

    Parameters
    ----------
    request : SummaryRequest
        The file, and which of its columns is which.

    Returns
    -------
    Imported
        The runs. An entry that cannot be right raises ValueError, with its row and column.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "wide.csv")
    ...     pd.DataFrame({"b_cc": [0.1], "b_mi": [0.3]}).to_csv(path)
    ...     table = read_runs(SummaryRequest(path, {"estimate": ["b_cc", "b_mi"]}))
    >>> table.runs[["method", "estimate"]].values.tolist()
    [['cc', 0.1], ['mi', 0.3]]
    """
    sheet = read_sheet(request.file, _wanted(request), request.table, request.encoding)
    sources = find_outputs(sheet, request)
    metric_columns = {c.name: c for c in map(sheet.column, sheet.split(request.metrics))}
    columns = columns_among(chain(*sources.values(), metric_columns.values()))
    decimal = request.decimal or decimal_mark(sheet, columns)
    methods = name_methods(sources)
    factors = _factors(sheet, request, decimal, is_wide=bool(methods))
    truth = _truth(sheet, request, sources, factors, list(methods), decimal)
    sources |= {"truth": truth} if truth else {}
    shared = factors | _status(sheet, decimal)

    across = _across(request, sources, factors, is_wide=bool(methods))
    metrics = group_metrics(list(metric_columns), list(methods))
    by = [*factors, *filter(None, [across])]
    _check_names(by, list(metrics))
    each_method = [
        read_outputs(sheet, _of_method(sources, at), decimal, request.level)
        | {name: numbers(sheet, metric_columns[own[at]], decimal) for name, own in metrics.items()}
        for at in range(max(len(methods), 1))
    ]
    results = columns_among(chain(*(own.values() for own in each_method)))
    if not request.unpaired:
        used = [*factors, *(str(column.name) for column in columns)]
        shared |= identify(sheet, request, list(factors.values()), results, used, decimal)

    frames = [pd.DataFrame(own | shared, sheet.frame.index, copy=False) for own in each_method]
    runs = _stacked(frames, across, list(methods)) if across else frames[0]
    runs = runs.assign(file_row=runs.index).reset_index(drop=True)
    if "estimand" in by and runs["estimand"].dtype.kind in "iuf":  # An estimand's name is text.
        numbered = runs["estimand"].astype("category").cat.as_ordered()
        runs["estimand"] = numbered.cat.rename_categories(str)
    return Imported(
        runs,
        by,
        list(metrics),
        sheet,
        decimal,
        paired_by=str(shared["replicate"].name) if "replicate" in shared else None,
        across=across,
        aliases={column: method for method, column in methods.items()},
        truths_by=next((str(column.name) for column in columns_among(truth)), None),
        notes=_notes(sheet, runs, results),
    )


def _wanted(request: SummaryRequest) -> list[str]:
    """Everything typed that may be a column's name. A typed number must not mark a header."""
    typed = [*request.by, *request.compare, *request.metrics, *request.replicate]
    typed += [text for texts in request.outputs.values() for text in texts]
    typed += [*filter(None, [request.start]), *(STANDARD if uses_standard_names(request) else ())]
    names = [name for text in typed for name in (text, *parts(text)) if name]
    constants = [name for output in ("truth", "se_df") for name in request.outputs.get(output, ())]
    return [name for name in names if name not in constants or name[:1].isalpha()]


def _factors(
    sheet: ResultSheet, request: SummaryRequest, decimal: str, is_wide: bool
) -> dict[str, pd.Series]:
    """The grouping columns, by their names in the file."""
    names = sheet.split([*request.by, *request.compare])
    if is_wide:  # The column that will be made may be named as well, and needs no reading.
        names = [name for name in names if sheet.find(name) or name != (request.across or "method")]
    if sheet.is_ours and "estimand" in sheet.frame:
        names.append("estimand")
    factors = {}
    for column in map(sheet.column, names):
        name = str(column.name)
        if column.dtype == object and not all(map(pd.api.types.is_scalar, column)):
            raise ValueError(f"{sheet.source}: the --by column {name!r} holds lists, not levels.")
        if sheet.is_ours and sheet.separator is None:
            factors[name] = column
            continue
        factors[name] = labels(sheet.value_labels.get(name, column), decimal)
        check_spelling(sheet, factors[name])
        if factors[name].isna().all() and not sheet.is_ours:
            raise ValueError(f"{sheet.source}: the --by column {name!r} is empty.")
    return factors


def _truth(
    sheet: ResultSheet,
    request: SummaryRequest,
    sources: dict[str, list[Source]],
    factors: dict[str, pd.Series],
    methods: list[str],
    decimal: str,
) -> list[Source]:
    """The truth, if it was typed for each level. A factor called `truth` must be the truth."""
    truths = truths_by_level(sheet, request)
    if "truth" in factors:
        named = [getattr(source, "name", None) for source in sources.get("truth", [])]
        if truths or named not in ([], ["truth"]) or factors["truth"].dtype.kind not in "iuf":
            raise ValueError("The --by column 'truth' is not the true value. Rename the column.")
        return []
    if not truths:
        return []
    if methods and (sorted(methods) == sorted(truths) or not factors):
        require(truths, methods, "estimand")
        require(methods, truths, "--truth for")
        return [truths[name] for name in methods]
    return [spread_truths(truths, factors, decimal)]


def _status(sheet: ResultSheet, decimal: str) -> dict[str, pd.Series]:
    """What a study of ours recorded of each run."""
    found = {
        name: sheet.column(name) for name in ("run_status", "run_message") if name in sheet.frame
    }
    if "run_excluded" in sheet.frame:
        found["run_excluded"] = numbers(sheet, sheet.column("run_excluded"), decimal) == 1
    return found


def _across(
    request: SummaryRequest,
    sources: dict[str, list[Source]],
    factors: dict[str, pd.Series],
    is_wide: bool,
) -> str | None:
    """The name of the new column that tells a wide table's columns apart; None for a long table.

    Columns that have truths of their own are estimands, and not methods to compare.
    """
    if not is_wide:
        if request.across:
            raise ValueError("--across is for a wide table, as in --estimate b_1 b_2.")
        return None
    has_methods = "method" in map(fold, factors)
    are_estimands = has_methods or len(sources.get("truth", ())) > 1
    name = request.across or ("estimand" if are_estimands else "method")
    if name in factors:
        raise ValueError(
            f"--by has a column {name!r}. Say what the columns are with --across NAME."
        )
    return name


def _check_names(by: list[str], metrics: list[str]) -> None:
    for name in [*(name for name in by if name != "truth"), *metrics]:
        if name in RESERVED or (name in by and name in RESULT_COLUMNS):
            raise ValueError(f"A column called {name!r} cannot be a --by or --metric. Rename it.")
        if name in by and name in metrics:
            raise ValueError(f"Column {name!r} cannot be both a --by and a --metric.")


def _of_method(sources: dict[str, list[Source]], at: int) -> dict[str, Source]:
    return {output: each[at if len(each) > 1 else 0] for output, each in sources.items()}


def _stacked(frames: list[pd.DataFrame], across: str, methods: list[str]) -> pd.DataFrame:
    """A wide table's methods, one below the other."""
    levels = labels(pd.Series(methods, dtype=TEXT), ".")
    if levels.hasnans or not levels.is_unique:
        levels = pd.Series(methods, dtype=TEXT)
    return pd.concat(frames).assign(**{across: levels.repeat(len(frames[0])).array})


def _notes(sheet: ResultSheet, runs: pd.DataFrame, results: list[pd.Series]) -> list[str]:
    notes = []
    if sheet.skipped:
        count, first = len(sheet.skipped), sheet.skipped[0]
        notes.append(f"Skipped {count} row(s) of remarks or totals; the first is row {first}.")
    notes += [f"Column {c.name!r} holds no numbers." for c in results if c.name and c.isna().all()]
    if "estimate" in runs and "truth" not in runs:
        notes.append("Without --truth there is no bias, mse or coverage.")
    return list(dict.fromkeys(notes))
