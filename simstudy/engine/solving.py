"""Finding, for every other cell, the level of a factor at which a measure meets a target."""

import math
from typing import Any

import pandas as pd

from simstudy.analysis import format_estimate
from simstudy.analysis.crossing import Reading, Span
from simstudy.analysis.search import Goal, Solution, Wanted, search
from simstudy.engine.probing import Line, Probe, Prober
from simstudy.study.errors import StudyError, suggest

Key = tuple[Line, str | None]  # A search belongs to a line and an estimand.
OWN_COLUMNS = ("replicates", "note")  # A factor may have one of these names.


def solve(prober: Prober, goal: Goal) -> pd.DataFrame:
    """A row for each line and estimand. The searches advance together, a round at a time."""
    scan = goal.scan()
    lines = prober.lines(scan)
    if not lines:
        raise StudyError(
            f"The study's conditions (where=...) exclude this range of {prober.factor!r}."
        )
    found = prober.read([Probe(line, *asked) for line in lines for asked in scan.items()])
    keys = dict.fromkeys((probe.line, estimand) for probe in found for estimand in found[probe])
    if not keys:
        raise StudyError(
            f"No cell with the factor {prober.factor!r} has a measure {prober.measure!r} in this "
            f"range. {suggest(prober.measure, prober.measures)}"
        )
    searches = {key: search(goal, paired=key[0] in prober.paired) for key in keys}
    wanted: dict[Key, Wanted] = {key: next(own) for key, own in searches.items()}
    solutions: dict[Key, Solution] = {}
    while wanted:
        answered, wanted = wanted, {}
        for (line, estimand), asked in answered.items():
            readings = {
                level: found[Probe(line, level, count)].get(estimand)
                or Reading(math.nan, math.nan, count)
                for level, count in asked.items()
            }
            try:
                wanted[line, estimand] = searches[line, estimand].send(readings)
            except StopIteration as end:
                solutions[line, estimand] = end.value
        probes = [Probe(line, *one) for (line, _), own in wanted.items() for one in own.items()]
        found = prober.read(dict.fromkeys(probes)) if probes else {}
    return _table(prober, goal.span, {key: solutions[key] for key in keys})


def _table(prober: Prober, span: Span, solutions: dict[Key, Solution]) -> pd.DataFrame:
    cells: list[dict[str, Any]] = [prober.rows[line] | {"estimand": e} for line, e in solutions]
    columns = {
        f"{name} (factor)" if name in OWN_COLUMNS else name: pd.array([c[name] for c in cells])
        for name in cells[0]
        if any(cell[name] is not None for cell in cells)
    }
    for name in ("value", "lower", "upper"):
        levels = pd.Series(
            [getattr(solution, name) for solution in solutions.values()], dtype=float
        )
        columns[name] = levels.astype("Int64") if span.whole else levels
    columns["replicates"] = [solution.replicates for solution in solutions.values()]
    columns["note"] = [_note(solution, prober) for solution in solutions.values()]
    return pd.DataFrame(columns)


def _note(solution: Solution, prober: Prober) -> str:
    reading, measure, notes = solution.reading, prober.measure, []
    if not math.isfinite(reading.value) or not math.isfinite(reading.mcse):
        notes.append(f"No solution: {measure} or its MCSE is undefined at every level tried.")
    elif math.isnan(solution.value):
        value = format_estimate(reading.value, reading.mcse)
        sure = math.isnan(solution.lower) and math.isnan(solution.upper)
        notes.append(
            f"The target is {'' if sure else 'probably '}out of range: {measure} is {value} at "
            f"{prober.factor} = {solution.nearest:.12g}."
        )
    elif math.isnan(solution.lower) or math.isnan(solution.upper):
        notes.append("The interval runs out of range.")
    if solution.repeated:
        notes.append("The target is crossed more than once: narrow the range.")
    return " ".join([*notes, reading.caution]).strip()
