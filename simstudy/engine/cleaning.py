"""Finding the stored files that the study, as it is now, can never use again."""

from pathlib import Path

from simstudy.engine.plan import Plan
from simstudy.engine.supervisor import Supervisor
from simstudy.keys import inputs, settings
from simstudy.store import chunks, setups
from simstudy.store.chunks import Chunk
from simstudy.study.design import Design


def superseded(supervisor: Supervisor) -> list[Path]:
    """Outdated and damaged chunks, outdated setup outputs, and what killed writers left.

    Not among them is what belongs to another seed, to format 1, or to the same text of the study
    in other circumstances.
    """
    results, study = supervisor.results.absolute(), supervisor.study
    stored, rejected = chunks.scan(results), chunks.rejections(results)
    wanted = {chunk.path for chunk in stored if not chunk.blocks}
    stored = [chunk for chunk in stored if chunk.blocks]
    for seed in {study.seed, *(chunk.record["seed"] for chunk in stored)}:
        design = supervisor.stored_design(seed, None)
        if not isinstance(design, Design):  # Without its setups, nothing can be judged.
            wanted |= {chunk.path for chunk in stored if chunk.record["seed"] == seed}
            folders = (folder for folder in results.glob("setup/*/") if folder.is_dir())
            wanted |= {f for f in folders if (setups.read(f, False) or {}).get("seed") == seed}
            continue
        plan = Plan(design, stored)
        for found in (plan.valid, plan.mishaps, plan.kept):
            wanted |= {segment.block.path for own in found.values() for segment in own}
        for task in plan.missing:
            wanted |= {s.block.path for own in plan.reusable(task).values() for s in own}
        wanted |= {output.folder for outputs in design.setups for output in outputs.values()}
        wanted |= {c.path for c in stored if c.path.name not in rejected and _may_return(c, design)}
    ours = [*results.glob("chunks/*.parquet"), *results.glob("setup/*/*")]
    spare = [path for path in ours if wanted.isdisjoint((path, path.parent))]
    return [*spare, *results.rglob(".*.tmp")]


def _may_return(chunk: Chunk, design: Design) -> bool:
    """Whether a chunk lacks only another environment or a file that is away."""
    record, judge = chunk.record, inputs.Judge(design.study.folder)
    if record["text"] != design.description["text"] and not _serves_solve(chunk, design):
        return False
    read = [(name, then) for states in record["read"].values() for name, then in states.items()]
    edited = any(not n.startswith("env:") and judge.now(n) not in (then, None) for n, then in read)
    upgraded = any(
        key["packages"] != record["keys"].get(f, key)["packages"] for f, key in design.keys.items()
    )
    return not (edited or upgraded)


def _serves_solve(chunk: Chunk, design: Design) -> bool:
    """Whether `solve` made a chunk, at levels of its own, with functions that are unchanged."""
    then = {name: settings.identity(key) for name, key in chunk.record["keys"].items()}
    same = {name for name, key in design.keys.items() if settings.identity(key) == then.get(name)}
    return bool(chunk.record.get("solving")) and any(same >= {*b.functions} for b in chunk.blocks)
