"""`simstudy solve`, on real studies whose answers are known."""

import itertools
import os

import pandas as pd
import pytest
from scipy import stats

from simstudy.cli import main

T_TEST = """
@study.generator(n=[10, 30], effect=[0.0, 0.5, 1.0])
def groups(rng, n, effect):
    return {"a": rng.normal(size=n), "b": rng.normal(effect, size=n), "truth": effect}

@study.method
def t_test(a, b):
    a_mean, b_mean, n = a.sum() / len(a), b.sum() / len(b), len(a)
    squares = a @ a + b @ b - n * (a_mean**2 + b_mean**2)
    return {"estimate": b_mean - a_mean, "se": (squares / (n - 1) / n) ** 0.5, "se_df": 2 * n - 2}
"""
MEAN = """
@study.method
def mean(x):
    return {"estimate": x.mean()}
"""


def exact_size(effect):
    def power(n):
        critical, curve = (
            stats.t.ppf(0.975, 2 * n - 2),
            stats.nct(2 * n - 2, effect * (n / 2) ** 0.5),
        )
        return curve.sf(critical) + curve.cdf(-critical)

    return next(n for n in itertools.count(2) if power(n) >= 0.8)


@pytest.fixture
def solve(project):
    def solved(vary, target, *more, replicates=200):
        words = ["--vary", vary, "--target", target, "--replicates", str(replicates), *more]
        assert main(["solve", "toy.py", *words, "--out-table", "solved.csv"]) == 0
        return pd.read_csv("solved.csv")

    return solved


def test_the_sample_sizes_of_a_t_test(project, solve, capsys):
    project.write(T_TEST, generator=False)
    null, *found = solve("n=4:300", "power=0.8", replicates=2000).itertuples()
    assert [exact_size(row.effect) for row in found] == [64, 17]
    for row in found:
        assert row.lower <= exact_size(row.effect) <= row.upper <= 1.2 * row.lower
    assert pd.isna([null.value, null.lower, null.upper]).all()
    assert "The target is out of range: power is" in null.note
    assert null.note in capsys.readouterr().out


def test_it_repeats_reuses_runs_and_leaves_the_tables_alone(project, solve):
    project.write(MEAN, "replicates=100, store_data=True").run()
    files = [p for p in project.results.rglob("*") if p.is_file() and p.name != ".lock"]
    before = {path: path.read_bytes() for path in files}
    first = solve("n=2:200", "mse=0.05", "-j2")
    assert before == {path: path.read_bytes() for path in files}
    stored = project.chunks()
    pd.testing.assert_frame_equal(solve("n=2:200", "mse=0.05", "-j1"), first)
    pd.testing.assert_frame_equal(solve("n=2:200", "mse=0.05", "-j1", "--out", "fresh"), first)

    project.edit("@study.method", "# A comment changes no run.\n@study.method")
    assert main(["clean", "toy.py"]) == 0
    assert project.chunks() == stored
    project.edit("x.mean()", "x[0]")
    assert main(["clean", "toy.py"]) == 0
    assert not project.chunks()


@pytest.mark.slow
def test_a_steps_factor_with_an_own_measure_by_estimand(project, solve):
    project.write("""
    @study.step(shift=[0.5])
    def shifted(n, shift):
        return {"moved": shift * n}

    @study.method
    def uses_it(moved):
        return {"estimate": {"once": moved, "twice": 2 * moved}}

    @study.method
    def does_not(x):
        return {"estimate": {"once": x[0], "twice": x[1]}}

    @study.measure
    def middle(estimate):
        return np.median(estimate)
    """)
    found = solve("shift=0:3", "middle=7", replicates=20)
    assert set(found["method"]) == {"uses_it"}
    assert found["estimand"].tolist() == ["once", "twice"] * 2
    assert found["value"].tolist() == pytest.approx([1.4, 0.7, 0.7, 0.35], abs=1e-4)


def test_a_methods_factor_against_the_studys_reference(project, solve):
    project.write("""
    @study.method(k=[3, 90], options=Options(starts=2, where=lambda k, n: k != n))
    def constant(k):
        return {"cost": k * k}

    @study.metric
    def paid(cost):
        return cost
    """)
    assert solve("k=1:1000", "paid_difference=391", replicates=20)["value"].tolist() == [20, 20]


@pytest.mark.slow
def test_a_setup_runs_at_the_new_levels_and_stale_runs_are_not_reused(project, solve):
    project.write("""
    import ctypes

    @study.setup
    def doubled(n):
        return {"twice": 2 * n}

    @study.method
    def scaled(twice):
        getenv = ctypes.CDLL(None).getenv
        getenv.restype = ctypes.c_char_p
        return {"estimate": twice * int(getenv(b"UNSEEN"))}
    """)
    words = ["solve", "toy.py", "--vary=n=1:9", "--target=mean_estimate=12", "--replicates=20"]
    for unseen, value in (("1", 6), ("2", 3)):
        project.command(*words, "--out-table", "n.csv", env=os.environ | {"UNSEEN": unseen})
        assert pd.read_csv("n.csv")["value"].tolist() == [value]


@pytest.mark.parametrize(
    ("vary", "target", "said"),
    [
        ("n=50:10", "mse=1", "a rising range"),
        ("n=1:inf", "mse=1", "a rising range"),
        ("n=1:9", "mse", "a measure and its value"),
        ("size=1:9", "mse=1", "no factor 'size'"),
        ("n=1:9", "power=80", "between 0 and 1"),
        ("n=1:9", "power=0.8", "has a measure 'power'"),
    ],
)
def test_mistakes_are_named(project, capsys, vary, target, said):
    project.write(MEAN)
    assert main(["solve", "toy.py", "--vary", vary, "--target", target]) == 1
    assert said in capsys.readouterr().err
