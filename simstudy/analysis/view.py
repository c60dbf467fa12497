"""A summary as plain arrays, for the code that judges it or prints it."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from simstudy.analysis.cells import SELF_NAMING, find_cells, level_text, names
from simstudy.analysis.columns import RESULT_COLUMNS, upgraded
from simstudy.analysis.grouped import numbers
from simstudy.measures import Measure, describe


class SummaryView:
    """A summary's rows by cell and measure. Here each estimand is a cell of its own."""

    def __init__(
        self,
        summary: pd.DataFrame,
        compare: str | Sequence[str] = (),
        metrics: Collection[str] = (),
        labels: Mapping[str, str] | None = None,
    ) -> None:
        summary = summary if "caution" in summary else upgraded(summary)
        by = [name for name in summary if name not in RESULT_COLUMNS]
        self.cells, self.cell = find_cells(summary, by)
        self.compare = sorted((n for n in by if n in names(compare)), key=lambda n: n != "method")
        self.metrics, self.labels = metrics, labels or {}
        self.value, self.mcse = numbers(summary["value"]), numbers(summary["mcse"])
        self.n_ok, self.n_failed, self.n_excluded = (
            summary[name].to_numpy(np.int64) for name in ("n_ok", "n_failed", "n_excluded")
        )
        self.measure, found = pd.factorize(summary["measure"])
        self.measures: list[str] = list(found)
        self._summary = summary
        self.codes: dict[str, np.ndarray] = {}  # For each cell; -1 for a missing level.
        self._levels = {}
        for name in by:
            self.codes[name], self._levels[name] = pd.factorize(self.cells[name], sort=True)

    @cached_property
    def caution(self) -> np.ndarray:
        return self._summary["caution"].to_numpy(object, na_value="")

    @cached_property
    def compared_with(self) -> np.ndarray:
        return self._summary["compared_with"].to_numpy(object, na_value="")

    @cached_property
    def data_sets(self) -> np.ndarray:
        """How many data sets each row rests on: fewer than its runs if there are several starts."""
        if "data_sets" not in self.measures:
            return self.n_ok
        whole = self.groups([name for name in self.codes if name != "estimand"])
        sets = np.zeros(len(self.cells))
        np.fmax.at(sets, whole, self.by_cell("data_sets", self.value))
        sets = sets[whole][self.cell]
        return np.where(sets > 0, np.minimum(self.n_ok, sets), self.n_ok)

    def rows(self, measure: str) -> np.ndarray:
        """For each cell, its row of this measure, or -1."""
        rows = np.full(len(self.cells), -1)
        if measure in self.measures:
            at = np.flatnonzero(self.measure == self.measures.index(measure))
            rows[self.cell[at]] = at
        return rows

    def by_cell(self, measure: str, column: np.ndarray) -> np.ndarray:
        """For each cell, the entry of `column` in its row of this measure, or NaN."""
        rows = self.rows(measure)
        return np.where(rows >= 0, column[rows], np.nan)

    def built_in(self, name: str) -> str:
        """What a built-in measure is called here: it gives way to a user's of that name."""
        renamed = f"estimate_{name}"
        return renamed if name in self.metrics or renamed in self.measures else name

    def record(self, measure: str) -> Measure:
        is_users = self.built_in(measure) != measure
        return describe(measure, [measure] if is_users else self.metrics)

    @cached_property
    def users_measures(self) -> list[str]:
        """The metrics and the study's own measures."""
        records = {name: self.record(name) for name in self.measures if name != "data_sets"}
        return [name for name, r in records.items() if r.kind == "plain" and not r.inputs]

    def groups(self, columns: Sequence[str]) -> np.ndarray:
        """For each cell, a number that it shares with those that have its levels of `columns`."""
        group = np.zeros(len(self.cells), np.int64)
        for name in columns:
            group = group * (len(self._levels[name]) + 1) + self.codes[name] + 1
            group = np.unique(group, return_inverse=True)[1]
        return group

    def varying(self, among: np.ndarray) -> list[str]:
        """The columns in which these cells differ."""
        return [name for name, codes in self.codes.items() if np.ptp(codes[among]) > 0]

    def label(self, name: str) -> str:
        return self.labels.get(name, str(name))

    def measure_label(self, measure: str, within_sentence: bool = False) -> str:
        record = self.record(measure)
        return self.labels.get(measure, record.in_a_sentence if within_sentence else record.label)

    def level(self, column: str, code: int) -> str:
        text = "none" if code < 0 else level_text(self._levels[column][code])
        return self.label(text) if column in (*SELF_NAMING, "estimand") else text

    def levels(self, cell: int | np.integer, columns: Sequence[str]) -> str:
        """A cell's levels, as in "n = 20, df = 3". Missing ones are left out."""
        codes = {name: self.codes[name][cell] for name in columns}
        return ", ".join(
            f"{self.label(n)} = {self.level(n, c)}" for n, c in codes.items() if c >= 0
        )

    def name(self, cell: int, columns: Sequence[str]) -> str:
        """A method, and its setting if it has several, as in "trimmed with trim = 0.2"."""
        if not columns or columns[0] != "method":
            return self.levels(cell, columns)
        code = self.codes["method"][cell]
        setting = [name for name in self.varying(self.codes["method"] == code) if name in columns]
        method = self.level("method", code)
        method = f"method {method}" if method.isdigit() else method
        return " with ".join(filter(None, [method, self.levels(cell, setting)]))
