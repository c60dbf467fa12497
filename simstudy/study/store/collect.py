"""Collecting chunks into runs.parquet, estimates.parquet and summary.parquet, a batch at a time."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from simstudy import analysis
from simstudy.study.checks import stored_reference
from simstudy.study.names import STANDARD
from simstudy.study.plan import Plan, Segment
from simstudy.study.store import chunks, files
from simstudy.study.store.arrow import arrow_type
from simstudy.study.store.tables import Layout, Stored

BATCH_VALUES = 3_000_000
Located = tuple[int, int, Segment]


def collect(plan: Plan) -> list[Path]:
    """Write the tables of a study whose runs are all stored, and return their paths."""
    used = {(s.chunk, place) for s in plan.used for place in s.block.columns}
    layout = Layout(plan.design, {chunk.columns[place] for chunk, place in used})
    width = 8 + len(layout.of_data) + len(layout.of_methods) + len(layout.outputs)
    summary = _Summary(plan, layout)
    with _Writers(plan) as writers:
        size = max(1, BATCH_VALUES // (width * (1 + len(layout.estimands))))
        for batch, ends_scenario in _batches(plan, size):
            coordinates, stored = _read(batch)
            runs = layout.runs(*coordinates, stored)
            estimates = layout.estimates(runs, stored) if layout.estimands else None
            writers.write("runs", runs)
            if estimates is not None:
                writers.write("estimates", estimates)
            summary.add(runs, estimates)
            if ends_scenario:
                writers.write("summary", summary.flush())
    return list(writers.paths)


def _batches(plan: Plan, size: int) -> Iterator[tuple[list[Located], bool]]:
    """Batches of under twice `size` runs, and whether each ends with the end of a scenario."""
    batch: list[Located] = []
    filled, split = 0, False
    for scenario, arms in enumerate(plan.design.grid):
        for arm, segment in ((a, s) for a in arms for s in plan.segments(scenario, a)):
            for first in range(segment.first, segment.stop, size):
                if filled >= size:
                    yield batch, False
                    batch, filled, split = [], 0, True
                stop, row = min(segment.stop, first + size), segment.row + first - segment.first
                batch.append((scenario, arm, Segment(first, stop, row, *segment[3:])))
                filled += stop - first
        if batch and (split or filled >= size / 2):
            yield batch, True
            batch, filled, split = [], 0, False
    if batch:
        yield batch, True


def _read(batch: list[Located]) -> tuple[tuple[np.ndarray, np.ndarray, np.ndarray], Stored]:
    """The scenario, arm and replicate of each run in a batch, and its stored columns."""
    sources = {
        chunk: place for place, chunk in enumerate(dict.fromkeys(s.chunk for *_, s in batch))
    }
    described = np.array(
        [(*cell, s.first, s.row, sources[s.chunk], s.stop - s.first) for *cell, s in batch]
    )
    lengths = described[:, -1]
    within = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    scenario, arm, first, row, source = (np.repeat(column, lengths) for column in described.T[:-1])
    by_source = np.argsort(source, kind="stable")
    rows = np.split((row + within)[by_source], np.cumsum(np.bincount(source))[:-1])
    read = [chunk.read(wanted) for chunk, wanted in zip(sources, rows, strict=True)]
    back, stored = pa.array(np.argsort(by_source, kind="stable")), {}
    for column in set(itertools.chain(*read)):
        kind = arrow_type(column.kind)
        parts = [
            part[column].combine_chunks().cast(kind)
            if column in part
            else pa.nulls(len(wanted), kind)
            for part, wanted in zip(read, rows, strict=True)
        ]
        stored[column] = pa.concat_arrays(parts).take(back)
    return (scenario, arm, first + within), stored


class _Writers(ExitStack):
    """Parquet files that all take their places at the end, or not at all."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.design = plan.design
        self.paths: dict[Path, Any] = {}

    def write(self, name: str, table: pa.Table) -> None:
        path = self.design.results / f"{name}.parquet"
        if path not in self.paths:
            plain = [
                (f.name, f.type.value_type if pa.types.is_dictionary(f.type) else f.type)
                for f in table.schema
            ]
            schema = chunks.with_record(pa.schema(plain), self.design.record())
            file = self.enter_context(files.replacing(path))
            self.paths[path] = self.enter_context(chunks.parquet_writer(file, schema))
        self.paths[path].write_table(table.cast(self.paths[path].schema))


class _Summary:
    """Gathers the columns that the measures need, until it has whole scenarios."""

    def __init__(self, plan: Plan, layout: Layout) -> None:
        self.study, self.layout = plan.design.study, layout
        self.by = [*layout.of_data, *layout.of_methods]
        self._needed = {
            *self.by,
            "replicate",
            "start",
            "run_status",
            "estimand",
            *STANDARD,
            *layout.measured,
        }
        self._held: tuple[list[pa.Table], list[pa.Table]] = [], []

    def add(self, runs: pa.Table, estimates: pa.Table | None) -> None:
        self._keys = runs.select(self.by).schema
        for held, table in zip(self._held, (runs, estimates), strict=True):
            if table is not None:
                held.append(
                    _narrow(
                        table.select([n for n in table.column_names if n in self._needed]), self.by
                    )
                )

    def flush(self) -> pa.Table:
        runs, estimates = (_frame(held) if held else None for held in self._held)
        summary = analysis.summarize(
            runs,
            self.by,
            metrics=self.layout.measured,
            estimates=estimates,
            compare=self.layout.of_methods,
            reference=stored_reference(self.study),
            level=self.study.level,
            null=self.study.null,
        )
        columns = {name: pa.array(summary[name], from_pandas=True) for name in summary}
        for field in self._keys:
            kind = pa.string() if pa.types.is_dictionary(field.type) else field.type
            columns[field.name] = pa.array(
                summary[field.name].astype(object), kind, from_pandas=True
            )
        return pa.table(columns)


def _narrow(table: pa.Table, by: list[str]) -> pa.Table:
    """With the fewest bytes for the columns that only say which run a row is."""
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for name in columns.keys() & {*by, "run_status", "estimand"}:
        coded = columns[name].combine_chunks().dictionary_encode()
        index = pa.int8() if len(coded.dictionary) < 128 else pa.int32()
        columns[name] = coded.cast(pa.dictionary(index, coded.type.value_type))
    columns["replicate"], columns["start"] = (
        columns[n].cast(pa.int32()) for n in ("replicate", "start")
    )
    return pa.table(columns)


def _frame(held: list[pa.Table]) -> pd.DataFrame:
    """Empties `held`, releasing each column as pandas takes it over."""
    table = pa.concat_tables(held, promote_options="permissive")
    held.clear()
    frame = table.to_pandas(self_destruct=True, split_blocks=True, use_threads=False)
    pa.default_memory_pool().release_unused()
    return frame
