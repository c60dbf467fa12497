"""What a notebook asks for: one data set, the summary as a table to read, and the figures."""

import base64
import html
from pathlib import Path, PosixPath
from typing import Any

import pandas as pd

from simstudy import analysis
from simstudy.engine.drawing import PAGE, Drawing
from simstudy.engine.supervisor import Supervisor, Wishes
from simstudy.store import files, setups
from simstudy.study import levels, streams
from simstudy.study.design import Design
from simstudy.study.errors import StudyError, suggest

MAX_ROWS = 60


class InlineSummary(pd.DataFrame):
    """A summary that shows itself with a row a cell. What is made from it is a plain frame."""

    def __repr__(self) -> str:
        return analysis.format_summary(pd.DataFrame(self), max_rows=MAX_ROWS)

    def _repr_html_(self) -> str:
        plain = pd.DataFrame(self).dropna(subset="value")
        keys = [n for n in plain if n not in analysis.RESULT_COLUMNS and plain[n].notna().any()]
        marks = plain["caution"].map(lambda caution: " !" if caution else "")
        shown = plain[keys].astype(object).where(plain[keys].notna(), "")
        shown["measure"] = plain["measure"]
        shown["text"] = list(map(analysis.format_estimate, plain["value"], plain["mcse"]))
        shown["text"] += marks
        table = shown.pivot_table(
            "text", keys, "measure", aggfunc="first", fill_value="", sort=False
        )
        notes = ["In brackets: the Monte Carlo standard error."]
        notes += [f"! {caution}" for caution in plain["caution"].unique()[:6] if caution]
        said = "".join(f"<p>{html.escape(note)}</p>" for note in notes)
        return f"{table.to_html(max_rows=MAX_ROWS)}{said}"


class InlineReport(PosixPath):
    """The path of a report. A notebook shows its figures."""

    def _repr_html_(self) -> str:
        _, names = files.Stamp(Path(self.parent), PAGE).read()["inputs"] or (None, [])
        parts = [f"<p>Report: <code>{html.escape(str(self))}</code></p>"]
        for name in names:
            picture = base64.b64encode((self.parent / f"{name}.png").read_bytes()).decode()
            source, caption = f"data:image/png;base64,{picture}", html.escape(name)
            parts.append(f'<p><img src="{source}" alt="{caption}" style="max-width: 46em"></p>')
        return "".join(parts)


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
        return InlineSummary(pd.read_parquet(_updated(supervisor).results / "summary.parquet"))


def report(supervisor: Supervisor) -> InlineReport:
    """The report, brought up to date."""
    with supervisor.claim():
        design = _updated(supervisor)
        Drawing(supervisor.pool.loaded(), supervisor.out).publish(supervisor.pool)
    return InlineReport(design.figures / PAGE)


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
