"""What a notebook asks for: one data set, the summary as a table to read, and the figures."""

import html
from collections.abc import Mapping
from pathlib import Path, PosixPath
from types import MappingProxyType
from typing import Any

import pandas as pd

from simstudy import analysis
from simstudy.engine.drawing import PAGE, Drawing
from simstudy.engine.supervisor import Supervisor, Wishes
from simstudy.report.names import labelled
from simstudy.report.publication import captions
from simstudy.store import files, setups
from simstudy.study import levels, streams
from simstudy.study.design import Design
from simstudy.study.errors import StudyError, suggest
lazy from simstudy.report.excerpts import figures_html, table_html
lazy from simstudy.report.tables.journal import journal_sheet

MAX_ROWS = 60


class InlineSummary(pd.DataFrame):
    """A summary that shows its main measures, a row a cell. What is made of it is a plain frame."""

    def __repr__(self) -> str:
        return analysis.format_summary(pd.DataFrame(self), max_rows=MAX_ROWS)

    def _repr_html_(self) -> str | None:
        try:
            with labelled(self.attrs.get("labels", {})):
                return table_html(journal_sheet(pd.DataFrame(self), None, None, "brackets"))
        except ValueError:  # It has no value at all, or too many. The text is shown instead.
            return None


class InlineReport(PosixPath):
    """The path of a report. A notebook shows its figures."""

    captions: Mapping[str, str] = MappingProxyType({})

    def _repr_html_(self) -> str:
        place = f"<p>Report: <code>{html.escape(str(self))}</code></p>"
        return f"{place}{figures_html(Path(self.parent), self.captions)}"


def data(
    supervisor: Supervisor, seed: int | None, replicate: int, wanted: dict[str, Any]
) -> dict[str, Any]:
    """The data set of the one scenario that has these levels. The seed is the last run's."""
    design = supervisor.design(_last_run(supervisor)[0] if seed is None else seed, None)
    for name in wanted.keys() - {*design.data_columns}:
        raise StudyError(
            f"No generator has a factor {name!r}. {suggest(name, design.data_columns)}"
        )
    asked = {name: levels.identity(levels.as_level(level)) for name, level in wanted.items()}
    fitting = [
        place
        for place, scenario in enumerate(design.scenarios)
        for own in [scenario.levels | {"generator": scenario.role.name}]
        if asked.items() <= {name: levels.identity(level) for name, level in own.items()}.items()
    ]
    if len(fitting) != 1:
        choices = [
            design.scenarios[place].label for place in fitting or range(len(design.scenarios))
        ]
        problem = "Several generator settings fit" if fitting else "No generator setting fits"
        raise StudyError(f"{problem}. Choose from: {'; '.join(choices[:12])}.")
    pickled = supervisor.pool[0].ask("data", fitting[0], replicate, design=design)
    return dict(setups.loads(pickled, streams.GLOBALS))


def summary(supervisor: Supervisor) -> pd.DataFrame:
    """The summary, brought up to date."""
    with supervisor.claim():
        found = InlineSummary(pd.read_parquet(_updated(supervisor).results / "summary.parquet"))
    found.attrs["labels"] = supervisor.study.labels
    return found


def report(supervisor: Supervisor) -> InlineReport:
    """The report, brought up to date."""
    with supervisor.claim():
        design = _updated(supervisor)
        drawing = Drawing(loaded := supervisor.pool.loaded(), supervisor.out)
        drawing.publish(supervisor.pool)
        page = InlineReport(design.figures / PAGE)
        own = {name: loaded.codes[f"figure {name!r}"].doc for name in drawing.own}
        page.captions = captions(drawing.results, own)
    return page


def _updated(supervisor: Supervisor) -> Design:
    stored = files.read_json(supervisor.results / "study.json") or {}
    design = supervisor.design(*_last_run(supervisor), Wishes())
    supervisor.update(design, Wishes(), stored.get("until"))
    return design


def _last_run(supervisor: Supervisor) -> tuple[int | None, int | None]:
    """The seed and replicates of the tables, unless the study's own have been changed since."""
    stored, study = files.read_json(supervisor.results / "study.json") or {}, supervisor.study
    same = stored.get("declared") == [study.seed, study.replicates]
    return (stored["seed"], stored["replicates"]) if same else (None, None)
