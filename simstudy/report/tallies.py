"""What the report counts in a pass over all runs: failures, warnings and true values."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.report.stored import Stored

MAX_MESSAGES = 200
OTHERS = "(other messages)"


def failures(stored: Stored) -> pd.DataFrame:
    """Count the runs whose status is not "ok", partial ones too. See `messages` for the columns."""
    return messages(stored, "run_message", "run_status", "ok")


def warnings(stored: Stored) -> pd.DataFrame:
    """Count the runs that gave warnings, under the status "warning". See `messages`."""
    return messages(stored, "run_warnings", "run_warnings", "")


def messages(stored: Stored, column: str, test: str, fine: str) -> pd.DataFrame:
    """Count the runs whose column `test` is not `fine`, by their message in `column`.

    There is a row for each cell, `run_status` and `run_message`, with `run_count` and the first
    `replicate`. Messages beyond the first `MAX_MESSAGES` are counted together.
    """
    keys = [*stored.cell_keys, "run_status", "run_message"]
    known: set[str] = set()
    parts = []
    wanted = [*stored.cell_keys, "replicate", "run_status", column]
    for batch in stored.batches("runs", wanted) if test in stored.columns("runs") else ():
        batch = batch.filter(pc.not_equal(batch[test].cast(pa.string()), fine))
        if not batch.num_rows:
            continue
        rows = batch.to_pandas().reindex(columns=wanted)
        text = rows[column].astype("string").fillna("")
        counts = text.value_counts(sort=False).drop(list(known), errors="ignore")
        known.update(counts.nlargest(MAX_MESSAGES - len(known)).index)
        rows = rows.assign(run_message=text.where(text.isin(known), OTHERS))
        rows = rows.assign(run_status="warning") if test == "run_warnings" else rows
        parts.append(
            _by(rows, keys).agg(run_count=("replicate", "size"), replicate=("replicate", "min"))
        )
    if not parts:
        return pd.DataFrame(columns=[*keys, "run_count", "replicate"])
    counted = _by(pd.concat(parts), keys).agg(
        run_count=("run_count", "sum"), replicate=("replicate", "min")
    )
    return stored.in_declared_order(counted)


def excluded(stored: Stored) -> int:
    """The number of runs that the study's rules leave out."""
    if "run_excluded" not in stored.columns("runs"):
        return 0
    return sum(pc.sum(batch[0]).as_py() or 0 for batch in stored.batches("runs", ["run_excluded"]))


def truths(stored: Stored) -> pd.DataFrame:
    """The `low`est and `high`est true value of each `generator` and `estimand`."""
    columns, keys = stored.columns(stored.outputs), ["generator", "estimand"]
    if "truth" not in columns:
        return pd.DataFrame(columns=[*keys, "low", "high"])
    absent = {key: "" for key in keys if key not in columns}
    parts = []
    for batch in stored.batches(stored.outputs, [*keys, "truth"]):
        rows = batch.to_pandas().assign(**absent).astype({"truth": float}).dropna(subset="truth")
        parts.append(_by(rows, keys).agg(low=("truth", "min"), high=("truth", "max")))
    return _by(pd.concat(parts), keys).agg(low=("low", "min"), high=("high", "max"))


def _by(rows: pd.DataFrame, keys: list[str]) -> pd.api.typing.DataFrameGroupBy:
    return rows.groupby(keys, dropna=False, observed=True, sort=False, as_index=False)
