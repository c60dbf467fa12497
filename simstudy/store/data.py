"""Storing the data sets themselves, for a study that asks."""

import pickle
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
lazy import pyarrow.compute as pc

from simstudy import storage
from simstudy.store import chunks
from simstudy.store.arrow import to_arrow
from simstudy.store.pieces import Piece
from simstudy.study import levels
from simstudy.study.design import Design


def write(path: Path, design: Design, pieces: Iterable[Piece], record: dict[str, Any]) -> None:
    """Write one scenario's data, with a row a replicate and arrays as nested lists.

    The pieces wait on disk until it is known which columns, and which types, hold them all.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=path.parent) as waiting:
        schemas = []
        for table in (_table(design, piece) for piece in pieces):
            schemas.append(table.schema)
            pickle.dump(table, waiting)
        waiting.seek(0)
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        schema = chunks.with_record(schema, record)
        with (
            storage.replacing(path) as file,
            pq.ParquetWriter(file, schema, use_dictionary=False) as writer,
        ):
            for table in (pickle.load(waiting) for _ in schemas):
                columns = [
                    table[f.name].cast(f.type)
                    if f.name in table.column_names
                    else pa.nulls(len(table), f.type)
                    for f in schema
                ]
                writer.write_table(pa.Table.from_arrays(columns, schema=schema))


def _table(design: Design, piece: Piece) -> pa.Table:
    """The data sets of a piece, less those whose generator failed."""
    kinds, replicates = design.kinds, np.array(piece.task.replicates)
    made = np.setdiff1d(np.arange(len(replicates)), list(piece.failures))
    size, rows = len(made), np.arange(len(made))
    columns = {
        name: to_arrow(
            kinds[name], size, rows, np.full(size, levels.stored(level, kinds[name]), object)
        )
        for name, level in design.scenarios[piece.task.scenario].levels.items()
    }
    columns["replicate"] = to_arrow("int", size, rows, replicates[made])
    for column, (filled, values) in piece.columns.items():
        array = to_arrow(column.kind, size, np.searchsorted(made, filled), values)
        if column.name in columns:  # Whole numbers in some replicates, fractions in others.
            array = pc.coalesce(columns[column.name], array)
        columns[column.name] = array
    return pa.Table.from_arrays(list(columns.values()), list(columns))
