"""A table as it was saved, which can name the row and the column of a wrong entry."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from simstudy.analysis.cells import require

TEXT = "string[pyarrow]"


@dataclass
class ResultSheet:
    """A table as it was saved.

    Parameters
    ----------
    source : str
        What messages call it: the file, and its sheet or object if it has several.
    frame : DataFrame
        The entries. The index counts the file's rows from 1.
    separator : str, optional
        What separates the fields of a text file.
    skipped : list of int
        The rows that were taken for remarks.
    value_labels : mapping of str to Series
        The columns to which Stata gave value labels, with the labels in place of the numbers.

    Examples
    --------
    >>> ResultSheet("results.csv", pd.DataFrame({"SE": [0.1]})).find("se")
    'SE'
    """

    source: str
    frame: pd.DataFrame
    separator: str | None = None
    skipped: Sequence[int] = ()
    value_labels: Mapping[str, pd.Series] = field(default_factory=dict)

    @property
    def is_ours(self) -> bool:
        """Whether a study of ours wrote the table, whose labels and runs then need no checking."""
        return {"run_status", "replicate"} <= set(self.frame.columns)

    def find(self, name: str) -> str | None:
        """The column with this name; failing that, with this name in another case."""
        found = [c for c in self.frame if c == name]
        found = found or [c for c in self.frame if fold(c) == fold(name)]
        if len(found) > 1:
            raise ValueError(f"{self.source} has several columns named {name!r}. Rename one.")
        return found[0] if found else None

    def column(self, name: str) -> pd.Series:
        """The column that `find` finds. If there is none, the error lists those that there are."""
        found = self.find(name)
        if found is None:
            require([name], self.frame.columns, "column")
        return self.frame[found]

    def split(self, typed: Iterable[str]) -> list[str]:
        """Names that were typed one by one, or joined by commas. A column's name stays whole."""
        return [name for text in typed for name in ([text] if self.find(text) else parts(text))]

    def refuse(self, column: pd.Series, wrong: pd.Series, problem: str) -> None:
        """Stop at the first wrong entry of a column, if there is one."""
        wrong = wrong.fillna(False)
        if wrong.any():
            row = wrong.idxmax()
            entry = "" if pd.isna(column[row]) else str(column[row])[:60]
            raise ValueError(
                f"{self.source}, row {row}, column {column.name!r}: {entry!r} {problem}"
            )


def fold(name: str) -> str:
    """A name without regard to its case, its spaces or underscores, and its letters' width."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").split()).casefold()


def parts(text: str) -> list[str]:
    """The items of a list that is joined by commas."""
    return [part.strip() for part in text.split(",") if part.strip()]
