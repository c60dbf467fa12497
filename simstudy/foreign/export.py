"""Writing a summary for use elsewhere."""

from pathlib import Path

import pandas as pd

from simstudy.report.tables.formulas import inert
from simstudy.storage import write_atomically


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
    return inert(entry) if isinstance(entry, str) else entry
