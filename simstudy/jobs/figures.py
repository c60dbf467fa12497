"""Drawing a study's figures and report from its stored results, when they are out of date."""

import uuid
from pathlib import Path

from simstudy import report
from simstudy.study.code import packages, source
from simstudy.study.code.digest import digest, inspect_role
from simstudy.study.design import Design
from simstudy.study.store import files


def _inputs(design: Design, notice: str | None = None) -> str:
    codes = [inspect_role(role) for role in design.study.all("figure")]
    return digest(
        files.Stamp(design.results, "tables").read(),
        files.read_json(design.results / "study.json"),
        source.text_of(str(design.study.file)),
        [(code.digest, code.packages, code.objects or uuid.uuid4().hex) for code in codes],
        packages.versions("simstudy.report"),
        notice,
    )


def are_due(design: Design) -> bool:
    """Whether a figure or the report is missing, altered, or made from other things."""
    return not files.Stamp(design.figures, "drawn").holds(_inputs(design))


def draw(design: Design, notice: str | None = None) -> list[Path]:
    """Write them all, and remove those that the study no longer has."""
    inputs = _inputs(design, notice)
    own = {role.name: role.function for role in design.study.all("figure")}
    paths = report.publish(design.results, design.figures, own, notice=notice)
    files.Stamp(design.figures, "drawn").write(inputs, paths)
    return paths
