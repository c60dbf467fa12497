"""Storing the data sets themselves, for a study that asks."""

import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simstudy import storage
from simstudy.study import levels
from simstudy.study.checks import factor_kinds
from simstudy.study.code.digest import digest
from simstudy.study.design import Design, Task
from simstudy.study.running.evaluate import Piece
from simstudy.study.running.worker import Worker
from simstudy.study.store import chunks
from simstudy.study.store.arrow import to_arrow


def data_key(design: Design) -> str:
    """A digest of all that decides the data sets."""
    return digest([scenario.key for scenario in design.scenarios], design.replicates)


def write_data(design: Design, worker: Worker) -> list[Path]:
    """A file for each generator setting, with a row a replicate; arrays are nested lists."""
    paths = []
    for place, scenario in enumerate(design.scenarios):
        suffix = f"-{digest(scenario.label)[:8]}" if scenario.levels else ""
        paths.append(design.results / "data" / f"{scenario.role.name}{suffix}.parquet")
        pieces = worker.pieces(Task(place, (), range(design.replicates)))
        try:
            _write(paths[-1], design, (_table(design, piece) for piece in pieces))
        except (pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
            raise scenario.role.mistake(f"returns data of changing types: {error}.") from None
    return paths


def _write(path: Path, design: Design, tables: Iterator[pa.Table]) -> None:
    """The tables wait on disk until it is known which columns, and types, hold them all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=path.parent) as waiting:
        schemas = []
        for table in tables:
            schemas.append(table.schema)
            pickle.dump(table, waiting)
        waiting.seek(0)
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        schema = chunks.with_record(schema, design.record())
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
    kinds, replicates = factor_kinds(design.study), np.array(piece.task.replicates)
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
            import pyarrow.compute as pc

            array = pc.coalesce(columns[column.name], array)
        columns[column.name] = array
    return pa.Table.from_arrays(list(columns.values()), list(columns))
