"""Text files whose fields are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from contextlib import suppress
from itertools import islice, product
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from simstudy.foreign.grids import HEADER_ROWS, names_found, tidy
from simstudy.foreign.sheet import TEXT, ResultSheet

SEPARATORS = (",", ";", "\t", "|", " ")
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]


def read_delimited(path: Path, data: bytes, wanted: set[str], encoding: str | None) -> ResultSheet:
    """The table in a file's bytes. Its header is the first line with most of the wanted names."""
    text = from_bytes(data, cp_isolation=[encoding] if encoding else ENCODINGS, threshold=9).best()
    if text is None:
        raise ValueError(f"{path} is not text in {encoding or 'a usual encoding'}. See --encoding.")
    data = str(text).rstrip("\x1a").encode()
    del text
    raw_lines = list(islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), HEADER_ROWS))
    lines = [line.rstrip("\r\n") for line in raw_lines]
    if not any(line.strip() for line in lines):
        raise ValueError(f"{path} is empty.")
    at, separator = _find_header(lines, wanted)
    below = [_fields(line, separator) for line in lines[at + 1 :] if line.strip()]
    if not below:
        raise ValueError(f"{path} has no rows below its header, row {at + 1}.")
    header = _unmarked(_fields(lines[at], separator), separator, len(below[0]))
    if separator == " " and len(header) > max(map(len, below)):
        raise ValueError(
            f"{path}, row {at + 1}: the header has {len(header)} words, and no row has as many "
            "entries. Put names with spaces in quotes."
        )
    data = data[len("".join(raw_lines[:at]).encode()) :]
    try:
        frame = _grid(data, separator, max(len(header), len(below[0])))
    except pd.errors.ParserError as error:
        cause = re.sub(r"(?<=line )\d+", lambda m: str(int(m[0]) + at), str(error).strip())
        cause = cause.split("C error: ")[-1]
        raise ValueError(f"{path} is not a regular table. {cause}") from error
    frame = frame.set_axis(range(at + 1, at + 1 + len(frame))).iloc[1:]
    frame = frame.apply(lambda column: column.fillna("").str.strip())
    # R's write.table gives row names no heading. An unquoted decimal comma would look the same.
    may_name_rows = len(header) in frame and (separator != "," or lines[at + 1].startswith('"'))
    return tidy(ResultSheet(str(path), frame, separator), header, may_name_rows)


def _grid(data: bytes, separator: str, width: int) -> pd.DataFrame:
    """Every field as text. Arrow reads even rows several times faster; pandas reads any rows."""
    if separator != " " and b' "' not in data:  # Arrow sees no quote that follows a space.
        names = [str(number) for number in range(width)]
        with suppress(pa.ArrowInvalid):
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
            # A quote that is never closed swallows the rest of the file; pandas reports it.
            if "\n" not in table[width - 1][-1].as_py():
                return pd.DataFrame({n: pd.array(table[n], TEXT) for n in range(width)})
    return pd.read_csv(
        io.TextIOWrapper(io.BytesIO(data), "utf-8"),
        sep=r"\s+" if separator == " " else separator,
        names=range(width + 1),  # One spare, for a separator that ends some of the lines.
        dtype=TEXT,
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
    )


def _fields(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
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
        found = names_found(_unmarked(fields, separator, 0), wanted)
        remark = lines[at].startswith("#") and separator == " "
        return 0 if remark else found, separator != " " and len(fields) > 1, sum(map(bool, fields))

    return max(product(range(len(lines)), SEPARATORS), key=merit)
