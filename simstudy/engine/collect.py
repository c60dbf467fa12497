"""Collecting chunks into runs.parquet, estimates.parquet and summary.parquet, a batch at a time."""

import itertools
import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from simstudy import storage
from simstudy.engine import description, exclusions
from simstudy.engine.summary import Summary
from simstudy.store import chunks
from simstudy.store.arrow import arrow_type
from simstudy.store.blocks import Segment
from simstudy.store.columns import Column
from simstudy.store.tables import Arrays, Layout, is_shown
from simstudy.study.definition import Definition
from simstudy.study.design import Design

BATCH_VALUES = 1_500_000
Located = tuple[int, int, Segment]


def collect(study: Definition, design: Design, used: list[Located], folder: Path) -> list[Path]:
    """Write the tables of these stored runs into a folder, and return their paths.

    `study` has the functions of the measures and exclusion rules, if there are any.
    """
    blocks = {id(segment.block): segment.block for *_, segment in used}.values()
    layout = Layout(design, {column for block in blocks for column in block.columns})
    width = 8 + len(design.data_columns) + len(design.method_columns) + len(layout.outputs)
    summary, rules = Summary(layout, study.all("measure")), study.all("exclusion")
    with _Writers(design, folder) as writers:
        size = max(1, BATCH_VALUES // (width * (1 + len(layout.estimands))))
        for batch, ends_scenario in _batches(used, size):
            coordinates, stored = _read(batch, design)
            runs, estimates, run_of = layout.runs(*coordinates, stored), None, np.empty(0, int)
            if layout.estimands:
                estimates, run_of = layout.estimates(*coordinates[:2], runs, stored)
            if rules:
                left_out = pa.array(exclusions.excluded(rules, runs, estimates, run_of))
                runs = runs.append_column("run_excluded", left_out)
                if estimates is not None:
                    estimates = estimates.append_column("run_excluded", left_out.take(run_of))
            writers.write("runs", runs)
            of_estimates = {}
            if estimates is not None:
                writers.write("estimates", estimates)
                of_estimates = _columns(estimates) | layout.given(estimates)
            summary.add(_columns(runs) | layout.given(runs, stored), of_estimates)
            for name, table in summary.flush().items() if ends_scenario else ():
                writers.write(name, table)
    for path in writers.paths:  # Snakemake goes by their dates, and runs.parquet must come first.
        os.utime(path)
    return list(writers.paths)


def _columns(table: pa.Table) -> dict[str, pa.Array]:
    return dict(zip(table.column_names, table.columns, strict=True))


def _batches(used: list[Located], size: int) -> Iterator[tuple[list[Located], bool]]:
    """Batches of about `size` runs, and whether each ends with the end of a scenario.

    A cell is split only if it is larger than a batch.
    """
    batch: list[Located] = []
    filled, split = 0, False
    for _, of_scenario in itertools.groupby(used, lambda located: located[0]):
        for scenario, arm, segment in of_scenario:
            reached = segment.first
            while reached < segment.stop:
                if filled >= size and reached % size == 0:
                    yield batch, False
                    batch, filled, split = [], 0, True
                part = segment.part(reached, (reached // size + 1) * size)
                batch.append((scenario, arm, part))
                filled, reached = filled + part.stop - part.first, part.stop
        if split or filled >= size / 2:
            yield batch, True
            batch, filled, split = [], 0, False
    if batch:
        yield batch, True


def _read(
    batch: list[Located], design: Design
) -> tuple[tuple[np.ndarray, np.ndarray, np.ndarray], Arrays]:
    """The scenario, arm and replicate of each run in a batch, and its stored columns."""
    wanted: dict[Path, set[Column]] = {}
    for block in {id(segment.block): segment.block for *_, segment in batch}.values():
        wanted.setdefault(block.path, set()).update(block.columns)
    sources = {path: place for place, path in enumerate(wanted)}
    described = np.array(
        [(*cell, s.first, s.row, sources[s.block.path], s.stop - s.first) for *cell, s in batch]
    )
    lengths = described[:, -1]
    within = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    scenario, arm, first, row, source = (np.repeat(column, lengths) for column in described.T[:-1])
    by_source = np.argsort(source, kind="stable")
    rows = np.split((row + within)[by_source], np.cumsum(np.bincount(source))[:-1])
    read = [
        chunks.read(path, [column for column in wanted[path] if is_shown(column, design)], own)
        for path, own in zip(sources, rows, strict=True)
    ]
    back, stored = pa.array(np.argsort(by_source, kind="stable")), {}
    for column in set(itertools.chain(*read)):
        kind = arrow_type(column.kind)
        parts = [
            part[column].cast(kind) if column in part else pa.nulls(len(own), kind)
            for part, own in zip(read, rows, strict=True)
        ]
        stored[column] = pa.concat_arrays(parts).take(back)
    return (scenario, arm, first + within), stored


class _Writers(ExitStack):
    """Parquet files that all take their places at the end, or not at all."""

    def __init__(self, design: Design, folder: Path) -> None:
        super().__init__()
        self.folder, self.record = folder, description.record(design)
        self.paths: dict[Path, Any] = {}

    def write(self, name: str, table: pa.Table) -> None:
        path = self.folder / f"{name}.parquet"
        if path not in self.paths:
            plain = [
                (f.name, f.type.value_type if pa.types.is_dictionary(f.type) else f.type)
                for f in table.schema
            ]
            schema = chunks.with_record(pa.schema(plain), self.record)
            file = self.enter_context(storage.replacing(path))
            self.paths[path] = self.enter_context(chunks.parquet_writer(file, schema))
        self.paths[path].write_table(table.cast(self.paths[path].schema))
