"""Never stale, never twice: what each kind of edit leaves to compute."""

import importlib.metadata
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from simstudy.engine.plan import Plan
from simstudy.keys import packages

BODY = """
import functools
import helper
import statistics

SCALE = 2
TABLE = {"shift": 0}
TABLE["shift"] = 1
NORMAL = statistics.NormalDist(0, 1)

class Rule:
    def apply(self, x):
        return x.mean() * SCALE

@functools.cache
def offset():
    return TABLE["shift"] + NORMAL.cdf(0)

def centre(x, rule=Rule()):
    return rule.apply(x) + offset()

@study.method(k=[1, 2])
def first(x, k):
    "The first method."
    second = centre(x)  # only a local name
    return {"estimate": second * k, "extra": 1.0}

@study.method
def second(x):
    import lazy
    return {"estimate": helper.middle(x) + lazy.ZERO}

@study.metric
def doubled(extra):
    return 2 * extra

@study.figure
def picture(runs):
    return runs.plot()
"""
FIRST, SECOND = {"first": 24}, {"second": 12}


@pytest.fixture(scope="module")
def first_results():
    """Filled by the first test that needs them, and copied by the others."""
    return {}


@pytest.fixture
def stored(project, first_results):
    (project.folder / "helper.py").write_text("from deeper import median as middle  # note\n")
    (project.folder / "deeper.py").write_text("def median(x):\n    return sorted(x)[2]\n")
    (project.folder / "lazy.py").write_text("ZERO = 0\n")
    project.write(BODY, "replicates=6, aim='Why?'")
    if not first_results:
        project.run()
        first_results["folder"] = shutil.copytree("results", project.folder.with_name("first"))
    shutil.copytree(first_results["folder"], "results", dirs_exist_ok=True)
    project.before = project.table()
    return project


@pytest.mark.parametrize(
    ("old", "new", "file", "to_do"),
    [
        ("only a local name", "a new comment\n", "toy.py", {}),
        ("The first method.", "Reworded.", "toy.py", {}),
        ("Why?", "How?", "toy.py", {}),
        ("runs.plot()", "runs.hist()", "toy.py", {}),
        ("k=[1, 2]", "k=np.array([2, 1])", "toy.py", {}),
        ("import functools", "import os, functools", "toy.py", {}),
        ("@study.metric\n", "", "toy.py", {}),
        ("# note", "# other", "helper.py", {}),
        ("k=[1, 2]", "k=[1, 2, 3]", "toy.py", {"first": 12}),
        ("k=[1, 2]", "k=[1, 2], options=Options(starts=2)", "toy.py", FIRST),
        ("replicates=6", "replicates=7", "toy.py", {"first": 4, "second": 2}),
        ("second * k", "second / k", "toy.py", FIRST),
        ("SCALE = 2", "SCALE = 3", "toy.py", FIRST),
        ('["shift"] = 1', '["shift"] = 2', "toy.py", FIRST),
        ("Dist(0, 1)", "Dist(0, 2)", "toy.py", FIRST),
        ("x.mean() * SCALE", "x.max() * SCALE", "toy.py", FIRST),
        ("2 * extra", "3 * extra", "toy.py", FIRST),
        ("+ lazy.ZERO", "- lazy.ZERO", "toy.py", SECOND),
        ("[2]", "[1]", "deeper.py", SECOND),
        ("0", "1", "lazy.py", SECOND),
        ("size=n", "1, size=n", "toy.py", FIRST | SECOND),
        ("runs.plot()", "runs.plot()\nCOLOURS = {}\nCOLOURS[1] = np.ones(3)", "toy.py", {}),
        (
            "SCALE = 2",
            "SCALE = 2\nfor f in [lambda: {}]:\n    f.__name__ = 'new'\n    study.method(f)",
            "toy.py",
            {"new": 12},
        ),
        (
            "SCALE = 2",
            "SCALE = 2\nimport matplotlib\nmatplotlib.rcParams['font.size'] = 9",
            "toy.py",
            {},
        ),
        ("replicates=6", "replicates=6, seed=2", "toy.py", FIRST | SECOND),
    ],
)
def test_an_edit_outdates_just_what_depends_on_it(stored, old, new, file, to_do):
    assert stored.edit(old, new, file).to_do() == to_do


def test_reordering_functions_computes_nothing_and_gives_the_same_table(stored):
    text = stored.file.read_text()
    first = text[text.index("@study.method(k") : text.index("@study.method\n")]
    stored.file.write_text(text.replace(first, "") + first)
    assert stored.to_do() == {}
    stored.same(stored.run(), stored.before)


def test_growing_a_study_leaves_the_old_numbers_as_they_were(stored):
    after = stored.edit("n=[5, 10]", "n=[7, 5, 10]").run(replicates=9)
    stored.same(after.query("n != 7 and replicate < 6"), stored.before)
    stored.same(after, stored.run(replicates=9, out="fresh"))


def test_undoing_an_edit_finds_the_superseded_chunks(stored):
    stored.edit("SCALE = 2", "SCALE = 3").run()
    assert stored.edit("SCALE = 3", "SCALE = 2").to_do() == {}


def install(folder, version, text):
    """A package outside site-packages, as a cluster's module provides it."""
    (info := folder / "lib" / "own_package-1.dist-info").mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text(f"Name: own-package\nVersion: {version}\n")
    (info / "RECORD").write_text(f"own.py,sha256={text},1\n")
    (folder / "lib" / "own.py").write_text(text)
    return info


def test_a_package_is_known_by_its_version_or_if_built_here_by_its_files(project, monkeypatch):
    info = install(project.folder, "1.0", "A = 1")
    monkeypatch.setenv("PYTHONPATH", str(project.folder / "lib"))
    uses = "import own\n@study.method\ndef m():\n    return {'a': own.A}\n"
    project.write(uses + "@study.method\ndef other():\n    return {}").run()
    install(project.folder, "1.1", "A = 1")
    ((_, method, reason),) = project.plan().reasons()
    assert (method.name, "package" in reason) == ("m", True)
    (info / "direct_url.json").write_text("{}")
    project.run()
    install(project.folder, "1.1", "A = 22")
    assert project.to_do() == {"m": 12}


def test_a_package_brings_the_versions_of_what_it_requires():
    versions = packages.versions("sklearn.linear_model")
    assert versions["scipy"] == importlib.metadata.version("scipy")
    assert "scikit-learn" in versions


def test_a_setup_runs_once_and_again_when_its_file_changes(project):
    body = """
    @study.setup(files=["shift.txt"])
    def shifts(rng):
        print("call", file=open("calls.txt", "a", buffering=1))
        return {"shift": float(open("shift.txt").read()), "jitter": rng.random()}

    @study.method
    def shifted(x, shift, jitter):
        return {"estimate": shift, "seen": jitter}

    @study.method
    def plain(x):
        return {"estimate": 0}
    """
    (project.folder / "shift.txt").write_text("1")
    before = project.write(body).run()
    calls = (project.folder / "calls.txt").read_text()
    project.run(replicates=7, check=False)
    assert (project.folder / "calls.txt").read_text() == calls == "call\n" * 2  # and a repeat
    assert project.edit("1", "2", "shift.txt").to_do() == {"shifted": 12}
    after = project.run()
    assert (after["estimate"].max(), after["seen"].max()) == (2, before["seen"].max())


def test_methods_made_in_a_loop_differ_by_what_they_close_over(project):
    body = """
    def make(power):
        def moment(x):
            return {"estimate": np.mean(x**power)}
        moment.__name__ = "moment"
        return moment
    study.method(make(2))
    """
    project.write(body).run()
    assert project.edit("make(2)", "make(3)").to_do() == {"moment": 12}


@pytest.mark.slow
@pytest.mark.parametrize(
    "reader",
    [
        "@study.setup\ndef s():\n    return {'a': np.loadtxt('a.txt')[0]}\n"
        "@study.method\ndef m(a):\n    return {'b': a}",
        "A = np.loadtxt('a.txt')\n@study.method\ndef m():\n    return {'b': A[0]}",
        "F = np.poly1d(np.loadtxt('a.txt'))\n@study.method\ndef m():\n    return {'b': F(1) - 2}",
        "import pandas\nT = pandas.read_csv('a.txt', sep=' ', header=None)\n"
        "@study.method\ndef m():\n    return {'b': T[0][0]}",
    ],
)
def test_a_file_that_is_read_but_not_declared_still_counts(project, reader):
    (project.folder / "a.txt").write_text("1 2")
    project.write(reader).run()
    assert project.to_do() == {}
    assert set(project.edit("1", "3", "a.txt").run()["b"]) == {3}


SCORER = """
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
def loss(y, fitted):
    return np.mean((y - fitted) ** OLD)
@study.setup
def data():
    return {"X": np.eye(4), "y": np.ones(4)}
study.estimator("m", GridSearchCV(Ridge(), {"alpha": [1]}, scoring=make_scorer(loss), cv=2))
"""
QUERY = """
import pandas as pd
CUT = OLD
@study.method
def m(x):
    return {"a": len(pd.DataFrame({"x": x}).query("x < @CUT"))}
"""
REGISTERED = """
import functools
@functools.singledispatch
def centre(x):
    pass
@centre.register
def _(x: np.ndarray):
    return x[OLD]
@study.method
def m(x):
    return {"a": centre(x)}
"""
CONFIGURED = """
import types
SETTINGS = types.SimpleNamespace()
def configure():
    SETTINGS.k = OLD
configure()
@study.method
def m():
    return {"a": SETTINGS.k}
"""
FORMULA = """
K = OLD
@study.method(formula=["x + K"])
def m(formula):
    return {"a": len(formula)}
"""
LEVEL_CLASS = """
from typing import NamedTuple
class Shape(NamedTuple):
    n: int
    def sd(self):
        return OLD
@study.method(shape=[Shape(1)])
def m(shape):
    return {"a": shape.sd()}
"""
DICT_CLASS = """
class Settings(dict):
    def k(self):
        return OLD
SETTINGS = Settings()
@study.method
def m():
    return {"a": SETTINGS.k()}
"""
LIBRARY_SETTING = """
np.set_printoptions(precision=OLD)
@study.method
def m(x):
    return {"a": str(x[:1])}
"""
ASSIGNED_SETTING = """
before = np.seterr(divide=["raise", "ignore", "warn"][OLD])
@study.method
def m(x):
    return {"a": x[0]}
"""
SUBCLASS = """
class Rule:
    pass
class Own(Rule):
    k = OLD
@study.method
def m():
    return {"a": Rule.__subclasses__()[0].k}
"""
KINDS = [ASSIGNED_SETTING, SUBCLASS]
KINDS += [SCORER, QUERY, REGISTERED, CONFIGURED, FORMULA, LEVEL_CLASS, DICT_CLASS, LIBRARY_SETTING]


@pytest.mark.slow
@pytest.mark.parametrize("body", KINDS, ids=range(len(KINDS)))
def test_an_edit_is_seen_however_it_reaches_the_method(project, body):
    project.write(body.replace("OLD", "1"), "replicates=1").run()
    assert project.to_do() == {}
    assert project.write(body.replace("OLD", "2"), "replicates=1").to_do() == {"m": 2}


def test_setups_see_new_swapped_and_shared_files(project):
    body = """
    import functools, glob

    @functools.cache
    def load():
        return [open(name).read() for name in sorted(glob.glob("*.txt"))]

    @study.setup
    def first():
        return {"unused": load()}

    @study.setup
    def second():
        return {"texts": load()}

    @study.method
    def m(texts):
        return {"joined": "".join(texts)}
    """
    project.write(body)
    for texts in ("12", "21", "213"):
        for name, text in zip("abc", texts, strict=False):
            (project.folder / f"{name}.txt").write_text(text)
        assert set(project.run()["joined"]) == {texts}


@pytest.mark.slow
def test_a_script_and_the_command_share_their_results(project):
    body = """
    import enum
    from scipy import stats

    class Tail(enum.Enum):
        HEAVY = 1

    NORMAL = stats.norm()

    @study.setup
    def chosen():
        return {"tail": Tail.HEAVY}

    @study.method
    def m(tail):
        return {"same": tail is Tail.HEAVY, "half": NORMAL.cdf(0)}

    if __name__ == "__main__":
        study.run()
    """
    subprocess.run([sys.executable, project.write(body).file], check=True)
    assert project.to_do() == {}
    assert project.run(replicates=9)["same"].all()


def test_last_digits_count_only_on_the_same_kind_of_processor(project, monkeypatch):
    body = "import os\nA = np.sqrt([2, 3]) + float(os.environ['LAST_BIT'])\n"
    monkeypatch.setenv("LAST_BIT", "0")
    project.write(body + "@study.method\ndef m():\n    return {'a': A[0]}").run()
    for shift, elsewhere_too in (("3e-16", False), ("0.001", True)):
        monkeypatch.setenv("LAST_BIT", shift)
        plan = project.plan()
        assert plan.missing
        assert bool(Plan(replace(plan.design, machine="another")).missing) == elsewhere_too
