"""From a table made elsewhere, and the roles of its columns, to a frame of runs."""

from argparse import Namespace
from dataclasses import dataclass

import pandas as pd

from simstudy.analysis.outputs import METHOD_OUTPUTS
from simstudy.cli.entries import check_spelling, decimal_mark, labels, numbers
from simstudy.cli.tables import TEXT, Sheet, read_table

STANDARD = ("truth", *METHOD_OUTPUTS)


@dataclass
class Imported:
    """`runs` has the standard outputs under our names, and the rest as the file spells them."""

    sheet: Sheet
    decimal: str
    runs: pd.DataFrame
    by: list[str]
    metrics: list[str]
    used: list[str]  # The file's columns that have a role.
    notes: list[str]


def split_names(given: list[str]) -> list[str]:
    """Names may be given one by one, or joined by commas."""
    return [name for names in given for name in names.split(",") if name]


def read_runs(args: Namespace) -> Imported:
    """Read the file that `simstudy summarize` was given."""
    by = split_names(args.by + args.compare)
    roles = {role: name for role in STANDARD if isinstance(name := getattr(args, role), str)}
    unnamed = not args.metric and roles.keys() <= {"truth"}
    wanted = [*by, *args.metric, *roles.values(), args.replicate, args.start]
    sheet = read_table(
        args.file, [*filter(None, wanted), *(STANDARD if unnamed else [])], args.encoding
    )
    if unnamed:
        roles = _standard_roles(sheet, with_truth=args.truth is None) | roles
    if "run_status" in sheet.frame and "estimand" in sheet.frame:  # A study's own estimates.
        by.append("estimand")
    outputs = {role: sheet.column(name) for role, name in roles.items()}
    metrics = {column.name: column for column in map(sheet.column, args.metric)}
    decimal = args.decimal or decimal_mark(sheet, [*outputs.values(), *metrics.values()])
    keys = {column.name: labels(column, decimal) for column in map(sheet.column, by)}
    _check_names(sheet, keys, list(metrics))
    runs = pd.DataFrame(
        keys
        | _outputs(sheet, outputs, decimal, args.level)
        | {name: numbers(sheet, column, decimal) for name, column in metrics.items()}
    )
    if isinstance(args.truth, float):
        runs["truth"] = args.truth
    if "run_status" in sheet.frame:
        runs["run_status"] = sheet.column("run_status")
    used = [*keys, *metrics, *(column.name for column in outputs.values())]
    return Imported(sheet, decimal, runs, list(keys), list(metrics), used, _notes(sheet, runs))


def _standard_roles(sheet: Sheet, with_truth: bool) -> dict[str, str]:
    """Where the user names no output at all, columns go by our own names."""
    found = {
        role: role for role in (STANDARD if with_truth else METHOD_OUTPUTS) if sheet.find(role)
    }
    if not {"lower", "upper"} <= found.keys():
        found = {role: role for role in found if role not in ("lower", "upper")}
    if not found.keys() & {"estimate", "lower", "p_value"}:
        columns = ", ".join(map(repr, sheet.frame.columns[:30]))
        raise ValueError(f"Give --estimate or --metric a column of {sheet.path}: {columns}.")
    return found


def _check_names(sheet: Sheet, keys: dict[str, pd.Series], metrics: list[str]) -> None:
    for name in [*keys, *metrics]:
        if name in ("replicate", "start", "run_status", *STANDARD):
            raise ValueError(f"A column called {name!r} cannot be a --by or --metric. Rename it.")
        if name in keys and name in metrics:
            raise ValueError(f"Column {name!r} cannot be both a --by and a --metric.")
    for column in keys.values():
        check_spelling(sheet, column)


def _outputs(
    sheet: Sheet, columns: dict[str, pd.Series], decimal: str, level: float
) -> dict[str, pd.Series]:
    """The standard outputs as numbers. Values that no method can give are refused."""
    found = {}
    for role, column in columns.items():
        bounded = role == "p_value" and column.dtype == TEXT  # Such as <0.001.
        found[role] = numbers(sheet, column.str.lstrip("< ") if bounded else column, decimal)
        if bounded:
            unclear = column.str.startswith("<") & (found[role] > round(1 - level, 12))
            sheet.refuse(column, unclear, "does not say whether the test rejects.")
    if "se" in found:
        sheet.refuse(columns["se"], found["se"] < 0, "is a negative standard error.")
    if "p_value" in found:
        outside = (found["p_value"] < 0) | (found["p_value"] > 1)
        sheet.refuse(columns["p_value"], outside, "is not a p-value.")
    if "lower" in found:
        sheet.refuse(columns["lower"], found["lower"] > found["upper"], "is above the upper limit.")
    if "truth" in found and "estimate" in found:
        lacking = found["estimate"].notna() & found["truth"].isna()
        sheet.refuse(columns["truth"], lacking, "is no true value for the row's estimate.")
    return found


def _notes(sheet: Sheet, runs: pd.DataFrame) -> list[str]:
    notes = []
    if sheet.skipped:
        count, first = len(sheet.skipped), sheet.skipped[0]
        notes.append(f"Skipped {count} row(s) of remarks or totals; the first is row {first}.")
    if "estimate" in runs and "truth" not in runs:
        notes.append("Without --truth there is no bias, mse or coverage.")
    return notes
