import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from simstudy import StudyError
from simstudy.engine import published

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


def store(value):
    table = pd.DataFrame({"a": [value]})
    table.to_parquet("a.parquet")
    table.to_csv("a.csv")
    with closing(sqlite3.connect("a.db")) as database:
        table.to_sql("t", database, if_exists="replace")


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        "pd.read_parquet('a.parquet')",
        "pd.read_sql('select a from t', sqlite3.connect('a.db'))",
        "pd.read_csv('a.csv')",
    ],
)
@pytest.mark.parametrize(
    "use",
    [
        "@study.setup\ndef s():\n    return {'a': load()}\n"
        "@study.method\ndef m(a):\n    return {'b': a}",
        "@study.method\ndef m():\n    return {'b': load()}",
        "load()\n@study.method\ndef m():\n    return {'b': load()}",
    ],
    ids=["setup", "method", "cached while loading"],
)
def test_tables_are_watched_however_they_are_read(project, source, use):
    loader = f"@functools.cache\ndef load():\n    return {source}['a'][0]\n"
    project.write(f"import functools, sqlite3\nimport pandas as pd\n{loader}{use}", "replicates=1")
    for value in (1, 2):
        store(value)
        assert set(project.run()["b"]) == {value}


def test_a_database_that_the_runs_write_to_is_no_input(project):
    store(1)
    body = """
    import sqlite3

    @study.method
    def logged():
        with sqlite3.connect("a.db") as database:
            database.execute("insert into t values (1, 1)")
        return {}
    """
    assert set(project.write(body).run()["run_status"]) == {"ok"}


def test_the_results_know_which_file_has_changed_since(project):
    Path("shift.txt").write_text("1")
    project.write(READERS, "replicates=3", generator=False).run()

    def said():
        with project.supervisor() as supervisor:
            return published.mismatch(supervisor, published.stored_description(supervisor))

    assert said() is None
    Path("shift.txt").write_text("2")
    assert "shift.txt has been changed" in said()
    assert "shift.txt has been changed" in project.command("replay", "toy", "--row", 0)
    Path("shift.txt").unlink()  # as when the data stay on a cluster
    assert said() is None


def test_a_temporary_file_does_not_hide_the_inputs_beside_it(project):
    body = READERS.replace(
        "return float(", "tempfile.NamedTemporaryFile(dir='.')\n        return float("
    )
    body = body.replace('"shift.txt"', '"shift" + "txt"').replace(
        "functools\n", "functools, tempfile\n"
    )
    project.write(body, "replicates=3", generator=False)
    Path("shifttxt").write_text("1")
    project.run()
    Path("shifttxt").write_text("2")
    assert project.to_do() == {"same": 3}


@pytest.mark.slow
@pytest.mark.parametrize(
    "path",
    [
        'f"data/{site}.parquet"',
        'HERE / "data" / f"{site}.parquet"',
        'DATA / "b.parquet"',
        '"data/b%s.parquet" % site[1:]',
    ],
)
def test_a_file_that_native_code_opens_counts_if_its_name_can_be_put_together(project, path):
    body = f"""
    from pathlib import Path
    import pyarrow.parquet as pq
    HERE = Path(__file__).parent
    DATA = HERE / "data"

    @study.method(site=["a", "b"])
    def m(site):
        return {{"b": pq.ParquetFile(str({path})).read()["a"][0].as_py()}}
    """
    Path("data").mkdir()
    for name in "ab":
        pd.DataFrame({"a": [1]}).to_parquet(f"data/{name}.parquet")
    project.write(body, "replicates=1").run()
    Path("data/unrelated.parquet").write_text("")
    assert project.to_do() == {}
    pd.DataFrame({"a": [2]}).to_parquet("data/b.parquet")
    assert project.to_do() == {"m": 4}


@pytest.mark.slow
def test_what_an_exclusion_or_a_figure_reads_is_watched_too(project, monkeypatch):
    body = """
    import os

    @study.method
    def m(x):
        return {"estimate": x[0]}

    @study.exclude
    def late(replicate):
        return replicate >= int(os.environ["FROM"])

    @study.figure
    def caption(summary):
        return summary.head(1)[["n_excluded"]].assign(text=open("words" + ".txt").read())
    """
    project.write(body)
    for start, words in (("5", "one"), ("3", "one"), ("3", "two")):
        monkeypatch.setenv("FROM", start)
        Path("words.txt").write_text(words)
        project.command("run", "toy")
        assert f"{6 - int(start)},{words}" in Path("figures/toy/caption.csv").read_text()


def test_a_file_that_a_setup_writes_is_an_input_of_the_runs(project):
    body = """
    @study.setup
    def table():
        np.savetxt("made.txt", [1])
        return {"name": "made.txt"}

    @study.method
    def m(name):
        return {"a": float(np.loadtxt(name))}
    """
    project.write(body).run()
    assert set(project.edit("[1]", "[2]").run(check=False)["a"]) == {2}


def test_files_that_native_code_writes_for_each_run_are_no_inputs(project):
    body = """
    import pyarrow as pa, pyarrow.parquet as pq

    @study.method
    def m(n, replicate):
        pq.write_table(pa.table({"a": [n]}), f"out/{n}-{replicate}.parquet")
        return {"a": n}
    """
    Path("out").mkdir()
    project.write(body).run()
    assert project.to_do() == {}


def test_listing_and_removing_its_own_files_and_a_dated_log_compute_nothing(project):
    body = """
    import glob, logging, os
    LOG = f"{os.getpid()}.log"
    logging.basicConfig(filename=LOG)

    @study.method
    def m(replicate):
        open(f"own_{os.getpid()}_{replicate}.dat", "w").close()
        for name in glob.glob(f"own_{os.getpid()}_*"):
            os.remove(name)
        return {"a": 1}
    """
    project.write(body).run()
    assert project.to_do() == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    "asking",
    [
        'dict(os.environ).get("CUT", 0)',
        'os.environ.copy().get("CUT", 0)',
        'os.environb.get("CUT".encode(), 0)',
        'subprocess.check_output("echo ${CUT:-0}", shell=True)',
        'subprocess.check_output(["sh", "cut.sh"])',
    ],
)
def test_a_variable_counts_however_it_is_asked_for(project, monkeypatch, asking):
    Path("cut.sh").write_text('cd "$PWD"; echo "${CUT:-0}"')
    body = f"import os, subprocess\n@study.method\ndef m():\n    return {{'a': float({asking})}}"
    project.write(body, "replicates=1").run()
    monkeypatch.setenv("UNRELATED", "1")
    monkeypatch.setenv("PWD", "/")
    assert project.to_do() == {}
    monkeypatch.setenv("CUT", "1")
    assert project.to_do() == {"m": 2}


CACHES = {
    "asks first": """
    def cut():
        if not os.path.exists("cut.npy"):
            np.save("cut.npy", 1.0)
        return np.load("cut.npy")
    """,
    "tries first": """
    @functools.cache
    def cut():
        try:
            return np.load("cut.npy")
        except FileNotFoundError:
            np.save("cut.npy", 1.0)
            return 1.0
    """,
}


@pytest.mark.parametrize(
    ("cache", "used"),
    [("asks first", "True"), ("tries first", "True"), ("asks first", "replicate > 47")],
)
def test_a_cache_that_the_runs_made_is_an_input(project, cache, used):
    body = f"""
    import functools, os
    {CACHES[cache]}
    @study.method
    def m(replicate):
        return {{"a": float(cut()) if {used} else 0.0}}
    """
    project.write(body, "replicates=50").run()
    assert project.to_do() == {}
    np.save("cut.npy", 2.0)
    assert set(project.run(check=False)["a"]) - {0} == {2}


def test_a_store_that_the_runs_keep_adding_to_is_no_input(project):
    body = """
    import json, os

    @study.method
    def m(replicate):
        known = json.load(open("known.json")) if os.path.exists("known.json") else {}
        with open("known.json", "w") as file:
            json.dump(known | {replicate: 1}, file)
        return {"a": 1}
    """
    project.write(body).run()
    assert project.to_do() == {}


@pytest.mark.slow
def test_a_costly_setup_runs_again_once_its_cache_is_replaced(project):
    body = f"""
    import functools, os, time
    {CACHES["asks first"]}
    @study.setup
    def s(n):
        print("called", file=open("calls.log", "a"))
        time.sleep(2.1 * (cut() == 1))
        return {{"c": float(cut())}}

    @study.method
    def m(c):
        return {{"a": c}}
    """
    project.write(body).run()
    assert set(project.run()["a"]) == {1}
    assert Path("calls.log").read_text() == "called\n" * 2
    np.save("cut.npy", 2.0)
    assert set(project.run()["a"]) == {2}


def test_what_a_forked_child_reads_is_an_input(project):
    body = """
    import multiprocessing

    def read(name):
        return float(np.loadtxt(name[::-1]))

    @study.method
    def m():
        with multiprocessing.Pool(1) as pool:
            return {"a": pool.apply(read, ["tuc"])}
    """
    Path("cut").write_text("1")
    project.write(body, "replicates=2").run()
    assert project.to_do() == {}
    Path("cut").write_text("2")
    assert project.to_do() == {"m": 4}


def test_what_a_program_writes_for_each_slow_run_is_no_cache(project):
    body = """
    import os, time

    @study.method
    def m(replicate):
        time.sleep(0.15)
        os.system(f"echo {replicate} > out.txt")
        return {"a": float(open("out.txt").read())}
    """
    assert project.write(body, "replicates=4").run()["a"].tolist() == [0, 1, 2, 3] * 2
    assert project.to_do() == {}


def test_checking_a_setup_does_not_outdate_the_readers_of_its_gzip_file(project):
    body = """
    import gzip, time

    @study.setup
    def s():
        with gzip.GzipFile("a.gz", "w", mtime=time.time_ns() % 2**32) as file:
            file.write(b"1")
        return {"name": "a.gz"}

    @study.method
    def m(name):
        return {"a": float(gzip.open(name).read())}
    """
    before = project.write(body).run()
    assert project.run().equals(before)


def test_a_setup_may_read_a_dated_file_that_another_writes(project):
    body = """
    import time

    @study.setup
    def first():
        print(3, time.time(), file=open("dated.txt", "w"), flush=True)
        return {"name": "dated.txt"}

    @study.setup
    def second(name):
        return {"k": float(np.loadtxt(name)[0])}

    @study.method
    def m(k):
        return {"a": k}
    """
    before = project.write(body).run()
    assert set(before["a"]) == {3}
    assert project.run().equals(before)
