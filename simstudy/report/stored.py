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

from simstudy import analysis
from simstudy.analysis.outputs import STANDARD
from simstudy.report.levels import LevelSet, grouping_columns, level_name
from simstudy.report.names import Vocabulary
from simstudy.report.runs import STATE
from simstudy.storage import refuse_newer

BATCH_ROWS = 250_000
ROLES = ("setups", "generators", "steps", "methods", "metrics", "measures", "exclusions")
# What study.json may leave out: an older one, or one for a table that was made elsewhere.
_STUDY: dict[str, Any] = {
    **dict.fromkeys(["aim", "origin", "seed", "replicates", "reference", "command"]),
    **{key: [] for key in (*ROLES, "machines", "requirements")},
    **{key: {} for key in ("labels", "packages", "read", "uses")},
    "null": 0,
    "default_figures": False,
}
_FUNCTION = {"doc": "", "source": "", "factors": {}, "starts": 1, "helpers": [], "varies": []}


class Stored:
    """The folder that holds study.json, summary.parquet, runs.parquet and estimates.parquet."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for name in ("study.json", "summary.parquet", "runs.parquet"):
            if not (folder / name).is_file():
                raise ValueError(f"{folder / name} is missing; run the study first")
        try:
            study = json.loads((folder / "study.json").read_bytes())
        except ValueError as error:
            raise ValueError(f"{folder / 'study.json'} is damaged: {error}") from None
        refuse_newer(folder / "study.json", study)
        self.study: dict[str, Any] = _STUDY | study
        for role in ROLES:
            self.study[role] = [_FUNCTION | function for function in self.study[role]]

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

    def names(self, role: str) -> list[str]:
        return [function["name"] for function in self.study[role]]

    @property
    def starts(self) -> int:
        """The most starts that any method has."""
        return max((method["starts"] for method in self.study["methods"]), default=1)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        labels, metrics, own = self.study["labels"], self.names("metrics"), self.names("measures")
        # A rejection rate is power only where the null is known to be false. Older summaries,
        # which have no cautions, do not say where it is true.
        tells_nulls = "caution" in self.columns("summary") and "truth" in self.columns(self.outputs)
        known = tells_nulls or "power" in (*metrics, *own) or "type_1_error" in self.measures
        return Vocabulary(labels if known else {"power": "Rejection rate"} | labels, metrics, own)

    @cached_property
    def measures(self) -> list[str]:
        return self._summary["measure"].unique().tolist()

    @cached_property
    def method_keys(self) -> list[str]:
        """The columns that tell the settings of the methods, and of their steps, apart."""
        return self._declared_keys("method", "methods", "steps")

    @cached_property
    def data_keys(self) -> list[str]:
        """The columns that tell the settings of the generators apart."""
        names = [*self._declared_keys("generator", "generators"), *grouping_columns(self._summary)]
        others = {"estimand", *self.method_keys}
        return [name for name in dict.fromkeys(names) if name not in others]

    @property
    def cell_keys(self) -> list[str]:
        return [*self.data_keys, *self.method_keys]

    @cached_property
    def varying(self) -> set[str]:
        """The grouping columns that have more than one level."""
        keys = [*self.cell_keys, "estimand"]
        return {name for name in keys if self._summary[name].nunique(dropna=False) > 1}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The summary in its stored order, with text levels as categories in declared order."""
        return self.in_declared_order(self._summary)[[*self.cell_keys, *self._result_columns]]

    @property
    def _result_columns(self) -> list[str]:
        return [name for name in self._summary if name not in self.cell_keys]

    @cached_property
    def _summary(self) -> pd.DataFrame:
        return analysis.upgraded(self.read("summary")).reset_index(drop=True)

    def read(self, table: str) -> pd.DataFrame:
        with pq.ParquetFile(self.path(table)) as file:
            return file.read(use_threads=False).to_pandas(use_threads=False)

    def whole(self, table: str) -> pd.DataFrame:
        """A table with its rows sorted so that text levels appear in their declared order.

        Categories would give that order too, but seaborn leaves gaps for those filtered out.
        """
        if table == "estimates" and self.outputs == "runs":
            return self._scalar_estimates()
        frame = self._sorted(table, self.columns(table))
        return analysis.upgraded(frame) if table == "summary" else frame

    def _scalar_estimates(self) -> pd.DataFrame:
        """The runs' standard outputs, in the shape that they have when given by estimand."""
        if not set(STANDARD) & set(self.columns("runs")):
            raise ValueError("the study has no estimates: no method returns a standard output")
        wanted = [*self.cell_keys, "replicate", "start", "estimand", *STANDARD, *STATE]
        frame = self._sorted("runs", wanted)
        return frame if "estimand" in frame else frame.assign(estimand=None)

    def _sorted(self, table: str, wanted: Sequence[str]) -> pd.DataFrame:
        with pq.ParquetFile(self.path(table), pre_buffer=False) as file:
            keys = file.read(self.cell_keys, use_threads=False).to_pandas(use_threads=False)
            text = self.in_declared_order(keys).select_dtypes("category")
            order = text.sort_values(list(text), kind="stable").index
            # A column at a time, or reading and sorting would need four times the table's size.
            columns = {
                name: file.read([name], use_threads=False).to_pandas()[name].array.take(order)
                for name in file.schema_arrow.empty_table().to_pandas()
                if name in wanted
            }
        pa.default_memory_pool().release_unused()
        return pd.DataFrame(columns, order, copy=False)

    def batches(self, table: str, columns: Sequence[str]) -> Iterator[pa.Table]:
        """Those of `columns` that the table has, a bounded number of rows at a time."""
        with pq.ParquetFile(self.path(table), pre_buffer=False) as file:
            present = [name for name in dict.fromkeys(columns) if name in file.schema_arrow.names]
            for batch in file.iter_batches(BATCH_ROWS, columns=present, use_threads=False):
                yield pa.Table.from_batches([batch])

    def sample(
        self, table: str, columns: Sequence[str], replicates: int | None, cells: LevelSet
    ) -> pd.DataFrame:
        """The runs of some cells: of all replicates, or of the first few."""
        parts = []
        needed = [*self.cell_keys, "estimand", *columns, "replicate", "start", *STATE]
        for batch in self.batches(table, needed):
            if replicates is not None:
                batch = batch.filter(pc.less(batch["replicate"], replicates))
            if cells.columns:
                wanted = (_is_cell(batch, cells.columns, values) for values in cells.values)
                batch = batch.filter(reduce(or_, wanted))
            parts.append(batch)
        return self.in_declared_order(pa.concat_tables(parts).to_pandas(use_threads=False))

    def in_declared_order(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Text keys become categories, ordered as in the study file."""
        ordered = {}
        for name in self._declared_levels.keys() & set(frame):
            found = frame[name].dropna().unique().tolist()
            if found and isinstance(found[0], str):
                order = list(dict.fromkeys([*self._declared_levels[name], *found]))
                ordered[name] = frame[name].astype("category").cat.set_categories(order)
        return frame.assign(**ordered)

    @cached_property
    def _declared_levels(self) -> dict[str, list[str]]:
        declared = {"estimand": list(self._summary["estimand"].dropna().unique())}
        for role in ("generator", "step", "method"):
            for function in self.study[f"{role}s"]:
                own = {} if role == "step" else {role: [function["name"]]}
                for name, levels in (own | function["factors"]).items():
                    declared.setdefault(name, []).extend(map(level_name, levels))
        return declared

    def _declared_keys(self, column: str, *roles: str) -> list[str]:
        factors = (name for role in roles for f in self.study[role] for name in f["factors"])
        return [name for name in dict.fromkeys([column, *factors]) if name in self._summary]


def _is_cell(batch: pa.Table, columns: Sequence[str], values: Sequence[Any]) -> Any:
    """A NumPy mask of the rows that have these values."""
    tests = (
        pc.is_null(batch[name], nan_is_null=True)
        if pd.isna(value)
        else pc.equal(batch[name], value).fill_null(False)
        for name, value in zip(columns, values, strict=True)
    )
    return reduce(and_, (test.to_numpy() for test in tests))
