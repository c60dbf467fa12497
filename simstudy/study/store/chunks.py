"""Chunks: Parquet files of finished runs, named by their checksum and indexed in their footer."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simstudy import storage
from simstudy.study.code.packages import machine
from simstudy.study.design import Design, Task
from simstudy.study.running.evaluate import Piece
from simstudy.study.store import files
from simstudy.study.store.arrow import to_arrow
from simstudy.study.store.columns import Column

ROW_GROUP = 8192


class Block(NamedTuple):
    """A rectangle of one method's runs, stored arm after arm from row `offset` of a chunk.

    `names` were offered to metrics. `columns` are places in the chunk's list of columns.
    """

    scenario: str
    arms: list[str]
    first: int
    stop: int
    offset: int
    generator: str
    method: str
    names: list[str]
    metrics: dict[str, str]
    columns: list[int]
    failed: int
    timed_out: bool
    longest: float
    cost: float

    @property
    def size(self) -> int:
        """The number of runs."""
        return len(self.arms) * (self.stop - self.first)


@dataclass(eq=False)
class Chunk:
    """A chunk's record of itself."""

    path: Path
    record: dict[str, Any]

    def __post_init__(self) -> None:
        self.blocks = [Block(*block) for block in self.record["blocks"]]
        self.columns = [Column(*column) for column in self.record["columns"]]

    def read(self, rows: np.ndarray) -> dict[Column, pa.ChunkedArray]:
        """These rows of every column, from only the row groups that hold them."""
        groups, places = np.unique(rows // ROW_GROUP, return_inverse=True)
        with pq.ParquetFile(self.path) as file:
            table = file.read_row_groups(groups.tolist(), use_threads=False)
        table = table.take(places * ROW_GROUP + rows % ROW_GROUP)
        return dict(zip(self.columns, table.columns, strict=True))


def with_record(schema: pa.Schema, record: dict[str, Any]) -> pa.Schema:
    """The schema, bearing a file's record of itself."""
    return schema.with_metadata({"simstudy": json.dumps(record, separators=(",", ":"))})


def read_record(path: Path) -> dict[str, Any] | None:
    """A Parquet file's record of itself, if it can be read. A newer format is refused."""
    try:
        record = dict(json.loads(pq.read_metadata(path).metadata[b"simstudy"]))
    except (KeyError, TypeError, ValueError, OSError, pa.ArrowException):
        return None
    storage.refuse_newer(path, record)
    return record


def scan(results: Path) -> Iterator[Chunk]:
    """The chunks that are whole. A damaged one is as good as absent."""
    for path in sorted((results / "chunks").glob("*.parquet")):
        if (record := read_record(path)) and files.intact(path):
            yield Chunk(path, record)


def write(
    design: Design, finished: Iterable[tuple[Task, list[Piece]]], read: dict[str, str | None]
) -> Chunk:
    """Store finished tasks as one chunk, with the checksums of the files that they `read`."""
    parts: dict[Column, list[tuple[np.ndarray, np.ndarray]]] = {}
    places: dict[Column, int] = {}
    blocks, offset = [], 0
    for task, pieces in sorted(finished, key=lambda done: (done[0].scenario, done[0].arms[0])):
        for role, arms in design.by_method(task.arms):
            own = [piece for piece in pieces if design.arms[piece.task.arms[0]].role is role]
            whole = task._replace(arms=arms)
            for piece in own:
                rows = offset + _rows_within(whole, piece.task)
                for column, (filled, values) in piece.columns.items():
                    parts.setdefault(column, []).append((rows[filled], values))
                    places.setdefault(column, len(places))
            blocks.append(_block(design, whole, own, offset, places))
            offset += whole.size
    arrays = {
        json.dumps(column): to_arrow(
            column.kind, offset, *map(np.concatenate, zip(*pairs, strict=True))
        )
        for column, pairs in parts.items()
    }
    record = design.record() | {
        "machine": machine(),
        "timeout": design.study.timeout,
        "functions": {str(role): causes for role, causes in design.causes.items()},
        "read": read,
        "columns": list(parts),
        "blocks": blocks,
    }
    table, content = (
        pa.Table.from_arrays(list(arrays.values()), list(arrays)),
        pa.BufferOutputStream(),
    )
    # Without the Arrow schema, which would hold a second copy of the record.
    with parquet_writer(content, table.schema, store_schema=False) as writer:
        writer.write_table(table, row_group_size=ROW_GROUP)
        writer.add_key_value_metadata(with_record(table.schema, record).metadata)
    return Chunk(
        files.write_checked(design.results / "chunks", content.getvalue(), ".parquet"), record
    )


def parquet_writer(file: Any, schema: pa.Schema, **options: Any) -> pq.ParquetWriter:
    """A writer that does not try a dictionary on floats, which seldom repeat."""
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    return pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=repeating, **options)


def _rows_within(whole: Task, part: Task) -> np.ndarray:
    arms = np.searchsorted(whole.arms, part.arms) if len(whole.arms) > 1 else np.zeros(1, int)
    replicates = np.arange(part.replicates.start, part.replicates.stop) - whole.replicates.start
    return (arms[:, None] * len(whole.replicates) + replicates).ravel()


def _block(
    design: Design, task: Task, pieces: list[Piece], offset: int, places: dict[Column, int]
) -> Block:
    scenario = design.scenarios[task.scenario]
    names = frozenset().union(*(piece.names for piece in pieces)).difference(design.setups.values)
    failures = [failure for piece in pieces for failure in piece.failures.values()]
    return Block(
        scenario=scenario.key,
        arms=[design.arms[arm].key for arm in task.arms],
        first=task.replicates.start,
        stop=task.replicates.stop,
        offset=offset,
        generator=scenario.role.name,
        method=design.arms[task.arms[0]].role.name,
        names=sorted(names),
        metrics=design.metrics_for(names),
        columns=sorted({places[column] for piece in pieces for column in piece.columns}),
        failed=len(failures),
        timed_out=any(failure.status == "timeout" for failure in failures),
        longest=max(piece.longest for piece in pieces),
        cost=sum(piece.cost * piece.task.size for piece in pieces) / task.size,
    )
