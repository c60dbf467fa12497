"""Laying finished pieces out as one chunk."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from simstudy.store import chunks, files
from simstudy.store.arrow import to_arrow
from simstudy.store.blocks import Block
from simstudy.store.chunks import Chunk
from simstudy.store.columns import MESSAGE, Column
from simstudy.store.pieces import Piece

MAX_KINDS = 20
TIMED_OUT = " took more than "
MISHAP = re.compile(f"{TIMED_OUT}| ended its process |: MemoryError")
# For some pieces of one method or step, and the arms of a block: the block's keys, as a dict.
Keys = Callable[[list[Piece], list[int]], dict[str, Any]]


def write(results: Path, pieces: Sequence[Piece], keys: Keys, record: dict[str, Any]) -> Chunk:
    """Store pieces as one chunk. Those that adjoin become one block."""
    parts: dict[Column, list[tuple[np.ndarray, np.ndarray]]] = {}
    blocks, offset = [], 0
    for arms, replicates, own in _rectangles(pieces):
        placed = [(piece, *_rows(piece, arms, replicates, offset)) for piece in own]
        used: dict[Column, list[tuple[np.ndarray, np.ndarray]]] = {}
        for piece, rows, wanted in placed:
            for column, (filled, values) in piece.columns.items():
                here = slice(None) if wanted is None else wanted[filled]
                used.setdefault(column, []).append((rows[filled[here]], values[here]))
        for column, pairs in used.items():
            parts.setdefault(column, []).extend(pairs)
        kinds, mishaps = _failures(used)
        block = Block(
            path=Path(),
            columns=list(used),
            first=replicates.start,
            stop=replicates.stop,
            offset=offset,
            lost={name: source for piece in own for name, source in piece.lost.items()},
            failures=kinds,
            mishaps=mishaps,
            longest=max(piece.longest for piece in own),
            cost=sum(p.cost * p.size for p in own) / sum(p.size for p in own),
            machine=own[0].machine,
            **keys(own, arms),
        )
        blocks.append(block)
        offset += block.size
    places = {column: place for place, column in enumerate(parts)}
    listed = [[[places[column] for column in b.columns], *b[2:]] for b in blocks]
    record = record | {"columns": list(parts), "blocks": listed}
    arrays = [
        to_arrow(column.kind, offset, *map(np.concatenate, zip(*pairs, strict=True)))
        for column, pairs in parts.items()
    ]
    table = pa.Table.from_arrays(arrays, [json.dumps(column) for column in parts])
    content = pa.BufferOutputStream()
    # Without the Arrow schema, which would hold a second copy of the record.
    with chunks.parquet_writer(content, table.schema, store_schema=False) as writer:
        writer.write_table(table, row_group_size=chunks.ROW_GROUP)
        writer.add_key_value_metadata(chunks.with_record(table.schema, record).metadata)
    return Chunk(
        files.write_checked(results.absolute() / "chunks", content.getvalue(), ".parquet"), record
    )


def _rectangles(pieces: Sequence[Piece]) -> Iterator[tuple[list[int], range, list[Piece]]]:
    """The arms and replicates of each block, and the pieces that hold its runs."""
    by_arm: dict[tuple[Any, ...], list[Piece]] = {}
    for piece in pieces:
        for arm in piece.task.arms or [-1]:
            alike = piece.task.scenario, piece.family, piece.machine
            by_arm.setdefault((alike, arm), []).append(piece)
    found: dict[tuple[Any, int, int], tuple[list[int], dict[int, Piece]]] = {}
    for (alike, arm), own in sorted(by_arm.items(), key=lambda item: item[0]):
        stretches: list[list[Piece]] = []
        for piece in sorted(own, key=lambda piece: piece.task.replicates.start):
            if stretches and stretches[-1][-1].task.replicates.stop == piece.task.replicates.start:
                stretches[-1].append(piece)
            else:
                stretches.append([piece])
        for stretch in stretches:
            bounds = stretch[0].task.replicates.start, stretch[-1].task.replicates.stop
            arms, members = found.setdefault((alike, *bounds), ([], {}))
            if arm not in arms:  # Two tasks may have computed the same step.
                arms.append(arm)
                members |= {id(piece): piece for piece in stretch}
    for (_, first, stop), (arms, members) in found.items():
        yield arms, range(first, stop), list(members.values())


def _rows(
    piece: Piece, arms: list[int], replicates: range, offset: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """The chunk's row for each of a piece's runs; and which are in the block, unless all are."""
    own, span = np.array(piece.task.arms or [-1]), piece.task.replicates
    within = np.arange(span.start, span.stop) - replicates.start
    rows = offset + (np.searchsorted(arms, own)[:, None] * len(replicates) + within).ravel()
    if len(own) == 1 or (inside := np.isin(own, arms)).all():
        return rows, None
    return rows, np.repeat(inside, len(span))


def _failures(
    used: dict[Column, list[tuple[np.ndarray, np.ndarray]]],
) -> tuple[dict[str, int], list[int]]:
    """The first row of each kind of failure, and the rows that the machine may have failed."""
    kinds: dict[str, int] = {}
    mishaps = set()
    for column, pairs in used.items():
        for rows, values in pairs if column == MESSAGE or column.source == "problem" else ():
            for row, text in zip(rows.tolist(), values, strict=True):
                if MISHAP.search(text):
                    mishaps.add(row)
                if text and len(kinds) < MAX_KINDS:
                    kinds.setdefault(kind_of_failure(text), row)
    return kinds, sorted(mishaps)


def kind_of_failure(message: str) -> str:
    """A message without its particulars: the function, and the type of its error."""
    function, _, rest = message.partition(": ")
    return f"{function}: {re.split(r'[:(]| is ', rest)[0]}".removesuffix(": ")
