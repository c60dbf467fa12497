from pathlib import Path

import pytest

from simstudy import StudyError

READERS = """
    import functools
    from pathlib import Path

    @functools.cache
    def shift():
        return float(Path("shift.txt").read_text())

    @study.generator
    def shifted():
        return {"x": shift()}

    @study.method
    def same(x):
        return {"estimate": x}
"""


def test_a_file_that_runs_read_outdates_them_and_their_data(project):
    project.write(READERS, "replicates=3, store_data=True", generator=False)
    for shift in (1, 2, 1):
        Path("shift.txt").write_text(str(shift))
        assert set(project.run()["estimate"]) == {shift}
        assert set(project.table("data/shifted")["x"]) == {shift}
        assert project.to_do() == {}
    Path("shift.txt").write_text("3")
    ((*_, reason),) = project.plan().reasons()
    assert reason.endswith("has changed: shift.txt")


@pytest.mark.parametrize(
    "write",
    ["Path('scratch').write_text(str(x[0]))", "os.system(f'sleep 0.01; echo {x[0]} > scratch')"],
)
def test_a_methods_own_scratch_file_is_no_input(project, write):
    Path("scratch").write_text("left by an earlier run")
    body = f"""
    import os
    from pathlib import Path

    @study.method
    def through_a_file(x):
        {write}
        return {{"estimate": float(Path("scratch").read_text())}}
    """
    assert set(project.write(body).run()["run_status"]) == {"ok"}
    assert project.to_do() == {}


def test_a_file_that_changes_during_the_run_gives_no_table(project):
    Path("shift.txt").write_text("1")
    body = """
    import os

    @study.method
    def overtaken():
        with open("shift.txt") as file:
            shift = float(file.read())
        os.system("echo 2 > shift.txt")
        return {"estimate": shift}
    """
    project.write(body)
    with pytest.raises(StudyError, match=r"During the run.*shift\.txt"):
        project.run()
    assert not (project.results / "runs.parquet").exists()
