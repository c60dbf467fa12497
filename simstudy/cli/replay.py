"""Rerun one row of runs.parquet alone, and show its outputs or its traceback."""

import argparse
from typing import TYPE_CHECKING

from simstudy.cli import arguments

if TYPE_CHECKING:
    from simstudy.study.design import Design, Task
    from simstudy.study.running.evaluate import Piece


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_study(parser)
    parser.add_argument("--row", type=int, required=True, metavar="N", help="counted from 0")
    parser.add_argument(
        "--pdb", action="store_true", help="debug where it raises, or else from the method's start"
    )


def main(args: argparse.Namespace) -> int:
    from simstudy.study.description import mismatch
    from simstudy.study.recheck import find_row, values_of
    from simstudy.study.running.worker import Worker

    design, description = arguments.stored_design(args)
    task = find_row(design, args.row)
    if cause := mismatch(design, description):
        print(f"The stored results may differ from this run: {cause}.")
    scenario, arm = design.scenarios[task.scenario], design.arms[task.arms[0]]
    print(f"{scenario.label}, replicate {task.replicates[0]}; {arm.label}, start {arm.start}")
    with Worker(design) as worker:
        (piece,) = worker.pieces(task)
    for column, value in values_of(piece).items():
        if column.kind != "pickle" and column.name not in ("run_status", "run_message"):
            estimand = "" if column.estimand is None else f"[{column.estimand}]"
            print(f"  {column.name}{estimand} = {value}")
    failure = piece.failures.get(0)
    print(f"{failure.traceback}\n{failure.status}: {failure.message}".lstrip() if failure else "ok")
    if args.pdb:
        _debug(design, task, piece)
    return 1 if failure else 0


def _debug(design: "Design", task: "Task", piece: "Piece") -> None:
    """Run it again in this process, with no time-out, and the function at fault in the debugger."""
    import pdb
    from typing import Any

    from simstudy.study.running.evaluate import Evaluator
    from simstudy.study.running.watch import Watch

    failure, method = piece.failures.get(0), design.arms[task.arms[0]].role
    role = next((r for r in design.study.roles if failure and str(r) == failure.culprit), method)
    function = role.function

    def debugged(**given: Any) -> Any:
        if not (failure and failure.traceback.startswith("Traceback")):
            return pdb.runcall(function, **given)
        try:
            return function(**given)
        except Exception as error:
            pdb.post_mortem(error.__traceback__)
            raise

    role.function, design.study.timeout = debugged, None
    list(Evaluator(design, Watch()).pieces(task))
