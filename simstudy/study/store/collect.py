"""Collecting chunks into runs.parquet, estimates.parquet and summary.parquet, a batch at a time."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from simstudy import storage
from simstudy.study.plan import Plan, Segment
from simstudy.study.store import chunks
from simstudy.study.store.arrow import arrow_type
from simstudy.study.store.summary import Summary
from simstudy.study.store.tables import Layout, Stored

BATCH_VALUES = 3_000_000
Located = tuple[int, int, Segment]


def collect(plan: Plan) -> list[Path]:
    """Write the tables of a study whose runs are all stored, and return their paths."""
    used = {(s.chunk, place) for s in plan.used for place in s.block.columns}
    layout = Layout(plan.design, {chunk.columns[place] for chunk, place in used})
    width = 8 + len(layout.of_data) + len(layout.of_methods) + len(layout.outputs)
    summary = Summary(layout)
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
            file = self.enter_context(storage.replacing(path))
            self.paths[path] = self.enter_context(chunks.parquet_writer(file, schema))
        self.paths[path].write_table(table.cast(self.paths[path].schema))
