"""The formats in which a table can be written."""

from pathlib import Path

from simstudy.report.tables.sheets import Sheet
from simstudy.storage import write_atomically
lazy from simstudy.report.tables.latex import to_latex
lazy from simstudy.report.tables.text import to_csv, to_markdown
lazy from simstudy.report.tables.word import to_word

TABLE_FORMATS = ("tex", "docx", "md", "csv")


def write(sheet: Sheet, path: Path) -> Path:
    """Write the table in the format that the path's suffix names."""
    if (suffix := path.suffix[1:].lower()) not in TABLE_FORMATS:
        raise ValueError(f"{path} must end in one of .{', .'.join(TABLE_FORMATS)}")
    return write_atomically(path, content(sheet, suffix))


def content(sheet: Sheet, suffix: str) -> bytes:
    """The table as a file with this suffix. Only that format's library is imported."""
    if suffix == "docx":
        return to_word(sheet)
    if suffix == "tex":
        return to_latex(sheet).encode(errors="replace")
    return {"md": to_markdown, "csv": to_csv}[suffix](sheet).encode(errors="replace")
