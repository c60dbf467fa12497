"""From the columns of chunks to the tables that users read: runs and estimates."""

import pickle
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.study import levels
from simstudy.study.checks import factor_kinds, factors
from simstudy.study.design import Design, Setting
from simstudy.study.names import STANDARD
from simstudy.study.store.arrow import arrow_type
from simstudy.study.store.columns import DTYPES, Column

Stored = dict[Column, pa.Array]
_SOURCES = ["generator", "method", "metric"]


class Layout:
    """The columns of the two tables. Text is dictionary-encoded, to keep batches small."""

    def __init__(self, design: Design, columns: Iterable[Column]) -> None:
        self.design = design
        self.of_data = ["generator", *factors(design.study, "generator")]
        self.of_methods = ["method", *factors(design.study, "method")]
        self._scenarios = self._levels(design.scenarios, self.of_data)
        self._arms = self._levels(design.arms, self.of_methods)
        self._starts = pa.array([arm.start for arm in design.arms])
        self.outputs: dict[str, list[Column]] = {}
        self.standard: dict[tuple[str, str | None], list[Column]] = {}
        current = {metric.name for metric in design.metrics}
        wanted = (
            c for c in columns if c.source != "run" and (c.source != "metric" or c.name in current)
        )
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

    def _levels(self, settings: Sequence[Setting], names: list[str]) -> dict[str, pa.Array]:
        kinds = factor_kinds(self.design.study)
        columns = {names[0]: pa.array([setting.role.name for setting in settings])}
        for name in names[1:]:
            each = [
                levels.stored(s.levels[name], kinds[name]) if name in s.levels else None
                for s in settings
            ]
            columns[name] = pa.array(each, arrow_type(kinds[name]))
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
        self, scenario: np.ndarray, arm: np.ndarray, replicate: np.ndarray, stored: Stored
    ) -> pa.Table:
        """The table of runs, for rows with these coordinates."""
        size = len(replicate)
        columns = {name: column.take(scenario) for name, column in self._scenarios.items()}
        columns["replicate"] = pa.array(replicate)
        columns |= {name: column.take(arm) for name, column in self._arms.items()}
        columns["start"] = self._starts.take(arm)
        columns |= {name: _merged(parts, stored, size) for name, parts in self.outputs.items()}
        for metric in self.design.metrics:
            if not any(parts[0].name == metric.name for parts in self.outputs.values()):
                columns[metric.name] = pa.nulls(size, pa.float64())
        for name, usual in (("run_status", "ok"), ("run_message", ""), ("run_warnings", "")):
            text = _merged([Column("run", name, "text")], stored, size)
            columns[name] = text.fill_null(usual).dictionary_encode()
        columns["run_seconds"] = stored[Column("run", "run_seconds", "float")]
        return pa.table(columns)

    def estimates(self, runs: pa.Table, stored: Stored) -> pa.Table:
        """A row a run and estimand. A number given once holds for each of the run's estimands."""
        size, names = (
            len(runs),
            [n for n in STANDARD if any(n == name for name, _ in self.standard)],
        )
        keys = runs.select([*self.of_data, "replicate", *self.of_methods, "start"])
        ok = np.asarray(pc.equal(runs["run_status"], "ok"))
        scalars = {n: _merged(self.standard.get((n, None), []), stored, size) for n in names}
        rows: dict[str | None, np.ndarray] = {}
        values: dict[str | None, dict[str, pa.Array]] = {None: scalars}
        estimand: str | None
        for estimand in self.estimands:
            own = {n: _merged(self.standard.get((n, estimand), []), stored, size) for n in names}
            rows[estimand] = ok & _any_valid([own[n] for n in names if n != "truth"], size)
            values[estimand] = {name: pc.coalesce(own[name], scalars[name]) for name in names}
        answered = _any_valid([scalars[n] for n in names if n != "truth"], size)
        rows[None] = ~ok | (answered & ~np.any(list(rows.values()), axis=0))
        parts, order = [], []
        for estimand, chosen in rows.items():
            order.append(at := np.flatnonzero(chosen))
            columns: dict[str, Any] = {
                "estimand": pa.repeat(pa.scalar(estimand, pa.string()), len(at))
            }
            columns |= {name: column.take(at) for name, column in values[estimand].items()}
            parts.append(pa.table(columns))
        run = np.concatenate(order)
        by_run = np.argsort(run, kind="stable")
        table, found = keys.take(run[by_run]), pa.concat_tables(parts).take(by_run)
        table = table.append_column("estimand", found["estimand"].dictionary_encode())
        for name in names:
            table = table.append_column(name, found[name])
        return table.append_column("run_status", runs["run_status"].take(run[by_run]))


def _any_valid(columns: list[pa.Array], size: int) -> np.ndarray:
    return np.any([np.zeros(size, bool), *(np.asarray(c.is_valid()) for c in columns)], axis=0)


def _merged(parts: list[Column], stored: Stored, size: int) -> pa.Array:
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
