"""The standard outputs and the truth: which columns hold them, and their numbers."""

import math
import re
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from simstudy.analysis.outputs import STANDARD
from simstudy.foreign.entries import as_typed, find_level, numbers
from simstudy.foreign.request import SummaryRequest, flag
from simstudy.foreign.sheet import TEXT, ResultSheet
from simstudy.measures import nominal_size

type Source = pd.Series | float  # A column of the file, or one number for every row.


def find_outputs(sheet: ResultSheet, request: SummaryRequest) -> dict[str, list[Source]]:
    """For each output, its column or number; in a wide table, one for each method."""
    typed = dict(request.outputs)
    if uses_standard_names(request):
        typed = {name: [name] for name in STANDARD if sheet.find(name)} | typed
        if not typed.keys() & {"estimate", "lower", "upper", "p_value"}:
            columns = ", ".join(map(repr, sheet.frame.columns[:30]))
            raise ValueError(f"Give --estimate or --metric a column of {sheet.source}: {columns}.")
    if "se_df" in request.outputs and not typed.keys() & {"se", "variance"}:
        raise ValueError("--df needs --se or --variance.")
    if truths_by_level(sheet, request):
        del typed["truth"]
    found = {
        output: [_source(sheet, output, text) for text in sheet.split(texts)]
        for output, texts in typed.items()
    }
    for output, texts in typed.items():
        if not found[output]:
            raise ValueError(f"{flag(output)} needs the name of a column.")
        if output in ("truth", "se_df") and any(re.fullmatch(r"-?\d+,\d+", t) for t in texts):
            raise ValueError(f"{flag(output)}: write decimals with a point, and space numbers out.")
    return found


def uses_standard_names(request: SummaryRequest) -> bool:
    """Where the user names no result at all, columns go by our own names."""
    return not request.metrics and request.outputs.keys() <= {"truth", "se_df"}


def _source(sheet: ResultSheet, output: str, text: str) -> Source:
    number = _number(text) if output in ("truth", "se_df") else None
    if number is None:
        return sheet.column(text)
    if output == "truth" and not math.isfinite(number):
        raise ValueError("--truth must be finite.")
    if output == "se_df" and not number > 0:
        raise ValueError(f"--df must be above 0, not {text}.")
    return number


def _number(text: str) -> float | None:
    try:
        return float(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def truths_by_level(sheet: ResultSheet, request: SummaryRequest) -> dict[str, float]:
    """The truths that were typed as LEVEL=NUMBER. A level may itself hold commas and = signs."""
    typed = request.outputs.get("truth", ())
    if not any("=" in text and not sheet.find(text) for text in typed):
        return {}
    truths: dict[str, float] = {}
    pending: list[str] = []
    for part in ",".join(typed).rstrip(", ").split(","):
        level, equals, value = ",".join([*pending, part]).rpartition("=")
        number = _number(value) if equals else None
        pending = [*pending, part] if number is None else []
        if number is not None:
            if not math.isfinite(number):
                raise ValueError("--truth must be finite.")
            if truths.setdefault(level.strip(), number) != number:
                raise ValueError(f"--truth gives {level.strip()!r} two values.")
    if pending:
        raise ValueError(f"--truth: {','.join(pending)!r} is not LEVEL=NUMBER, such as slope=0.5.")
    return truths


def spread_truths(
    truths: Mapping[str, float], factors: Mapping[str, pd.Series], decimal: str
) -> pd.Series:
    """Each row's truth, from the one grouping column that has the levels that were named.

    The result bears that column's name.
    """
    matches = {
        name: {find_level(column, typed, decimal): truth for typed, truth in truths.items()}
        for name, column in factors.items()
    }
    holders = [name for name, match in matches.items() if None not in match]
    whole = [name for name in holders if len(matches[name]) == factors[name].nunique()]
    named = ", ".join(map(repr, truths))
    if not holders:
        raise ValueError(f"--truth names {named}, but no --by column has all of those. Add theirs.")
    if not whole:
        levels = factors[holders[0]].dropna().unique()
        lacking = next(level for level in levels if level not in matches[holders[0]])
        raise ValueError(f"--truth has no value for {str(lacking)!r} of column {holders[0]!r}.")
    if len(whole) > 1 and "estimand" not in whole:
        raise ValueError(
            f"--truth names {named}, which are levels of both {whole[0]!r} and {whole[1]!r}. "
            "Give the truth as a column, or call the right column 'estimand'."
        )
    name = "estimand" if "estimand" in whole else whole[0]
    return factors[name].map(matches[name]).astype(float)


def read_outputs(
    sheet: ResultSheet, sources: Mapping[str, Source], decimal: str, level: float
) -> dict[str, Source]:
    """One method's outputs as numbers. Values that no method can give are refused."""
    columns = {name: column for name, column in sources.items() if isinstance(column, pd.Series)}
    found = {
        name: _p_values(sheet, column, decimal, level)
        if name == "p_value"
        else numbers(sheet, column, decimal)
        for name, column in columns.items()
    }
    if "se" in found:
        sheet.refuse(columns["se"], found["se"] < 0, "is a negative standard error.")
    if "variance" in found:
        sheet.refuse(columns["variance"], found["variance"] < 0, "is a negative variance.")
        found["se"] = np.sqrt(found.pop("variance"))
    if "lower" in found and "upper" in found:
        sheet.refuse(columns["lower"], found["lower"] > found["upper"], "is above the upper limit.")
    found |= {name: number for name, number in sources.items() if name not in columns}
    if "se_df" in found and "se" in found:  # Degrees of freedom alone make no run a success.
        found["se_df"] = found["se"].mask(found["se"].notna(), found["se_df"]).rename(None)
    return found


def _p_values(sheet: ResultSheet, column: pd.Series, decimal: str, level: float) -> pd.Series:
    if column.dtype == TEXT:  # It may hold bounds, such as <0.001.
        values = numbers(sheet, column.str.lstrip("< "), decimal)
        unclear = column.str.startswith("<") & (values > nominal_size(level))
        sheet.refuse(column, unclear, "does not say whether the test rejects.")
    else:
        values = numbers(sheet, as_typed(column), decimal)
    sheet.refuse(column, (values < 0) | (values > 1), "is not a p-value.")
    return values


def columns_among(sources: Iterable[Source]) -> list[pd.Series]:
    """Those of the sources that are columns, and not one number."""
    return [source for source in sources if isinstance(source, pd.Series)]
