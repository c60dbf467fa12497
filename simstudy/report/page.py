"""The HTML report: one file that holds its own styles, script and figures."""

import base64
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from simstudy.analysis.cells import matching
from simstudy.report import tallies
from simstudy.report.defaults import Choice
from simstudy.report.levels import level_name, levels_of
from simstudy.report.measures import describe
from simstudy.report.stored import Stored
from simstudy.report.tables import Table, measure_tables, message_table

SCREEN_SCALE = 0.6
PNG_WIDTH = slice(16, 20)  # where a PNG file states its width in pixels


def page(
    stored: Stored,
    figures: Path,
    choices: Iterable[Choice],
    problems: Mapping[str, str],
    notice: str | None,
) -> str:
    summary, keys = stored.summary, stored.cell_keys
    measures = [describe(name, stored.metrics) for name in summary["measure"].unique()]
    plain, paired, split = (
        [measure.name for measure in measures if measure.kind == kind]
        for kind in ("plain", "paired", "split")
    )
    defined = set(summary["measure"][summary["value"].notna()].unique())
    reference, rivals = _against_reference(stored, summary[summary["measure"].isin(paired)])
    failures, warnings = tallies.failures(stored), tallies.warnings(stored)
    return _template().render(
        study=stored.study,
        notice=notice,
        cells=levels_of(summary, keys).size,
        runs=stored.count("runs"),
        failed=sum(message.runs for message in failures),
        warned=sum(message.runs for message in warnings),
        truths=tallies.truths(stored).to_dict("records"),
        estimands=summary["estimand"].dropna().unique().tolist(),
        measures=[measure for measure in measures if measure.name in defined],
        summary=measure_tables("summary", summary, keys, plain),
        reference=reference,
        paired=_with_values(measure_tables("paired", rivals, keys, paired)),
        split=_with_values(measure_tables("variance", summary, keys, split)),
        failures=message_table("failures", failures),
        warnings=message_table("warnings", warnings),
        drawings=[_drawing(figures, choice, problems) for choice in choices],
    )


def _drawing(figures: Path, choice: Choice, problems: Mapping[str, str]) -> dict[str, Any]:
    path = figures / f"{choice.name}.png"
    problem = problems.get(choice.name, "" if path.is_file() else f"{path.name} is missing")
    files = {} if problem else {"png": path.read_bytes()}
    return {"name": choice.name, "caption": choice.caption, "files": files, "problem": problem}


def _with_values(tables: list[Table]) -> list[Table]:
    return [table for table in tables if any(c.kind == "estimate" for c in table.columns)]


def _against_reference(stored: Stored, paired: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """The reference's name, known by its own differences of exactly 0, and the others' rows."""
    if paired["value"].isna().all():
        return "", paired[:0]
    keys = stored.keys("method")
    methods = levels_of(paired, keys)
    differs = (paired["value"].fillna(0) != 0) | (paired["mcse"].fillna(0) != 0)
    eligible = matching(paired, keys, stored.study["reference"]) & (paired["value"] == 0)
    eligible &= ~np.isin(methods.codes, methods.codes[differs])
    if not eligible.any():
        return "the reference method", paired
    first = methods.codes[eligible][0]
    return methods.phrases()[first], paired[methods.codes != first]


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("simstudy.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    filters: dict[str, Any] = {
        "base64": lambda content: base64.b64encode(content).decode(),
        "level": level_name,
        "screen_width": lambda png: int(int.from_bytes(png[PNG_WIDTH]) * SCREEN_SCALE),
        "thousands": "{:,}".format,
    }
    environment.filters.update(filters)
    return environment.get_template("report.html")
