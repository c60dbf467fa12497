"""Summarising the batches of the tables, a few whole scenarios at a time."""

import pandas as pd
import pyarrow as pa

from simstudy import analysis
from simstudy.study.checks import stored_reference
from simstudy.study.names import STANDARD
from simstudy.study.store.tables import Layout

Held = dict[str, list[pa.Table]]


class Summary:
    """Holds just the columns that the measures need, in as few bytes as will do."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.by = [*layout.of_data, *layout.of_methods]
        self._runs: Held = {}
        self._estimates: Held = {}

    def add(self, runs: pa.Table, estimates: pa.Table | None) -> None:
        """Take a batch."""
        self._keys = runs.select(self.by).schema
        self._hold(self._runs, runs)
        if estimates is not None:
            self._hold(self._estimates, estimates)

    def _hold(self, held: Held, table: pa.Table) -> None:
        for name, column in zip(table.column_names, table.columns, strict=True):
            if name in (*self.by, "estimand", "run_status"):
                coded = column.combine_chunks().dictionary_encode()
                index = pa.int8() if len(coded.dictionary) < 128 else pa.int32()
                column = coded.cast(pa.dictionary(index, coded.type.value_type))
            elif name in ("replicate", "start"):
                column = column.cast(pa.int32())
            elif name not in (*STANDARD, *self.layout.measured):
                continue
            held.setdefault(name, []).append(pa.table({name: column}))

    def flush(self) -> pa.Table:
        """The summary of all that is held, which must be whole scenarios."""
        study = self.layout.design.study
        summary = analysis.summarize(
            _release(self._runs),
            self.by,
            metrics=self.layout.measured,
            estimates=_release(self._estimates) if self._estimates else None,
            compare=self.layout.of_methods,
            reference=stored_reference(study),
            level=study.level,
            null=study.null,
        )
        columns = {name: pa.array(summary[name], from_pandas=True) for name in summary}
        for key in self._keys:
            kind = pa.string() if pa.types.is_dictionary(key.type) else key.type
            columns[key.name] = pa.array(summary[key.name].astype(object), kind, from_pandas=True)
        return pa.table(columns)


def _release(held: Held) -> pd.DataFrame:
    """Empties `held` into a frame a column at a time, so that the data are never there twice."""
    columns = {}
    for name in list(held):
        pa.default_memory_pool().release_unused()
        columns[name] = pa.concat_tables(held.pop(name), promote_options="permissive")[
            0
        ].to_pandas()
    pa.default_memory_pool().release_unused()
    return pd.DataFrame(columns, copy=False)
