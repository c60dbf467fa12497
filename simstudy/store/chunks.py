"""Reading chunks: Parquet files of finished runs, named by checksum and indexed in their footer."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simstudy import storage
from simstudy.store import files
from simstudy.store.arrow import from_arrow, to_arrow
from simstudy.store.blocks import Block, Segment
from simstudy.store.columns import STATUS, Column, Encoded

ROW_GROUP = 8192
# What can be rejected, besides a function's runs:
EVERYTHING = "everything"
FAILURES_OF = "the failures of {}"
KEPT_OF = "the kept outputs of {}"


@dataclass(eq=False)
class Chunk:
    """A chunk's record of itself."""

    path: Path
    record: dict[str, Any]

    @cached_property
    def blocks(self) -> list[Block]:
        """Its blocks. Those of format 1 have other keys, and are read by `migration`."""
        if self.record["format"] < storage.FORMAT:
            return []
        columns = [Column(*column) for column in self.record["columns"]]
        return [
            Block(self.path, [columns[place] for place in places], *rest)
            for places, *rest in self.record["blocks"]
        ]


def scan(results: Path, known: Iterable[Chunk] = ()) -> list[Chunk]:
    """The chunks that are whole. A damaged one is as good as absent.

    Those that are `known` are not read again.
    """
    found = {chunk.path: chunk for chunk in known}
    chunks = []
    for path in sorted((results.absolute() / "chunks").glob("*.parquet")):
        if path in found:
            chunks.append(found[path])
        elif (record := read_record(path)) and files.intact(path):
            chunks.append(Chunk(path, record))
    return chunks


def read(path: Path, columns: Collection[Any], rows: np.ndarray) -> dict[Any, pa.Array]:
    """These rows of these columns, from only the row groups that hold them."""
    groups, places = np.unique(rows // ROW_GROUP, return_inverse=True)
    names = {column: json.dumps(column) for column in columns}
    with pq.ParquetFile(path) as file:
        table = file.read_row_groups(groups.tolist(), list(names.values()), use_threads=False)
    wanted = places * ROW_GROUP + rows % ROW_GROUP
    if (np.diff(wanted) == 1).all():
        table = table.slice(wanted[0], len(wanted))
    else:
        table = table.take(to_arrow("int", len(wanted), np.arange(len(wanted)), wanted))
    return {column: table[name].combine_chunks() for column, name in names.items()}


def read_segment(segment: Segment) -> Encoded:
    """All that is stored of a segment's runs."""
    rows = segment.row + np.arange(segment.stop - segment.first)
    arrays = read(segment.block.path, segment.block.columns, rows)
    found = {column: from_arrow(column.kind, array) for column, array in arrays.items()}
    return {column: values for column, values in found.items() if len(values.rows)}


def failed_rows(block: Block, partly: bool = True) -> list[int]:
    """The rows of a block whose runs failed, if only `partly`."""
    columns = [c for c in block.columns if c == STATUS or (partly and c.source == "problem")]
    arrays = read(block.path, columns, block.offset + np.arange(block.size)).values()
    rows = {row for array in arrays for row, text in enumerate(array.to_pylist()) if text}
    return [block.offset + row for row in sorted(rows)]


def rejections(results: Path) -> dict[str, list[str]]:
    """For each chunk, by name, the functions whose runs in it are not to be used again."""
    return files.read_json(results / "chunks" / "rejected.json") or {}


def reject(results: Path, chunks: Iterable[Chunk], functions: Collection[str]) -> None:
    """Set aside the runs of these functions in these chunks. Nothing is deleted."""
    rejected, names = rejections(results), [chunk.path.name for chunk in chunks if functions]
    for name in names:
        rejected[name] = sorted({*rejected.get(name, ()), *functions})
    if names:
        files.write_json(results / "chunks" / "rejected.json", rejected)


def with_record(schema: pa.Schema, record: dict[str, Any]) -> pa.Schema:
    """The schema, bearing a file's record of itself."""
    return schema.with_metadata({"simstudy": json.dumps(record, separators=(",", ":"))})


def read_record(path: Path) -> dict[str, Any] | None:
    """A Parquet file's record of itself, if it can be read. A newer format is refused."""
    try:
        record = dict(json.loads(pq.read_metadata(path).metadata[b"simstudy"]))
    except KeyError, TypeError, ValueError, OSError, pa.ArrowException:
        return None
    storage.refuse_newer(path, record)
    return record


def parquet_writer(file: Any, schema: pa.Schema, **options: Any) -> pq.ParquetWriter:
    """A writer that does not try a dictionary on floats, which seldom repeat."""
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    return pq.ParquetWriter(file, schema, compression="zstd", use_dictionary=repeating, **options)
