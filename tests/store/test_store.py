import json
import random
import shutil

import pyarrow.parquet as pq
import pytest

from simstudy import StudyError, storage
from simstudy.engine.cleaning import superseded
from simstudy.store import chunks, claims

MEAN = "@study.method\ndef mean(x):\n    return {'estimate': x.mean()}\n"


def garble(path, rng):
    content = bytearray(path.read_bytes())
    content[rng.randrange(len(content))] ^= 1 << rng.randrange(3)
    path.write_bytes(content)


def truncate(path, rng):
    path.write_bytes(path.read_bytes()[: rng.randrange(path.stat().st_size)])


@pytest.mark.slow
@pytest.mark.parametrize("damage", [garble, truncate, lambda path, _: path.unlink()])
def test_a_damaged_chunk_or_table_is_made_again_and_the_other_chunks_are_kept(project, damage):
    project.write(MEAN).run(replicates=3)
    sound, runs, rng = project.chunks(), project.run(), random.Random(1)
    for _ in range(3):
        for victim in {chunk.path.absolute() for chunk in project.plan().chunks} - sound:
            damage(victim, rng)
        assert project.to_do() == {"mean": 6}
        project.same(project.run(), runs)
        damage(project.results / "runs.parquet", rng)
        project.same(project.run(), runs)
    assert sound < project.chunks()


def test_two_copies_of_one_job_give_each_run_once(project):
    plan = project.write(MEAN).plan()
    with project.supervisor() as supervisor:
        for _ in range(2):
            supervisor.compute(plan, plan.missing)
    assert len(project.chunks()) == 2
    project.same(project.run(), project.run(out="single"))


@pytest.mark.parametrize("pattern", ["chunks/*.parquet", "runs.parquet", "study.json"])
def test_a_newer_format_is_refused_and_left_alone(project, pattern):
    project.write(MEAN).run()
    path = next(project.results.glob(pattern))
    if path.suffix == ".json":
        path.write_text(json.dumps({"format": 3}))
    else:
        table = pq.read_table(path)
        pq.write_table(table.cast(chunks.with_record(table.schema, {"format": 3})), path)
    before = {path: path.read_bytes() for path in project.results.rglob("*.[pj]*")}
    with pytest.raises(ValueError, match="format version 3"):
        project.run(replicates=9)
    assert before == {path: path.read_bytes() for path in project.results.rglob("*.[pj]*")}


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "result").write_text("old")
    with pytest.raises(OSError), storage.replacing(path) as file:
        file.write(b"new")
        raise OSError
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("result", "old")]


def test_a_second_run_is_refused_until_the_first_ends(project):
    project.write(MEAN)
    with claims.lock(project.results), pytest.raises(StudyError, match=r"Another run \(process"):
        project.run()
    assert len(project.run()) == 12


def test_only_chunks_that_no_seed_can_use_are_superseded(project):
    project.write(MEAN).run()
    old = project.chunks()
    project.edit("x.mean()", "x.max()").run(seed=5)
    project.run(replicates=9)
    with project.supervisor() as supervisor:
        assert set(superseded(supervisor)) == old


def test_a_moved_study_keeps_its_results(project, monkeypatch):
    project.write(
        "from pathlib import Path\nHERE = Path(__file__).parent\n"
        + MEAN.replace("x.mean()", "len(HERE.anchor)")
    ).run()
    monkeypatch.chdir(shutil.copytree(project.folder, project.folder.with_name("moved")))
    assert project.to_do() == {}
