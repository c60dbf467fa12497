"""A file of any kind that results are published in, read into a `ResultSheet`."""

import io
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
lazy import rdata
lazy from pyarrow.parquet import ParquetFile
lazy from python_calamine import load_workbook

from simstudy.analysis.cells import require
from simstudy.foreign.delimited import read_delimited
from simstudy.foreign.entries import MISSING
from simstudy.foreign.grids import HEADER_ROWS, names_found, tidy
from simstudy.foreign.sheet import TEXT, ResultSheet, fold

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
R_FILES = (".rds", ".rda", ".rdata")
UNREAD = (".ods", ".sav", ".sas7bdat", ".mat", ".zip")


def read_sheet(
    path: Path, wanted: Iterable[str], table: str | None = None, encoding: str | None = None
) -> ResultSheet:
    """Read the table in a text, Parquet, Stata, R or Excel file.

    Parameters
    ----------
    path : Path
        The file. Its name's ending gives its kind; Parquet is known by its content.
    wanted : iterable of str
        Names of columns to look for. They show which row is the header, and which sheet or object
        is meant.
    table : str, optional
        The workbook's sheet, or the R file's object, if several have those columns.
    encoding : str, optional
        The encoding of a text file, or of text in an R file that does not state its own.

    Returns
    -------
    ResultSheet
        The table, with the entries as the file has them.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "results.dta")
    ...     pd.DataFrame({"b": [0.5, 0.7]}).to_stata(path)
    ...     read_sheet(path, ["b"]).column("b").to_dict()
    {1: 0.5, 2: 0.7}
    """
    suffix, names = path.suffix.lower(), set(map(fold, wanted))
    if suffix in UNREAD:
        raise ValueError(f"{path}: {suffix} files cannot be read. Save the table as CSV.")
    if table and suffix not in WORKBOOKS + R_FILES:
        raise ValueError(f"--table is for Excel and R files, and {path} is neither.")
    data = path.read_bytes()
    if not data:
        raise ValueError(f"{path} is empty.")
    if suffix in WORKBOOKS:
        return _workbook(path, data, names, table)
    if suffix in R_FILES:
        return _r_data(path, data, names, table, encoding)
    if suffix == ".dta":
        return _stata(path, data)
    if data.startswith(b"PAR1"):
        return _parquet(path, data)
    if suffix == ".gz":
        with _reading(path, "gzip"):
            data = pa.input_stream(pa.py_buffer(data), compression="gzip").read()
    return read_delimited(path, data, names, encoding)


@contextmanager
def _reading(path: Path, kind: str, advice: str = "") -> Iterator[None]:
    """A damaged file makes the libraries raise errors of every type. Give one message for all."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Such as of R classes that have no match.
            yield
    except Exception as error:
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        message = f"{path} is damaged, or cannot be read as {kind} ({cause}). {advice}"
        raise ValueError(message.strip()) from error


def _typed(source: str, frame: pd.DataFrame) -> ResultSheet:
    """The sheet of a format whose columns have types. Its rows count from the first result."""
    if frame.empty:
        raise ValueError(f"{source} has no rows.")
    frame = frame.rename(columns=str).set_axis(range(1, len(frame) + 1))
    texts = [
        name
        for name, column in frame.items()
        if column.dtype != "category" and pd.api.types.infer_dtype(column) == "string"
    ]
    return ResultSheet(source, frame.astype(dict.fromkeys(texts, TEXT)))


def _parquet(path: Path, data: bytes) -> ResultSheet:
    with _reading(path, "Parquet"):
        frame = ParquetFile(pa.BufferReader(data)).read().to_pandas(split_blocks=True)
    named = [name for name in frame.index.names if name and name not in frame]
    return _typed(str(path), frame.reset_index(named) if named else frame)


def _stata(path: Path, data: bytes) -> ResultSheet:
    """Value labels name a factor's levels. Results keep their numbers, labelled or not."""
    with _reading(path, "Stata data"):
        numbers, named = (
            pd.read_stata(io.BytesIO(data), convert_dates=False, convert_categoricals=with_labels)
            for with_labels in (False, True)
        )
    sheet = _typed(str(path), numbers)
    sheet.value_labels = {
        name: column.cat.rename_categories(_as_text).set_axis(sheet.frame.index)
        for name, column in named.select_dtypes("category").items()
    }
    return sheet


def _r_data(
    path: Path, data: bytes, wanted: set[str], table: str | None, encoding: str | None
) -> ResultSheet:
    advice = "If it holds functions or other such objects, save the table alone with saveRDS()."
    with _reading(path, "R data", advice):
        read = rdata.read_rds if path.suffix.lower() == ".rds" else rdata.read_rda
        content = read(io.BytesIO(data), default_encoding=encoding or "utf-8")
    frames = dict(_r_tables(content, ""))
    if not frames:
        raise ValueError(f"{path} holds no data frame, and no matrix with names.")
    name = _choose(path, {name: frame.columns for name, frame in frames.items()}, wanted, table)
    sheet = _typed(f"{path} ({name})" if len(frames) > 1 else str(path), frames[name])
    for factor, column in sheet.frame.select_dtypes("category").items():
        sheet.frame[factor] = column.cat.rename_categories(str).cat.as_ordered()  # As R sorts it.
    return sheet


def _r_tables(content: Any, name: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """The data frames and matrices in an R object, with their names as R writes them."""
    if isinstance(content, pd.DataFrame):
        yield name, content
    elif isinstance(content, dict | list):
        items = content.items() if isinstance(content, dict) else enumerate(content, 1)
        for key, item in items:
            yield from _r_tables(item, f"{name}${key}" if name else str(key))
    elif hasattr(content, "to_pandas") and content.ndim == 2:
        has_column_names = content.dims[1] in content.coords  # replicate() names only the rows.
        yield name, content.to_pandas() if has_column_names else content.to_pandas().T


def _workbook(path: Path, data: bytes, wanted: set[str], table: str | None) -> ResultSheet:
    with _reading(path, "an Excel workbook"):
        book = load_workbook(io.BytesIO(data))
        pages = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    headers = {}
    for name, page in pages.items():
        if top := [list(map(_as_text, row)) for row in page.to_python(False, HEADER_ROWS)]:
            merits = [(names_found(row, wanted), sum(map(bool, row))) for row in top]
            at = merits.index(max(merits))
            headers[name] = at, top[at]
    if not headers:
        raise ValueError(f"{path} is empty.")
    name = _choose(path, {name: row for name, (_, row) in headers.items()}, wanted, table)
    cells = pd.DataFrame(pages[name].to_python(skip_empty_area=False), dtype=object)
    for (first, left), (last, _) in pages[name].merged_cell_ranges or ():
        if first in cells.index and left in cells:  # A merged cell labels all of its rows.
            cells.loc[first:last, left] = cells.loc[first, left]
    at, header = headers[name]
    margin = next(n for n, title in enumerate([*header, "end"]) if title) % len(header)
    header, cells = header[margin:], cells.iloc[at + 1 :, margin:]
    cells = cells.set_axis(cells.index + 1).set_axis(range(len(header)), axis=1)
    source = f"{path} (sheet {name})" if len(headers) > 1 else str(path)
    sheet = tidy(ResultSheet(source, cells.map(_as_text).astype(TEXT)), header)
    for number, column in cells.loc[sheet.frame.index].items():
        # A column of true numbers stays so, whatever decimal mark the columns of text have.
        is_number = column.map(type).isin([int, float])
        if (
            is_number.any()
            and sheet.frame.iloc[:, number][~is_number].map(fold).isin(MISSING).all()
        ):
            sheet.frame.isetitem(number, column.where(is_number).astype(float))
    return sheet


def _as_text(entry: object) -> str:
    """A cell or a level as it is shown: 2, not 2.0."""
    return str(entry).removesuffix(".0") if isinstance(entry, float) else str(entry).strip()


def _choose(
    path: Path, headers: Mapping[str, Iterable[Any]], wanted: set[str], table: str | None
) -> str:
    """The sheet or object that the user named, or else the one with most of the wanted columns."""
    if table:
        require([table], headers, "table")
        return table
    found = {name: names_found(map(str, header), wanted) for name, header in headers.items()}
    best = [name for name in found if found[name] == max(found.values())]
    if len(best) > 1:
        choices = ", ".join(map(repr, best[:30]))
        raise ValueError(f"{path} has several tables: {choices}. Choose one with --table.")
    return best[0]
