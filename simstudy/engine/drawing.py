"""Drawing a study's figures and report from its stored results, when they are out of date."""

import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from simstudy import report
from simstudy.engine.origin import Loaded
from simstudy.engine.pool import Pool
from simstudy.engine.worker import Worker
from simstudy.keys import inputs, packages
from simstudy.keys.digests import digest
from simstudy.store import files
from simstudy.study.definition import Definition
from simstudy.study.errors import StudyError

PAGE = "report.html"
_IN_FIGURES = ("labels", "level", "null", "reference", "replicates")


class Drawing:
    """The figures of a study whose results and figures are under `out`."""

    def __init__(self, loaded: Loaded, out: Path) -> None:
        self.loaded, study = loaded, loaded.study
        self.results = (out / "results" / study.name).absolute()
        self.figures = (out / "figures" / study.name).absolute()
        self.own = [role.name for role in study.all("figure")]
        self._stored = files.read_json(self.results / "study.json") or {}
        self._judge = inputs.Judge(study.folder)
        order = [
            [function["name"], function["factors"]]
            for kind in ("generators", "steps", "methods", "metrics")
            for function in self._stored.get(kind, ())
        ]
        self._common = digest(
            files.Stamp(self.results, "tables").read(),
            [order, *(self._stored.get(name) for name in _IN_FIGURES)],
            packages.versions("simstudy.report"),
        )

    def names(self) -> list[str]:
        """The study's own figures, and then the default ones if it wants those."""
        if self.own and not self._stored.get("default_figures"):
            return self.own
        return report.figure_names(self.results, dict.fromkeys(self.own, print))

    def key(self, name: str) -> str:
        """A digest of all that a figure is made from."""
        code = self.loaded.codes.get(f"figure {name!r}")
        own = code and [
            code.digest,
            code.digits,
            code.packages,
            code.sourceless and uuid.uuid4().hex,
        ]
        return digest(self._common, own)

    def is_due(self, name: str) -> bool:
        """Whether a figure is missing, altered, or made from other things."""
        return not files.Stamp(self.figures, f"{name}.figure").holds(
            self.key(name), self._judge.changed
        )

    def page_is_due(self, notice: str | None = None) -> bool:
        """The same for the report. It is due whenever a figure is."""
        stamp = files.Stamp(self.figures, PAGE)
        _, names = stamp.read()["inputs"] or (None, [])
        return any(map(self.is_due, names)) or not stamp.holds([self._page_key(notice), names])

    def _page_key(self, notice: str | None) -> str:
        captions = [(name, self.loaded.codes[f"figure {name!r}"].doc) for name in self.own]
        return digest(self._common, self._stored, captions, list(map(self.key, self.own)), notice)

    def draw(self, pool: Pool, names: Iterable[str]) -> dict[str, str]:
        """Draw these figures side by side. Returns the message of each that failed."""

        def draw_one(worker: Worker, name: str) -> str:
            try:
                paths = worker.ask("call", f"{__name__}:figure", self.results, self.figures, name)
            except ValueError as error:
                return str(error)
            read = pool.noticed().of([f"figure {name!r}"])
            files.Stamp(self.figures, f"{name}.figure").write(self.key(name), paths, read)
            return ""

        names = list(names)[::-1]  # Of the default figures, the last take longest.
        return {n: said for n, said in zip(names, pool.each(draw_one, names), strict=True) if said}

    def publish(self, pool: Pool, notice: str | None = None, afresh: bool = False) -> None:
        """Draw the figures that are due, write the report, and remove figures that have gone.

        If a figure fails, all else is still written, and then the error is raised.
        """
        names = self.names()
        files.Stamp(self.figures, "drawn").remove()  # The figures of format 1.
        problems = self.draw(pool, (name for name in names if afresh or self.is_due(name)))
        for name, stamp in files.Stamp.all_of(self.figures, "figure").items():
            if name not in names:
                stamp.remove()
        page = pool[0].ask("call", f"{__name__}:page", self.results, self.figures, notice, problems)
        files.Stamp(self.figures, PAGE).write([self._page_key(notice), names], [page])
        if problems:
            raise StudyError("\n".join(problems.values()))


def figure(study: Definition, results: Path, figures: Path, name: str) -> list[Path]:
    """In a worker: draw one figure."""
    return report.draw_figure(results, figures, name, _functions(study))


def page(
    study: Definition, results: Path, figures: Path, notice: str | None, problems: Mapping[str, str]
) -> Path:
    """In a worker: write the report."""
    return report.write_page(results, figures, _functions(study), notice=notice, problems=problems)


def get_ready(worker: Worker) -> None:
    """Have an idle worker import what drawing needs, while the tables are being written."""
    worker.tell("call", f"{__name__}:preload")


def preload(_: Definition) -> None:
    """In a worker: import what drawing needs."""
    report.preload()


def _functions(study: Definition) -> dict[str, Any]:
    return {role.name: role.function for role in study.all("figure")}
