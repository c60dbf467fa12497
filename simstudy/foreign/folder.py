"""A summarized table, stored as a study's results are, so that the report can read it."""

import hashlib
import json
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.analysis.cells import find_cells
from simstudy.foreign.request import Request
from simstudy.foreign.results import Summarized
from simstudy.storage import FORMAT


def write_folder(found: Summarized, request: Request, folder: Path) -> None:
    """Write study.json, runs.parquet and summary.parquet.

    Parameters
    ----------
    found : Summarized
        What `summarize_file` gave.
    request : Request
        What it was given.
    folder : Path
        An empty folder.

    Examples
    --------
    >>> import tempfile
    >>> from simstudy.foreign.results import summarize_file
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     request = Request(Path(folder, "results.csv"))
    ...     pd.DataFrame({"estimate": [1.0, 2.0]}).to_csv(request.file)
    ...     write_folder(summarize_file(request), request, Path(folder))
    ...     json.loads(Path(folder, "study.json").read_bytes())["origin"]
    'results.csv'
    """
    table = found.table
    cells, cell = find_cells(table.runs, table.by)
    runs = table.runs.assign(**{name: cells[name].array.take(cell) for name in table.by})
    if "replicate" in runs:  # The report counts data sets from 0.
        runs["replicate"] = pd.factorize(runs["replicate"])[0]
    else:
        runs["replicate"] = runs.groupby(cell).cumcount()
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
        "replicates": int(runs.groupby(cell)["replicate"].nunique().max()),
        "generators": [_function(cells[scenario])],
        "methods": [_function(cells[found.compare])],
        "metrics": [{"name": name} for name in table.metrics],
    }
    (folder / "study.json").write_text(json.dumps(study, default=str), "utf-8")
    runs.to_parquet(folder / "runs.parquet", index=False)
    found.summary.to_parquet(folder / "summary.parquet", index=False)


def _function(cells: pd.DataFrame) -> dict[str, Any]:
    """A generator or a method without a name, which has these factors."""
    return {"name": "", "factors": {n: c.dropna().unique().tolist() for n, c in cells.items()}}
