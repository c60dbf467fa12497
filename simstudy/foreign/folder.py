"""A summarized table, stored as a study's results are, so that the report can read it."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.cells import find_cells
from simstudy.foreign.request import SummaryRequest
from simstudy.foreign.results import Summarized, summarize_runs
from simstudy.foreign.sheet import fold
from simstudy.storage import FORMAT


def write_folder(found: Summarized, request: SummaryRequest, folder: Path) -> None:
    """Write study.json, runs.parquet and summary.parquet.

    Parameters
    ----------
    found : Summarized
        What `summarize_file` gave.
    request : SummaryRequest
        What it was given.
    folder : Path
        An empty folder.

    Examples
    --------
    >>> import tempfile
    >>> from simstudy.foreign.results import summarize_file
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     request = SummaryRequest(Path(folder, "results.csv"))
    ...     pd.DataFrame({"estimate": [1.0, 2.0]}).to_csv(request.file)
    ...     write_folder(summarize_file(request), request, Path(folder))
    ...     json.loads(Path(folder, "study.json").read_bytes())["origin"]
    'results.csv'
    """
    found = _in_the_words_of_a_study(found, request)
    table = found.table
    cells, cell = find_cells(table.runs, table.by)
    runs = table.runs.assign(**{name: cells[name].array.take(cell) for name in table.by})
    if found.compare and not found.is_paired:  # No figure may then set one run against another.
        runs = runs.drop(columns="replicate", errors="ignore")
    elif "replicate" in runs:  # The report counts data sets from 0.
        runs["replicate"] = pd.factorize(runs["replicate"])[0]
    else:
        runs["replicate"] = runs.groupby(cell).cumcount()
    sets = runs.groupby(cell)["replicate"].nunique() if "replicate" in runs else np.bincount(cell)
    scenario = [name for name in table.by if name not in ("estimand", *found.compare)]
    with request.file.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    study = {
        "format": FORMAT,
        "name": request.file.stem,
        "origin": request.file.name,
        "read": {request.file.name: checksum},
        "level": request.level,
        "null": request.null,
        "reference": found.reference,
        "replicates": int(sets.max()),
        "generators": [_function(cells[scenario])],
        "methods": [_function(cells[found.compare])],
        "metrics": [{"name": name} for name in table.metrics],
    }
    (folder / "study.json").write_text(json.dumps(study, default=str), "utf-8")
    runs.to_parquet(folder / "runs.parquet", index=False)
    found.summary.to_parquet(folder / "summary.parquet", index=False)


def _in_the_words_of_a_study(found: Summarized, request: SummaryRequest) -> Summarized:
    """Rename columns and levels to those that the report expects, and summarize again.

    The column of the methods' names becomes `method`, and a column whose levels were given truths
    becomes `estimand`. Numbered methods get names such as "method 1", or the report would draw
    curves over them.
    """
    table, names = found.table, {}
    runs, reference = table.runs, found.reference
    if found.compare:
        column = runs[found.compare[0]]
        is_numbered = column.dtype.kind in "iuf"
        if is_numbered and fold(found.compare[0]) == "method":
            numbered = column.astype("category").cat.as_ordered()
            runs = runs.assign(**{column.name: numbered.cat.rename_categories("method {}".format)})
            reference = reference and {n: f"method {level}" for n, level in reference.items()}
        if "method" not in runs and runs[column.name].dtype.kind not in "iuf":
            names[column.name] = "method"
    name = table.truths_by
    if name and "estimand" not in runs and name not in found.compare:
        names |= {} if runs[name].dtype.kind in "iuf" else {name: "estimand"}
    if runs is table.runs and not names:
        return found
    by, compare = ([names.get(name, name) for name in own] for own in (table.by, found.compare))
    reference = reference and {names.get(n, n): level for n, level in reference.items()}
    table = replace(table, runs=runs.rename(columns=names), by=by)
    return summarize_runs(table, request, compare, reference, found.is_paired)


def _function(cells: pd.DataFrame) -> dict[str, Any]:
    """A generator or a method without a name, which has these factors."""
    return {"name": "", "factors": {n: c.dropna().unique().tolist() for n, c in cells.items()}}
