"""A study's stored results, read only as far as they are needed."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from operator import and_, or_
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from simstudy.report.levels import Levels, level_name
from simstudy.storage import refuse_newer

BATCH_ROWS = 250_000


class Stored:
    """The folder that holds study.json, summary.parquet, runs.parquet and estimates.parquet."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for name in ("study.json", "summary.parquet", "runs.parquet"):
            if not (folder / name).is_file():
                raise ValueError(f"{folder / name} is missing; run the study first")
        try:
            self.study: dict[str, Any] = json.loads((folder / "study.json").read_bytes())
        except ValueError as error:
            raise ValueError(f"{folder / 'study.json'} is damaged: {error}") from None
        refuse_newer(folder / "study.json", self.study)

    def path(self, table: str) -> Path:
        return self.folder / f"{table}.parquet"

    def columns(self, table: str) -> list[str]:
        return pq.read_schema(self.path(table)).names

    def count(self, table: str) -> int:
        return pq.read_metadata(self.path(table)).num_rows

    @property
    def outputs(self) -> str:
        """The table that holds the standard outputs."""
        return "estimates" if self.path("estimates").is_file() else "runs"

    @property
    def metrics(self) -> list[str]:
        return [metric["name"] for metric in self.study["metrics"]]

    def keys(self, role: str) -> list[str]:
        """The columns that tell the settings of a `role`, "generator" or "method", apart."""
        factors = (factor for function in self.study[f"{role}s"] for factor in function["factors"])
        return [name for name in dict.fromkeys([role, *factors]) if name in self._summary]

    @property
    def cell_keys(self) -> list[str]:
        return list(dict.fromkeys([*self.keys("generator"), *self.keys("method")]))

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self._in_declared_order(self._summary)

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return pd.read_parquet(self.path("summary"))

    def whole(self, table: str) -> pd.DataFrame:
        """A table with its rows sorted so that text levels appear in their declared order.

        Categories would give that order too, but seaborn leaves gaps for those filtered out.
        """
        if not self.path(table).is_file():
            raise ValueError(f"the study has no {table}: no standard output is given by estimand")
        with pq.ParquetFile(self.path(table), pre_buffer=False) as file:
            keys = file.read(self.cell_keys, use_threads=False).to_pandas(use_threads=False)
            text = self._in_declared_order(keys).select_dtypes("category")
            order = text.sort_values(list(text), kind="stable").index
            # A column at a time, or reading and sorting would need four times the table's size.
            columns = {
                name: file.read([name], use_threads=False).to_pandas()[name].array.take(order)
                for name in file.schema_arrow.empty_table().to_pandas()
            }
        pa.default_memory_pool().release_unused()
        return pd.DataFrame(columns, order, copy=False)

    def batches(self, table: str, columns: Sequence[str]) -> Iterator[pa.Table]:
        """Those of `columns` that the table has, a bounded number of rows at a time."""
        present = [name for name in dict.fromkeys(columns) if name in self.columns(table)]
        with pq.ParquetFile(self.path(table), pre_buffer=False) as file:
            for batch in file.iter_batches(BATCH_ROWS, columns=present, use_threads=False):
                yield pa.Table.from_batches([batch])

    def sample(
        self, table: str, columns: Sequence[str], replicates: int, cells: Levels | None = None
    ) -> pd.DataFrame:
        """The successful runs of the first `replicates`, in all cells or in those given."""
        wanted = (pc.field("replicate") < replicates) & (pc.field("run_status") == "ok")
        if cells is not None and cells.columns:
            wanted &= reduce(or_, (_is_cell(cells.columns, values) for values in cells.values))
        needed = [*self.cell_keys, "estimand", *columns, "replicate", "run_status"]
        parts = [batch.filter(wanted) for batch in self.batches(table, needed)]
        return self._in_declared_order(pa.concat_tables(parts).to_pandas())

    def _in_declared_order(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Text keys become categories, ordered as in the study file."""
        declared: dict[str, list[str]] = {
            "estimand": list(self._summary["estimand"].dropna().unique())
        }
        for role in ("generator", "method"):
            for function in self.study[f"{role}s"]:
                for name, levels in {role: [function["name"]], **function["factors"]}.items():
                    declared.setdefault(name, []).extend(map(level_name, levels))
        ordered = {}
        for name in declared.keys() & set(frame):
            found = frame[name].dropna().unique().tolist()
            if found and isinstance(found[0], str):
                order = list(dict.fromkeys([*declared[name], *found]))
                ordered[name] = frame[name].astype("category").cat.set_categories(order)
        return frame.assign(**ordered)


def _is_cell(columns: Sequence[str], values: Sequence[Any]) -> pc.Expression:
    tests = (
        pc.field(name).is_null() if pd.isna(value) else pc.field(name) == value
        for name, value in zip(columns, values, strict=True)
    )
    return reduce(and_, tests)
