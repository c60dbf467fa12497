"""The HTML report: one file that holds its own styles, script and figures."""

import base64
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup, escape

from simstudy import analysis
from simstudy.report import page_tables, tallies
from simstudy.report.choices import FigureChoice, sheet_path, slug
from simstudy.report.levels import level_name, levels_of
from simstudy.report.maths import OPEN, plain, spans
from simstudy.report.names import current_labels, label, measure_of
from simstudy.report.page_tables import PageTable
from simstudy.report.selection import main_measures, power_apart
from simstudy.report.stored import ROLES, Stored
from simstudy.report.tables import latex, sheets

SCREEN_SCALE = 0.6  # of a figure's pixels
PNG_WIDTH = slice(16, 20)  # where a PNG file states its width in pixels
MARKED = ("best", "extreme", "bias", "coverage", "size")  # the findings whose numbers are marked


def page(
    stored: Stored,
    figures: Path,
    choices: Iterable[FigureChoice],
    problems: Mapping[str, str],
    notice: str | None,
) -> str:
    study, keys = stored.study, stored.cell_keys
    findings = analysis.findings(
        stored.summary,
        compare=stored.method_keys,
        level=study["level"],
        metrics=[*stored.names("metrics"), *stored.names("measures")],
        labels=current_labels(stored.measures),
    )
    # A metric's lowest or highest value need not be its best.
    kinds = [
        "extreme" if f.kind == "best" and not measure_of(f.measure).better else f.kind
        for f in findings
    ]
    marks = np.full(len(stored.summary), "", object)
    for kind, finding in zip(kinds, findings, strict=True):
        if kind in MARKED:
            marks[list(finding.rows)] = kind
    summary = power_apart(stored.summary.assign(run_finding=marks))
    defined = summary["measure"][summary["value"].notna()].unique()
    failures, warnings = tallies.failures(stored), tallies.warnings(stored)
    partial = int(failures["run_count"][failures["run_status"] == "partial"].sum())
    return template().render(
        study=study,
        notice=notice,
        findings=[(kind, f.sentence) for kind, f in zip(kinds, findings, strict=True)],
        marks=[kind for kind in MARKED if kind in marks],
        cells=levels_of(summary, keys).size,
        runs=stored.count("runs"),
        failed=int(failures["run_count"].sum()) - partial,
        partial=partial,
        warned=int(warnings["run_count"].sum()),
        excluded=tallies.excluded(stored),
        truths=tallies.truths(stored).to_dict("records"),
        estimands=summary["estimand"].dropna().unique().tolist(),
        measures={name: measure_of(name) for name in defined},
        varying=[function for role in ROLES for function in study[role] if function["varies"]],
        failures=page_tables.message_tables("failures", failures, keys),
        warnings=page_tables.message_tables("warnings", warnings, keys),
        figures=[_figure(figures, choice, problems) for choice in choices],
        **_summary_tables(stored, summary),
    )


def _summary_tables(stored: Stored, summary: pd.DataFrame) -> dict[str, Any]:
    keys = stored.cell_keys
    unpaired, paired, split = (
        [name for name in stored.measures if measure_of(name).kind == kind]
        for kind in ("plain", "paired", "split")
    )
    marked = summary["measure"][summary["run_finding"] != ""].unique()
    main = list(dict.fromkeys([*main_measures(unpaired), *(n for n in unpaired if n in marked)]))
    further = [name for name in unpaired if name not in (*main, "data_sets")]
    changes = None
    if stored.path("summary_unexcluded").is_file():
        unexcluded = analysis.upgraded(stored.read("summary_unexcluded"))
        changes = page_tables.exclusion_table(summary, unexcluded, keys, main)
    references, rivals = _against_reference(stored, summary[summary["measure"].isin(paired)])
    return {
        "summary": page_tables.measure_tables("summary", summary, keys, [*main, "data_sets"]),
        "further": page_tables.measure_tables("further", summary, keys, further),
        "references": references,
        "paired": page_tables.measure_tables("paired", rivals, keys, paired),
        "split": page_tables.measure_tables("variance", summary, keys, split),
        "cautions": page_tables.caution_table(summary, keys),
        "changes": changes,
    }


def _against_reference(stored: Stored, paired: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
    """The reference's name in the study's labels, and the paired rows of all other methods."""
    named = [name for name in paired["compared_with"].unique() if name]
    methods = levels_of(paired, stored.method_keys)
    phrases = dict(zip(methods.stored_names(), methods.phrases(), strict=True))
    rivals = ~np.isin(methods.stored_names(), named)[methods.codes] & bool(
        named or methods.size > 1
    )
    return [phrases.get(name, name) for name in named], paired[rivals]


def _figure(figures: Path, choice: FigureChoice, problems: Mapping[str, str]) -> dict[str, Any]:
    """What the template needs to show a figure: its files or table, or else what went wrong."""
    shown = {"name": choice.name, "caption": choice.caption, "problem": problems.get(choice.name)}
    if shown["problem"]:
        return shown
    if (path := sheet_path(figures, choice.name)).is_file():
        sheet = sheets.loads(path.read_text())
        rows = page_tables.MAX_ROWS
        columns = [column._replace(entries=column.entries[:rows]) for column in sheet.columns]
        left_out = max(0, sheet.size - rows)
        return shown | {
            "table": PageTable(choice.name, sheet._replace(columns=columns), (), left_out)
        }
    paths = {suffix: figures / f"{choice.name}.{suffix}" for suffix in ("png", "pdf")}
    if missing := [path.name for path in paths.values() if not path.is_file()]:
        return shown | {"problem": f"{missing[0]} is missing"}
    return shown | {suffix: path.read_bytes() for suffix, path in paths.items()}


def rich(text: str) -> Markup:
    """Text as HTML, with its marked mathematics in italics, raised and lowered."""
    if OPEN not in text:
        return escape(text)
    html = Markup()
    for span in spans(text):
        part = Markup("<i>{}</i>").format(span.text) if span.italic else escape(span.text)
        html += Markup("<{0}>{1}</{0}>").format(span.position, part) if span.position else part
    return html


def _for_the_script(table: PageTable) -> dict[str, Any]:
    """What the page's export buttons need beyond the HTML: LaTeX, and the constant columns.

    To keep the page small, a cell whose LaTeX equals its text is sent as 0.
    """
    pieces = latex.for_the_page(table.sheet)
    columns = table.sheet.columns[len(table.sheet.stub) :]
    for piece, column in zip(pieces["columns"], columns, strict=True):
        cells = zip(piece["cells"], column.entries, strict=True)
        piece["cells"] = [0 if cell == entry.text else cell for cell, entry in cells]
    first = ((column.name, column.entries[0]) for column in table.constant)
    constant = [{"name": n, "text": plain(entry.text), "value": entry.value} for n, entry in first]
    return {"latex": pieces, "constant": constant}


@cache
def template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("simstudy.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    filters: dict[str, Any] = {
        "base64": lambda content: Markup(base64.b64encode(content).decode()),
        "for_the_script": _for_the_script,
        # Without `pass_context`, Jinja would be free to keep one study's labels for the next.
        "label": jinja2.pass_context(lambda _, name: label(name)),
        "level": level_name,
        "plain": plain,
        "rich": rich,
        "screen_width": lambda png: int(int.from_bytes(png[PNG_WIDTH]) * SCREEN_SCALE),
        "slug": slug,
        "thousands": "{:,}".format,
    }
    environment.filters.update(filters)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.get_template("parts.html")
    return environment.get_template("report.html")
