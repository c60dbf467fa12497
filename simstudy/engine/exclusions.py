"""Applying a study's exclusion rules to the stored values of runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from simstudy.study.errors import users_traceback
from simstudy.study.roles import Role


def excluded(
    rules: Sequence[Role], runs: pa.Table, estimates: pa.Table | None, run_of: np.ndarray
) -> np.ndarray:
    """Whether any rule leaves each run out. `run_of` has the run of each row of the estimates."""
    left_out = np.zeros(len(runs), bool)
    ended = [status not in ("ok", "partial") for status in runs["run_status"].to_pylist()]
    named = {name.partition("[")[0] for name in runs.column_names}
    for rule in rules:
        rule.require(
            known := named.union(estimates.column_names if estimates else ()) - {"estimand"}
        )
        columns = {n: _values(n, runs, estimates, run_of) for n in rule.parameters if n in known}
        for row in range(len(runs)):
            given = {
                name: values[row] for name, values in columns.items() if values[row] is not None
            }
            if not ended[row] and not rule.lacks(given):
                left_out[row] |= _verdict(rule, given)
    return left_out


def _values(name: str, runs: pa.Table, estimates: pa.Table | None, run_of: np.ndarray) -> list[Any]:
    """Each run's value: None if it has none, and a dict if it comes by estimand."""
    values = runs[name].to_pylist() if name in runs.column_names else [None] * len(runs)
    parts: list[tuple[int, Any, Any]] = []
    if estimates is not None and name in estimates.column_names:
        parts += zip(
            run_of.tolist(),
            estimates["estimand"].to_pylist(),
            estimates[name].to_pylist(),
            strict=True,
        )
    for column in (column for column in runs.column_names if column.startswith(f"{name}[")):
        key = column[len(name) + 1 : -1]
        parts += [(row, key, value) for row, value in enumerate(runs[column].to_pylist())]
    for row, key, value in parts:
        if key is not None and value is not None and isinstance(values[row], dict | None):
            values[row] = (values[row] or {}) | {key: value}
    return values


def _verdict(rule: Role, given: dict[str, Any]) -> bool:
    try:
        verdict = rule.function(**given)
    except Exception as error:
        raise rule.mistake(f"failed for {given}.\n{users_traceback(error)}") from None
    if not (verdict is None or isinstance(verdict, bool | np.bool_)):
        raise rule.mistake(f"must return True or False, not {type(verdict).__name__}.")
    return bool(verdict)
