"""Comparing two results of the same run, bit for bit."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from simstudy.engine.worker import Worker
from simstudy.keys.settings import inputs_of
from simstudy.store.blocks import Reusable
from simstudy.store.columns import STATUS, Encoded
from simstudy.store.pieces import Piece
from simstudy.store.writing import MISHAP
from simstudy.study.design import Design, Task
from simstudy.study.roles import Role

ROUNDING = 1e-6
_ORDER = ["generator", "step", "run", "method", "hidden", "metric"]
Outputs = dict[tuple[str, str, str | None], Any]  # By source, name and estimand.


class Run(NamedTuple):
    """One run, by the places of its scenario and arm."""

    scenario: int
    arm: int
    replicate: int

    @property
    def task(self) -> Task:
        """The task of this run alone."""
        return Task(self.scenario, (self.arm,), range(self.replicate, self.replicate + 1))

    def row_in(self, piece: Piece) -> int:
        """Its row in a piece that holds it."""
        _, arms, replicates = piece.task
        return arms.index(self.arm) * len(replicates) + replicates.index(self.replicate)

    def label(self, design: Design) -> str:
        """Its coordinates, as text."""
        scenario, arm = design.scenarios[self.scenario], design.arms[self.arm]
        start = f", start {arm.start}" if arm.role.options.starts > 1 else ""
        return f"{scenario.label}, replicate {self.replicate}; {arm.label}{start}"


class Difference(NamedTuple):
    """An output in which two results of a run differ, and the function that gave it."""

    role: Role
    name: str
    then: Any
    now: Any

    @property
    def relative(self) -> float:
        """The largest gap, as a share of the largest number."""
        numeric = all(isinstance(v, int | float | list) for v in (self.then, self.now))
        if not numeric or np.shape(self.then) != np.shape(self.now):
            return math.inf
        with np.errstate(all="ignore"):
            gaps = np.abs(np.subtract(self.then, self.now, dtype=float))
            gap = np.max(gaps) / np.max(np.abs([self.then, self.now]))
        return float(gap) if np.isfinite(gap) else math.inf

    def values(self, between: str = ", then") -> str:
        """The two values, as text."""
        return f"{_short(self.then)}{between} {_short(self.now)}"


def compute(
    worker: Worker, design: Design, run: Run, reusable: Reusable | None = None, traced: bool = False
) -> Piece:
    """One run alone."""
    return [p for p in worker.pieces(design, run.task, reusable, traced) if p.task.arms][-1]


def outputs_of(columns: Encoded, row: int = 0) -> Outputs:
    """One run's stored values, as plain Python ones. Pickles are left out."""
    found: Outputs = {}
    for column, (rows, values) in columns.items():
        for place in np.flatnonzero(rows == row) if column.kind != "pickle" else ():
            value = values[place]
            plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
            found[column.source, column.name, column.estimand] = plain
    return found


def had_mishap(outputs: Outputs) -> bool:
    """Whether the machine may have failed this run, or a part of it."""
    said = (text for (source, *_), text in outputs.items() if source in ("run", "problem"))
    return any(isinstance(text, str) and MISHAP.search(text) for text in said)


def differences(
    design: Design, run: Run, then: Outputs, now: Outputs, metrics: Collection[str]
) -> list[Difference]:
    """Where two results differ, earliest function first. Of the metrics, only these count."""
    found, arm = [], design.arms[run.arm]
    by_source = {
        "generator": [design.scenarios[run.scenario].role],
        "step": arm.roles[:-1],
        "metric": [metric for metric in design.metrics if metric.name in metrics],
    }
    keys = (key for key in then.keys() | now.keys() if key[0] in _ORDER)
    for key in sorted(keys, key=lambda key: (_ORDER.index(key[0]), key[1], key[2] or "")):
        source, name, estimand = key
        if repr(then.get(key)) == repr(now.get(key)) or (source == "run" and name != STATUS.name):
            continue
        roles = [
            r for r in by_source.get(source, [arm.role]) if source != "metric" or r.name == name
        ]
        if roles and not any(may_vary(design, run, role, name) for role in roles):
            usual = "ok" if source == "run" else None
            shown = name if estimand is None else f"{name}[{estimand}]"
            found.append(Difference(roles[-1], shown, then.get(key, usual), now.get(key, usual)))
    return found


def may_vary(design: Design, run: Run, role: Role, output: str) -> bool:
    """Whether an output is declared to vary, or comes from a function that takes such a one."""
    varying: set[str] = set()
    for earlier in (design.scenarios[run.scenario].role, *design.arms[run.arm].roles):
        if earlier is role:
            break
        if earlier.options.varies is True or varying & earlier.parameters.keys():
            return True
        varying.update(earlier.options.varies or ())
    return role.options.may_vary(output) or bool(varying & inputs_of([role]))


def _short(value: Any) -> str:
    text = "nothing" if value is None else repr(value)
    return text if len(text) <= 40 else f"{text[:37]}..."
