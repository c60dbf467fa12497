"""From the columns of chunks to the tables that users read: runs and estimates."""

import pickle
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.store.arrow import arrow_type
from simstudy.store.columns import DTYPES, MESSAGE, SECONDS, STATUS, Column
from simstudy.study.design import Design, Setting
from simstudy.study.names import STANDARD

Arrays = dict[Column, pa.Array]
_SOURCES = ["generator", "step", "method", "metric"]
_ANSWERS = [name for name in STANDARD if name != "truth"]


def is_shown(column: Column, design: Design) -> bool:
    """Whether the tables need this column. Those of a metric that has been removed are left out."""
    if column.metric:
        return any(metric.name == column.metric for metric in design.metrics)
    return column.source != "hidden"


class Layout:
    """The columns of the two tables. Text is dictionary-encoded, to keep batches small."""

    def __init__(self, design: Design, columns: Iterable[Column]) -> None:
        self.design = design
        self._scenarios = self._levels(design.scenarios, design.data_columns)
        self._arms = self._levels(design.arms, design.method_columns)
        self._starts = pa.array([arm.start for arm in design.arms])
        self.outputs: dict[str, list[Column]] = {}
        self.standard: dict[tuple[str, str | None], list[Column]] = {}
        wanted = (c for c in columns if c.source in _SOURCES and is_shown(c, design))
        for column in sorted(
            wanted, key=lambda c: (_SOURCES.index(c.source), c.name, c.estimand or "", c.kind)
        ):
            if column.name in STANDARD:
                self.standard.setdefault((column.name, column.estimand), []).append(column)
            if column.estimand is None:
                self.outputs.setdefault(column.name, []).append(column)
            elif column.source == "metric":
                self.outputs.setdefault(f"{column.name}[{column.estimand}]", []).append(column)
        self.estimands = sorted({e for _, e in self.standard if e is not None})
        scored = {parts[0].name for parts in self.outputs.values()}
        for name in (metric.name for metric in design.metrics if metric.name not in scored):
            self.outputs[name] = [Column("metric", name, "float")]

    def _levels(self, settings: Sequence[Setting], names: list[str]) -> dict[str, pa.Array]:
        rows = list(map(self.design.row, settings))
        kinds = self.design.kinds | {names[0]: "text"}
        columns = {n: pa.array([row[n] for row in rows], arrow_type(kinds[n])) for n in names}
        return {
            n: c.dictionary_encode() if c.type == pa.string() else c for n, c in columns.items()
        }

    @property
    def measured(self) -> list[str]:
        """The columns whose means are summarised: the metrics, or failing all else the outputs."""
        of = {
            source: [
                name
                for name, parts in self.outputs.items()
                if all(c.source == source and c.kind in DTYPES for c in parts)
            ]
            for source in _SOURCES
        }
        return of["metric"] if of["metric"] or self.standard else of["method"]

    def runs(
        self, scenario: np.ndarray, arm: np.ndarray, replicate: np.ndarray, stored: Arrays
    ) -> pa.Table:
        """The table of runs, for rows with these coordinates."""
        size = len(replicate)
        columns = {name: column.take(scenario) for name, column in self._scenarios.items()}
        columns["replicate"] = pa.array(replicate)
        columns |= {name: column.take(arm) for name, column in self._arms.items()}
        columns["start"] = self._starts.take(arm)
        columns |= {name: _merged(parts, stored, size) for name, parts in self.outputs.items()}
        status = _merged([STATUS], stored, size)
        gaps = self._gaps(scenario * len(self._starts) + arm, stored, ~_valid([status], size))
        problems = _joined([*_messages("problem", stored), *gaps], size)
        partial = (
            pc.if_else(problems.is_valid(), "partial", "ok") if problems.null_count < size else "ok"
        )
        texts = {
            "run_status": pc.coalesce(status, partial),
            "run_message": pc.coalesce(_merged([MESSAGE], stored, size), problems, ""),
            "run_warnings": _joined(_messages("warning", stored), size).fill_null(""),
        }
        columns |= {name: text.dictionary_encode() for name, text in texts.items()}
        columns["run_seconds"] = stored[SECONDS]
        return pa.table(columns)

    def _gaps(self, cell: np.ndarray, stored: Arrays, returned: np.ndarray) -> list[pa.Array]:
        """A message for each run that lacks a standard output which others in its cell have."""
        gaps = []
        for (name, estimand), parts in self.standard.items():
            present = [stored[part] for part in parts if part in stored]
            if name not in _ANSWERS or not any(array.null_count for array in present):
                continue
            given = _valid(present, len(cell))
            if estimand is not None:  # One number may stand for all the estimands.
                scalars = (stored[c] for c in self.standard.get((name, None), []) if c in stored)
                given |= _valid(list(scalars), len(cell))
            lacking = _any_in_cell(cell, _valid(present, len(cell))) & returned & ~given
            if lacking.any():
                text = f"{name}{'' if estimand is None else f'[{estimand}]'} is missing"
                gaps.append(pc.if_else(lacking, text, pa.scalar(None, pa.string())))
        return gaps

    def given(self, table: pa.Table, stored: Arrays | None = None) -> dict[str, pa.Array]:
        """Whether each run gave each standard output, usable or not; with `stored`, each metric."""
        found = {name: table[name].is_valid() for name in STANDARD if name in table.column_names}
        for name in self.measured if stored else ():
            failed = (stored or {}).get(Column("problem", self.outputs[name][0].name, "text"))
            scored = table[name].is_valid()
            found[name] = scored if failed is None else pc.or_(scored, failed.is_valid())
        return {f"given:{name}": column for name, column in found.items()}

    def estimates(
        self, scenario: np.ndarray, arm: np.ndarray, runs: pa.Table, stored: Arrays
    ) -> tuple[pa.Table, np.ndarray]:
        """A row a run and estimand, and the run of each row.

        A number that is given once holds for each of the run's estimands. A method that gives no
        standard output has no rows, even for its failed runs.
        """
        size = len(runs)
        names = [n for n in STANDARD if any(n == name for name, _ in self.standard)]
        design = self.design
        keys = runs.select([*design.data_columns, "replicate", *design.method_columns, "start"])
        failed = _valid([_merged([STATUS], stored, size)], size)
        scalars = {n: _merged(self.standard.get((n, None), []), stored, size) for n in names}
        rows: dict[str | None, np.ndarray] = {}
        values: dict[str | None, dict[str, pa.Array]] = {None: scalars}
        estimand: str | None
        for estimand in self.estimands:
            own = {n: _merged(self.standard.get((n, estimand), []), stored, size) for n in names}
            rows[estimand] = ~failed & _valid([own[n] for n in names if n in _ANSWERS], size)
            values[estimand] = {name: pc.coalesce(own[name], scalars[name]) for name in names}
        answered = _valid([scalars[n] for n in names if n in _ANSWERS], size)
        by_name, cell = np.any(list(rows.values()), axis=0), scenario * len(self._starts) + arm
        silent = _any_in_cell(cell, ~failed) & ~_any_in_cell(cell, by_name | answered)
        rows[None] = (failed & ~silent) | (answered & ~by_name)
        parts, order = [], []
        for estimand, chosen in rows.items():
            order.append(at := np.flatnonzero(chosen))
            columns: dict[str, Any] = {
                "estimand": pa.repeat(pa.scalar(estimand, pa.string()), len(at))
            }
            columns |= {name: column.take(at) for name, column in values[estimand].items()}
            parts.append(pa.table(columns))
        by_run = np.argsort(np.concatenate(order), kind="stable")
        run, found = np.concatenate(order)[by_run], pa.concat_tables(parts).take(by_run)
        table = keys.take(run).append_column("estimand", found["estimand"].dictionary_encode())
        for name in names:
            table = table.append_column(name, found[name])
        return table.append_column("run_status", runs["run_status"].take(run)), run


def _messages(source: str, stored: Arrays) -> list[pa.Array]:
    return [stored[column] for column in sorted(c for c in stored if c.source == source)]


def _joined(messages: list[pa.Array], size: int) -> pa.Array:
    """Each run's messages in one text, or null if it has none."""
    nothing = pa.scalar(None, pa.string())
    joined = pa.nulls(size, pa.string())
    for message in (pc.if_else(pc.equal(text, ""), nothing, text) for text in messages):
        joined = pc.coalesce(pc.binary_join_element_wise(joined, message, "; "), joined, message)
    return joined


def _any_in_cell(cell: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """For each row, whether any row of its cell has the flag. A cell's rows stand together."""
    first = np.flatnonzero(np.r_[True, cell[1:] != cell[:-1]])
    return np.repeat(np.logical_or.reduceat(flags, first), np.diff(first, append=len(cell)))


def _valid(columns: list[pa.Array], size: int) -> np.ndarray:
    """Whether each row has a value in any of the columns."""
    return np.any([np.zeros(size, bool), *(np.asarray(c.is_valid()) for c in columns)], axis=0)


def _merged(parts: list[Column], stored: Arrays, size: int) -> pa.Array:
    """One column from the kinds in which an output came, in the kind that holds them all."""
    kinds = {part.kind for part in parts} or {"float"}
    present = [stored[part] for part in parts if part in stored]
    if len({kind.count("[]") - (kind == "pickle") for kind in kinds}) > 1:
        kinds, present = {"pickle"}, list(map(_pickled, present))
    widest = max(
        kinds, key=lambda kind: ["bool", "int", "float", "text", "pickle"].index(kind.rstrip("[]"))
    )
    target = arrow_type(widest)
    present = [array.cast(target, safe=False) for array in present]
    return pc.coalesce(*present) if present[1:] else (present or [pa.nulls(size, target)])[0]


def _pickled(array: pa.Array) -> pa.Array:
    if array.type == arrow_type("pickle"):
        return array
    each = [None if value is None else pickle.dumps(value) for value in array.to_pylist()]
    return pa.array(each, arrow_type("pickle"))
