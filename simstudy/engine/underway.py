"""The note that a run leaves for `simstudy status`, from its first runs until its tables."""

import pickle
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from simstudy.engine.origin import Origin
from simstudy.engine.plan import Plan
from simstudy.storage import write_atomically
from simstudy.study.design import Design

NAME = ".underway"


class Underway(NamedTuple):
    """What the run is to compute, whatever becomes of the study's file meanwhile.

    origin: the study's code, if the summary needs it.
    earlier: the chunks from before the run, by name; each with the functions whose work it reuses.
    """

    design: Design
    origin: Origin | None
    earlier: dict[str, set[str]]
    began: float


def begin(plan: Plan, origin: Origin) -> None:
    """Leave the note."""
    design = plan.design
    earlier = {chunk.path.name: set[str]() for chunk in plan.chunks}
    for block in {id(segment.block): segment.block for *_, segment in plan.used}.values():
        earlier[block.path.name].update(block.functions, (f"metric {m!r}" for m in block.metrics))
    code = origin if design.study.all("measure", "exclusion") else None
    note = Underway(design, code, earlier, time.time())
    write_atomically(design.results / NAME, pickle.dumps(note))


def end(results: Path) -> None:
    """Remove the note."""
    (results / NAME).unlink(missing_ok=True)


def read(results: Path) -> Underway | None:
    """The note, if there is one that this release can read."""
    with suppress(FileNotFoundError, pickle.PickleError, EOFError, AttributeError, ImportError):
        return pickle.loads((results / NAME).read_bytes())
    return None
