"""Going back to one run: finding it by its row, and stepping through it in the debugger."""

import math
from typing import Any
lazy import pdb

import pyarrow.parquet as pq

from simstudy.engine.calling.watch import Watch
from simstudy.engine.comparing import Run
from simstudy.engine.origin import Origin
from simstudy.store.pieces import Failure
from simstudy.study.design import Design, Setting
from simstudy.study.errors import StudyError
lazy from simstudy.engine.host import Host


def run_in_row(design: Design, row: int) -> Run:
    """The run in this row of runs.parquet, even if the study has been edited since."""
    with pq.ParquetFile(design.results / "runs.parquet") as file:
        if not 0 <= row < file.metadata.num_rows:
            raise StudyError(
                f"There is no row {row}: the rows are 0 to {file.metadata.num_rows - 1}."
            )
        group = 0
        while row >= (size := file.metadata.row_group(group).num_rows):
            group, row = group + 1, row - size
        stored = file.read_row_group(group).slice(row, 1).to_pylist()[0]

    def place(kind: str, settings: list[Setting], start: int) -> int:
        for at, setting in enumerate(settings):
            own = design.row(setting).items()
            if setting.start == start and all(stored.get(name) == level for name, level in own):
                return at
        raise StudyError(
            f"The study no longer has the {kind} {stored[kind]!r} at that row's levels."
        )

    scenario = place("generator", design.scenarios, 0)
    return Run(scenario, place("method", design.arms, stored["start"]), stored["replicate"])


def debug(design: Design, run: Run, failure: Failure | None) -> None:
    """Repeat a run with no time-out, and with the function at fault in the debugger.

    The debugger needs the terminal, so for once the study is loaded in this very process.
    """
    host = Host(Origin(design.study.file), Watch.on(-1), quiet=True)
    role = host.callers[failure.culprit if failure else str(design.arms[run.arm].role)].role
    function, _ = role.function, role.parameters

    def debugged(**given: Any) -> Any:
        if not (failure and failure.traceback.startswith("Traceback")):
            return pdb.runcall(function, **given)
        try:
            return function(**given)
        except Exception as error:
            pdb.post_mortem(error.__traceback__)
            raise

    role.function = debugged
    for caller in host.callers.values():
        caller.timeout = math.inf
    host.use(design)
    list(host.evaluator().pieces(run.task))
