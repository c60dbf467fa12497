"""Finding the stored files that no run of the study, at any seed, would use."""

from pathlib import Path

from simstudy.study.design import Design
from simstudy.study.plan import Plan


def superseded(design: Design) -> list[Path]:
    """Outdated and damaged chunks, outdated setup outputs, and what killed writers left."""
    chunks = Plan(design).chunks
    wanted: set[Path] = set()
    for seed in {design.seed, *(chunk.record["seed"] for chunk in chunks)}:
        plan = Plan(Design(design.study, design.out, seed), chunks)
        wanted |= {s.chunk.path for segments in plan.valid.values() for s in segments}
        wanted |= set(plan.design.setups.folders)
    ours = [*design.results.glob("chunks/*.parquet"), *design.results.glob("setup/*/*.pickle")]
    spare = [path for path in ours if wanted.isdisjoint((path, path.parent))]
    return [*spare, *design.results.rglob(".*.tmp")]
