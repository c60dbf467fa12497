"""Summarising the batches of the tables, a few whole scenarios at a time."""

import pandas as pd
import pyarrow as pa

from simstudy import analysis
from simstudy.store.tables import Layout
from simstudy.study.names import STANDARD
from simstudy.study.roles import Role

Held = dict[str, list[pa.Table]]


class Summary:
    """Holds just the columns that the measures need, in as few bytes as will do."""

    def __init__(self, layout: Layout, measures: list[Role]) -> None:
        self.layout, self.design = layout, layout.design
        self.by = [*self.design.data_columns, *self.design.method_columns]
        self.measures = {role.name: role.function for role in measures}
        taken = (name for role in measures for name in role.parameters)
        self._needed = {*STANDARD, *layout.measured, *taken, "run_excluded"}
        self._runs: Held = {}
        self._estimates: Held = {}

    def add(self, runs: dict[str, pa.Array], estimates: dict[str, pa.Array]) -> None:
        """Take the columns of a batch."""
        self._types = {name: runs[name].type for name in self.by}
        self._hold(self._runs, runs)
        self._hold(self._estimates, estimates)

    def _hold(self, held: Held, columns: dict[str, pa.Array]) -> None:
        for name, column in columns.items():
            if name in (*self.by, "estimand", "run_status"):
                coded = column.combine_chunks().dictionary_encode()
                index = pa.int8() if len(coded.dictionary) < 128 else pa.int32()
                column = coded.cast(pa.dictionary(index, coded.type.value_type))
            elif name in ("replicate", "start"):
                column = column.cast(pa.int32())
            elif name not in self._needed and not name.startswith("given:"):
                continue
            held.setdefault(name, []).append(pa.table({name: column}))

    def flush(self) -> dict[str, pa.Table]:
        """The summary of all that is held, which must be whole scenarios; by the table's name."""
        runs = _release(self._runs)
        estimates = _release(self._estimates) if self._estimates else None
        tables = {"summary": self._summarize(runs, estimates)}
        if "run_excluded" in runs:
            for frame in (runs, estimates) if estimates is not None else (runs,):
                del frame["run_excluded"]
            tables["summary_unexcluded"] = self._summarize(runs, estimates)
        return tables

    def _summarize(self, runs: pd.DataFrame, estimates: pd.DataFrame | None) -> pa.Table:
        design = self.design
        summary = analysis.summarize(
            runs,
            self.by,
            metrics=self.layout.measured,
            estimates=estimates,
            compare=design.method_columns,
            reference=design.reference,
            level=design.study.level,
            null=design.study.null,
            measures=self.measures,
            seed=design.seed,
        )
        columns = {}
        for name, values in summary.items():
            kind = self._types.get(name)
            if pa.types.is_dictionary(kind) if kind else not pd.api.types.is_numeric_dtype(values):
                kind = pa.string()
            columns[name] = pa.array(
                values.astype(object) if kind else values, kind, from_pandas=True
            )
        return pa.table(columns)


def _release(held: Held) -> pd.DataFrame:
    """Empties `held` into a frame a column at a time, so that the data are never there twice."""
    columns = {}
    for name in list(held):
        _give_memory_back()
        columns[name] = pa.concat_tables(held.pop(name), promote_options="permissive")[
            0
        ].to_pandas()
    _give_memory_back()
    return pd.DataFrame(columns, copy=False)


def _give_memory_back() -> None:
    for pool in (pa.default_memory_pool(), pa.system_memory_pool()):  # The second is NumPy's too.
        pool.release_unused()
