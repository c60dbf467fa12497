"""What the report counts in a pass over all runs: failures, warnings and true values."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.report.levels import phrase
from simstudy.report.stored import Stored

MAX_MESSAGES = 200
OTHERS = "(other messages)"


class Message(NamedTuple):
    method: str
    status: str
    text: str
    runs: int
    first_seen: str


def failures(stored: Stored) -> list[Message]:
    return _messages(stored, "run_message", pc.field("run_status") != "ok")


def warnings(stored: Stored) -> list[Message]:
    if "run_warnings" not in stored.columns("runs"):
        return []
    return _messages(stored, "run_warnings", pc.field("run_warnings").cast(pa.string()) != "")


def _messages(stored: Stored, column: str, wanted: pc.Expression) -> list[Message]:
    """Runs by method, status and message, commonest first. Past a limit, messages are pooled."""
    where = [*stored.cell_keys, "replicate"]
    if any(method["starts"] > 1 for method in stored.study["methods"]):
        where.append("start")
    counts: Counter[tuple[str, str, str]] = Counter()
    first_seen = {}
    for batch in stored.batches("runs", [*where, "run_status", column]):
        for key, runs, row in _groups(batch.filter(wanted), column):
            if key not in counts and len(counts) >= MAX_MESSAGES:
                key = (*key[:2], OTHERS)
            if key not in counts:
                first_seen[key] = phrase((name, row[name]) for name in where)
            counts[key] += runs
    return [Message(*key, runs, first_seen[key]) for key, runs in counts.most_common()]


def _groups(rows: pa.Table, column: str) -> Iterator[tuple[tuple[str, str, str], int, Any]]:
    """Each kind of message with its count and first row, the rare ones pooled."""
    if not rows.num_rows:
        return
    kinds = rows.select(["method", "run_status", column]).to_pandas().astype("string").fillna("")
    common = kinds[column].value_counts(sort=False).nlargest(MAX_MESSAGES).index
    kinds[column] = kinds[column].where(kinds[column].isin(common), OTHERS)
    groups = kinds.assign(row=range(len(kinds))).groupby(list(kinds), sort=False)["row"]
    found = groups.agg(["size", "first"]).sort_values("size", ascending=False, kind="stable")
    yield from zip(
        found.index, found["size"], rows.take(found["first"].to_numpy()).to_pylist(), strict=True
    )


def truths(stored: Stored) -> pd.DataFrame:
    """The `low`est and `high`est true value of each `generator` and `estimand`."""
    columns = stored.columns(stored.outputs)
    keys = [name for name in ("generator", "estimand") if name in columns]
    if "truth" not in columns:
        return pd.DataFrame(columns=[*keys, "low", "high"])
    parts = [
        batch.to_pandas()
        .astype({"truth": float})
        .dropna(subset="truth")
        .groupby(keys, dropna=False, observed=True, sort=False, as_index=False)
        .agg(low=("truth", "min"), high=("truth", "max"))
        for batch in stored.batches(stored.outputs, [*keys, "truth"])
    ]
    groups = pd.concat(parts).groupby(keys, dropna=False, observed=True, sort=False, as_index=False)
    return groups.agg(low=("low", "min"), high=("high", "max"))
