"""Keeping the tables, their description and the stored data sets in step with the chunks."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

lazy import pyarrow as pa

from simstudy.engine import description, underway
from simstudy.engine.plan import INPUT_CHANGED, Plan
from simstudy.engine.pool import Pool
from simstudy.engine.worker import Worker
from simstudy.keys import inputs, settings
from simstudy.keys.digests import digest
from simstudy.keys.packages import own_source
from simstudy.store import files
from simstudy.study.design import Design, Setting, Task
from simstudy.study.errors import StudyError
lazy from simstudy.engine.collect import collect as collect_here
lazy from simstudy.store import data

_OF_THE_SUMMARY = ("measure", "exclusion")


def _key(plan: Plan) -> str:
    """A digest of all that goes into the tables."""
    design, study = plan.design, plan.design.study
    stored = digest([(s.block.path.name, s.row, s.first) for *_, s in plan.used])
    own = {str(role): design.keys[str(role)] for role in study.all(*_OF_THE_SUMMARY)}
    analysis = [study.level, repr(study.null), design.reference, own, own_source("analysis")]
    return digest(settings.design_key(design), stored, analysis)


def are_due(plan: Plan) -> bool:
    """Whether the tables are not those of the study as it is now."""
    stamp, judge = (
        files.Stamp(plan.design.results, "tables"),
        inputs.Judge(plan.design.study.folder),
    )
    return bool(plan.missing) or not stamp.holds(_key(plan), judge.changed)


def require_complete(plan: Plan) -> None:
    """Raise if runs are still missing after all were computed."""
    if plan.missing:
        *_, reason = next(iter(plan.reasons()))
        if not reason.startswith(INPUT_CHANGED):
            reason = f"some chunks in {plan.design.results} vanished or were damaged"
        raise StudyError(f"During the run, {reason}. Run the same command again.")


def write(plan: Plan, pool: Pool, until: Any = None) -> None:
    """Write the tables, unless they are current, and their description."""
    design = plan.design
    require_complete(plan)
    if are_due(plan):
        paths = collect(design, plan.used, design.results, pool)
        read = pool.noticed().of(map(str, design.study.all(*_OF_THE_SUMMARY)))
        files.Stamp(design.results, "tables").write(_key(plan), paths, read)
    describe(plan, until)
    underway.end(design.results)


def collect(design: Design, used: list[Any], folder: Path, pool: Pool) -> list[Path]:
    """Write the tables of some stored runs. A worker does, if that calls the user's functions."""
    if design.study.all(*_OF_THE_SUMMARY):
        function = "simstudy.engine.collect:collect"
        return list(pool[0].ask("call", function, design, used, folder.absolute()))
    return collect_here(design.study, design, used, folder)


def describe(plan: Plan, until: Any = None) -> None:
    """Write study.json, unless it is current."""
    path = plan.design.results / "study.json"
    if (found := description_of(plan, until)) != files.read_json(path):
        files.write_json(path, found)


def description_of(plan: Plan, until: Any = None) -> dict[str, Any]:
    """The content of study.json. `until` holds the targets by which --until set the replicates."""
    blocks = {id(segment.block): segment.block for *_, segment in plan.used}.values()
    by_path = {chunk.path: chunk for chunk in plan.chunks}
    read: inputs.States = {}
    used = {
        (b.path, f) for b in blocks for f in (*b.functions, *(f"metric {m!r}" for m in b.metrics))
    }
    for path, function in sorted(used):
        read |= plan.inputs(by_path[path], function)
    found = description.describe(plan.design, {block.machine for block in blocks}, read)
    return found | ({"until": until} if until else {})


def data_file(scenario: Setting) -> str:
    """The name, without its suffix, of the file that holds a scenario's data sets."""
    return scenario.role.name + (f"-{digest(scenario.label)[:8]}" if scenario.levels else "")


def data_due(design: Design) -> list[int]:
    """The scenarios whose stored data sets are missing, or are not what the study now makes."""
    judge = inputs.Judge(design.study.folder)
    return [
        place
        for place, scenario in enumerate(design.scenarios if design.study.store_data else ())
        if not _stamp(design, scenario).holds(_data_key(design, scenario), judge.changed)
    ]


def write_data(design: Design, places: Iterable[int], pool: Pool) -> None:
    """Store the data sets of these scenarios."""

    def write_one(worker: Worker, place: int) -> None:
        scenario, folder = design.scenarios[place], design.results / "data"
        path = folder / f"{data_file(scenario)}.parquet"
        pieces = worker.pieces(design, Task(place, (), range(design.replicates)))
        try:
            data.write(path, design, pieces, description.record(design))
        except (pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
            raise scenario.role.mistake(f"returns data of changing types: {error}.") from None
        read = pool.noticed().of([str(scenario.role)])
        _stamp(design, scenario).write(_data_key(design, scenario), [path], read)

    pool.each(write_one, places)


def remove_outdated_data(design: Design, all_of_it: bool = False) -> None:
    """Delete the data sets that are no longer the study's, or that are to be made afresh."""
    folder, wanted = design.results / "data", design.study.store_data
    keys = {data_file(scenario): _data_key(design, scenario) for scenario in design.scenarios}
    if wanted:
        files.Stamp(folder, "data").remove()  # Those of format 1.
    for name, stamp in files.Stamp.all_of(folder, "scenario").items():
        if wanted and name in keys:  # It stays until its successor is written.
            if all_of_it:
                stamp.path.unlink()
        elif all_of_it or stamp.read()["inputs"] != keys.get(name):
            stamp.remove()


def _stamp(design: Design, scenario: Setting) -> files.Stamp:
    return files.Stamp(design.results / "data", f"{data_file(scenario)}.scenario")


def _data_key(design: Design, scenario: Setting) -> str:
    return digest(scenario.key, design.replicates)
