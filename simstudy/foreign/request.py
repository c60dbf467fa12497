"""What the user says about a table: which column is which, and what to compare."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class SummaryRequest:
    """The options of `simstudy summarize` that say how to read a table, checked when built.

    Parameters
    ----------
    file : Path
        The table.
    outputs : mapping of str to list of str
        What was typed for each standard output, for `variance` and for `truth`. An entry is a
        column's name. For `truth` and `se_df` it may be a number, and for `truth` LEVEL=NUMBER.
    metrics, by, compare : list of str
        The columns to average, to group by, and that tell methods apart.
    across : str, optional
        What the columns of a wide table stand for, such as "method".
    reference : str, optional
        The method that the others are compared with.
    replicate : list of str
        The columns that together identify the data set.
    start : str, optional
        The column that numbers a method's runs on one data set.
    unpaired : bool
        Whether every row has a data set of its own.
    level, null : float
        The level of intervals and tests, and the value tested.
    table : str, optional
        The workbook's sheet, or the R file's object.
    decimal, encoding : str, optional
        The decimal mark and the encoding of a text file.

    Examples
    --------
    >>> SummaryRequest(Path("results.csv"), {"estimate": ["b"]}, by=["method"]).level
    0.95
    """

    file: Path
    outputs: Mapping[str, Sequence[str]] = field(default_factory=dict)
    metrics: Sequence[str] = ()
    by: Sequence[str] = ()
    compare: Sequence[str] = ()
    across: str | None = None
    reference: str | None = None
    replicate: Sequence[str] = ()
    start: str | None = None
    unpaired: bool = False
    level: float = 0.95
    null: float = 0.0
    table: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise ValueError(f"--level must lie between 0 and 1, such as 0.95, not {self.level:g}.")
        if not abs(self.null) < float("inf"):
            raise ValueError("--null must be finite.")
        if "se" in self.outputs and "variance" in self.outputs:
            raise ValueError("Give --se or --variance, not both.")
        if self.unpaired and (self.reference or self.compare or self.replicate or self.start):
            raise ValueError("--unpaired excludes --reference, --compare, --replicate and --start.")


def flag(output: str) -> str:
    """The option that names an output's column."""
    return "--df" if output == "se_df" else "--" + output.replace("_", "-")
