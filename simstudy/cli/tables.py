"""Reading tables that were made elsewhere, and writing ours for use elsewhere."""

import csv
import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from simstudy.analysis.cells import require
from simstudy.storage import write_atomically

SEPARATORS = (",", ";", "\t", "|", " ")
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
HEADER_LINES = 200
TEXT = "string[pyarrow]"
TOTALS = "(?:(?:grand )?totals?|sum|average):?"
FORMULA = re.compile(r"^(?=\s*[=+\-@]|[\t\r])")


@dataclass
class Sheet:
    """A table as it was saved. The index of `frame` counts the file's rows from 1."""

    path: Path
    frame: pd.DataFrame
    separator: str | None = None
    skipped: Sequence[int] = ()  # Rows that were taken for remarks.

    def find(self, name: str) -> str | None:
        """The column with this name; failing that, with this name in another case."""
        found = [c for c in self.frame if c == name]
        found = found or [c for c in self.frame if fold(c) == fold(name)]
        if len(found) > 1 or (found and list(self.frame.columns).count(found[0]) > 1):
            raise ValueError(f"{self.path} has several columns named {name!r}. Rename one.")
        return found[0] if found else None

    def column(self, name: str) -> pd.Series:
        found = self.find(name)
        if found is None:
            require([name], self.frame.columns, "column")
        return self.frame[found]

    def refuse(self, column: pd.Series, wrong: pd.Series, problem: str) -> None:
        """Stop at the first wrong entry of a column, if there is one."""
        wrong = wrong.fillna(False)
        if wrong.any():
            row = wrong.idxmax()
            entry = "" if pd.isna(column[row]) else str(column[row])[:60]
            raise ValueError(f"{self.path}, row {row}, column {column.name!r}: {entry!r} {problem}")


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def read_table(path: Path, wanted: Iterable[str], encoding: str | None = None) -> Sheet:
    """Parquet, or delimited text, whose header is the first line with most `wanted` names."""
    data = path.read_bytes()
    if data.startswith(b"PAR1"):
        frame = pd.read_parquet(io.BytesIO(data))
        frame = frame.reset_index([n for n in frame.index.names if n and n not in frame])
        return Sheet(path, frame.rename(columns=str).set_axis(range(1, len(frame) + 1)))
    if path.suffix.lower() in {".xlsx", ".xls", ".ods", ".rds", ".rdata", ".dta", ".sav", ".zip"}:
        raise ValueError(f"{path} is neither CSV nor Parquet. Save the table as one of those.")
    try:
        data = gzip.decompress(data) if path.suffix.lower() == ".gz" else data
    except (EOFError, zlib.error) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    text = from_bytes(data, cp_isolation=[encoding] if encoding else ENCODINGS, threshold=9).best()
    if text is None:
        raise ValueError(f"{path} is not text in {encoding or 'a usual encoding'}. See --encoding.")
    utf8 = io.BytesIO(str(text).rstrip("\x1a").encode())  # a quarter of a StringIO's size
    del data, text
    return _parse(path, io.TextIOWrapper(utf8, "utf-8"), wanted)


def _parse(path: Path, text: io.TextIOWrapper, wanted: Iterable[str]) -> Sheet:
    lines = list(islice(text, HEADER_LINES))
    if not any(line.strip() for line in lines):
        raise ValueError(f"{path} is empty.")
    at, separator = _find_header(lines, {fold(name) for name in wanted})
    header = _fields(lines[at], separator)
    below = [_fields(line, separator) for line in lines[at + 1 :] if line.strip()]
    if not below:
        raise ValueError(f"{path} has no rows below its header, row {at + 1}.")
    header = _unmarked(header, separator, len(below[0]))
    if separator == " " and len(header) > max(map(len, below)):
        raise ValueError(
            f"{path}, row {at + 1}: the header has {len(header)} words, and no row has as many "
            "entries. Put names with spaces in quotes."
        )
    width = max(len(header), len(below[0]))
    text.seek(0)
    for _ in range(at):
        text.readline()
    try:
        frame = pd.read_csv(
            text,
            sep=r"\s+" if separator == " " else separator,
            names=range(width + 1),  # One spare, for a separator that ends some of the lines.
            dtype=TEXT,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
    except pd.errors.ParserError as error:
        cause = re.sub(r"(?<=line )\d+", lambda m: str(int(m[0]) + at), str(error).strip())
        raise ValueError(
            f"{path} is not a regular table. {cause.split('C error: ')[-1]}"
        ) from error
    frame = frame.set_axis(range(at + 1, at + 1 + len(frame))).iloc[1:]
    frame = frame.apply(lambda column: column.fillna("").str.strip())
    # R's write.table gives row names no heading. An unquoted decimal comma would look the same.
    may_name_rows = separator != "," or lines[at + 1].startswith('"')
    return _tidy(Sheet(path, frame, separator), header, may_name_rows)


def _fields(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line.rstrip("\n")
    fields = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
    return [field.strip() for field in fields]


def _unmarked(header: list[str], separator: str, width: int) -> list[str]:
    """NumPy's savetxt puts "# " before the header. A column may also be called #."""
    if header[:1] == ["#"]:
        return header[1:] if separator == " " and len(header) > width else header
    return [name.removeprefix("# ") for name in header[:1]] + header[1:]


def _find_header(lines: list[str], wanted: set[str]) -> tuple[int, str]:
    """The line and the separator that give most of the names, and then most columns."""

    def merit(candidate: tuple[int, str]) -> tuple[int, bool, int]:
        at, separator = candidate
        fields = _fields(lines[at], separator)
        found = len(wanted & set(map(fold, _unmarked(fields, separator, 0))))
        remark = lines[at].startswith("#") and separator == " "
        return 0 if remark else found, separator != " " and len(fields) > 1, sum(map(bool, fields))

    return max(product(range(len(lines)), SEPARATORS), key=merit)


def _tidy(sheet: Sheet, header: list[str], may_name_rows: bool) -> Sheet:
    """Name the columns, and drop blank rows, repeats of the header and remarks."""
    frame = sheet.frame
    fields = (frame != "").to_numpy(bool).sum(axis=1)
    remark = _remarks(frame[0], fields)
    repeated = np.all([(frame[n] == name).to_numpy(bool) for n, name in enumerate(header)], axis=0)
    frame = frame[(fields > 0) & ~remark & ~repeated]
    if frame.empty:
        raise ValueError(f"{sheet.path} has no rows below its header.")
    if may_name_rows and (frame[len(header)] != "").mean() > 0.5 and frame[0].is_unique:
        header = ["", *header]
    for number in frame.columns[len(header) :]:
        spare = frame[number].rename(number + 1)
        sheet.refuse(spare, spare != "", f"is beyond the {len(header)} columns of the header.")
    frame = frame.iloc[:, : len(header)].set_axis(header, axis=1)
    return Sheet(sheet.path, frame, sheet.separator, sheet.frame.index[remark].tolist())


def _remarks(first: pd.Series, fields: np.ndarray) -> np.ndarray:
    """Short rows that begin with #, and notes and totals below the table.

    A row whose first entry also labels other rows is data, however short it is.
    """
    below = np.arange(len(fields)) >= len(fields) - (fields[::-1] > 1).argmax()
    found = below & (fields == 1) & ~first.str.fullmatch(r"\d*").to_numpy(bool)
    found |= first.str.startswith("#").to_numpy(bool) & (fields < fields.max())
    found[-10:] |= first.iloc[-10:].str.fullmatch(TOTALS, case=False).to_numpy(bool)
    others = first[~found]
    known = others[others.isin(first[found].unique())].unique()
    return found & ~first.isin(known).to_numpy(bool)


def check_output(path: Path, source: Path) -> None:
    """Refuse, before any work is done, a path that we cannot or must not write."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise ValueError(f"--out must end in .csv or .parquet: {path}")
    if path.resolve() == source.resolve() or (path.exists() and path.samefile(source)):
        raise ValueError(f"--out would overwrite the input, {source}. Choose another name.")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write CSV or Parquet, by the name's ending. The file appears whole or not at all."""
    if path.suffix.lower() == ".parquet":
        data = frame.to_parquet(index=False)
    else:
        safe = frame.apply(lambda c: c if pd.api.types.is_numeric_dtype(c) else c.map(_as_text))
        text = safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\r\n")
        data = text.encode("ascii" if text.isascii() else "utf-8-sig")  # Excel needs the mark.
    write_atomically(path, data)


def _as_text(entry: object) -> object:
    """An apostrophe stops a spreadsheet from running text as a formula."""
    return FORMULA.sub("'", entry) if isinstance(entry, str) else entry
