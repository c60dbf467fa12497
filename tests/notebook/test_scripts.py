"""A script that calls `study.run()` with no main guard reaches the workers by pickle."""

from pathlib import Path

RUN = "import runpy, sys; sys.path.insert(0, '.'); runpy.run_path('toy.py', run_name='__main__')"
ROUNDING = """
import decimal
{effect}

@study.method
def third(x):
    return {{"estimate": float(decimal.Decimal(1) / 3)}}

study.run()
"""


def test_the_settings_at_the_top_reach_the_workers(project):
    project.write(ROUNDING.format(effect="decimal.setcontext(decimal.Context(prec=2))"))
    project.python(RUN)
    assert set(project.table()["estimate"]) == {0.33}
    assert project.edit("study.run()", "").to_do() == {}


def test_runs_made_without_an_effect_are_not_reused_where_it_holds(project):
    project.write(ROUNDING.format(effect="setattr(decimal.getcontext(), 'prec', 2)"))
    project.python(RUN)
    assert set(project.edit("study.run()", "").run(check=False)["estimate"]) == {0.33}


LOCKED = """
import helpers
LOG = open("trace.log", "w")

@study.method
def mean(x):
    print("called", file=LOG)
    return {"estimate": helpers.fit(x)}

study.run()
"""
HELPERS = """
import threading
LOCK = threading.Lock()

def fit(x):
    with LOCK:
        return x.mean()
"""


def test_a_log_file_and_a_local_modules_lock_are_made_again(project):
    Path("helpers.py").write_text(HELPERS)
    project.write(LOCKED).python(RUN)
    assert list(project.table()["run_status"]) == ["ok"] * 12
    assert Path("trace.log").read_text().count("called") >= 12
