"""Runs must repeat; replicates and starts must not."""

import pytest

from simstudy import StudyError

FIRST = "\n@study.method\ndef m(x):\n    return {'estimate': float(np.sum(x[:3]))}\n"


def generator(line, options=""):
    head = f"import random\nPOP = np.arange(99.0)\n@study.generator({options})\ndef g(rng):\n"
    return f"{head}    {line}\n    return {{'x': x}}\n{FIRST}"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (generator("rng.shuffle(POP); x = POP"), "generator 'g' gave another 'x'.*outlives a call"),
        (generator("x = np.random.default_rng().random(3)"), "generator 'g' gave another 'x'"),
        (generator("np.random.seed(42); x = np.random.rand(3)"), "same data.*np.random.seed"),
        (generator("x = np.random.default_rng(42).random(3)"), "same data.*fixed seed"),
        (generator("random.seed(1); x = [random.random(), rng.random() * 0]"), "same data"),
        (generator("x = np.random.default_rng(rng.integers(9) * 0).random(9)"), "fixed seed"),
        (generator("x = POP"), "same data.*draws nothing"),
    ],
    ids=range(7),
)
def test_a_generator_that_is_unrepeatable_or_constant_is_stopped(project, body, message):
    with pytest.raises(StudyError, match=f"(?s){message}"):
        project.write(body, generator=False).run()
    assert not project.chunks()


@pytest.mark.parametrize(
    "body",
    [
        generator("x = rng.binomial(1, 1e-9, 20)"),
        generator("x = np.random.binomial(1, 1e-9, 20)"),
        generator("x = rng.spawn(1)[0].binomial(1, 1e-9, 20)"),
        generator("x = np.c_[np.random.default_rng(1).random(9), rng.binomial(1, 1e-9, 9)]"),
        generator("np.random.seed(42); x = np.random.rand(3)", "options=Options(fixed=True)"),
    ],
    ids=range(5),
)
def test_rare_events_and_data_that_are_fixed_on_purpose_pass(project, body):
    assert project.write(body, generator=False).run()["estimate"].nunique() == 1


TIMED = """
import time
CALLS = []

@study.method(k=[1, 2, 3], options=Options({options}))
def m(x, k):
    CALLS.append(1)
    return {{"estimate": x[0], "seconds": {value}}}

@study.metric
def minutes(seconds):
    return seconds / 60
"""


@pytest.mark.parametrize("value", ["time.time()", "len(CALLS)", "time.time() * (k == 2)"])
def test_a_method_whose_output_varies_is_stopped_unless_it_says_so(project, value):
    with pytest.raises(StudyError, match=r"(?s)method 'm' gave another 'seconds'.*varies"):
        project.write(TIMED.format(options="", value=value)).run()


def test_an_output_that_is_declared_to_vary_is_reused_with_what_follows_from_it(project):
    before = project.write(TIMED.format(options="varies=['seconds']", value="time.time()")).run()
    assert project.run().equals(before)


def test_an_unseeded_generator_is_found_in_a_run_that_the_pilot_never_tries(project):
    body = """
    @study.method
    def m(x, replicate):
        spare = np.random.default_rng()
        return {"estimate": spare.random() if replicate == 200 else x[0]}
    """
    assert len(project.write(body).run(replicates=100)) == 200
    with pytest.raises(StudyError, match="method 'm' gave another 'estimate'"):
        project.run(replicates=300)


def test_a_batch_must_not_decide_a_result(project):
    body = "@study.method(options=Options(batch=True))\ndef m(x):\n    return {'a': len(x)}"
    with pytest.raises(StudyError, match="in its batch"):
        project.write(body, "replicates=50").run()


@pytest.mark.parametrize(
    "value",
    [
        "np.random.rand(3)",
        "__import__('pandas').DataFrame({'a': np.random.rand(3)})",
        "__import__('types').SimpleNamespace(a={np.random.rand()})",
        "np.random.default_rng()",
    ],
)
def test_a_top_level_value_that_differs_from_load_to_load_is_refused(project, value):
    body = f"POP = {value}\n@study.method\ndef m():\n    return {{'a': POP is None}}"
    with pytest.raises(StudyError, match="value 'POP', which method 'm' uses, differs"):
        project.write(body).run()


def test_an_unseeded_setup_is_stopped_and_not_stored(project):
    body = "@study.setup\ndef s():\n    return {'a': np.random.default_rng().random()}" + FIRST
    for _ in range(2):
        with pytest.raises(StudyError, match="setup 's' gave another 'a'"):
            project.write(body).run()


def test_a_forked_child_draws_from_the_runs_streams(project):
    body = """
    import multiprocessing, random

    def draw():
        return np.random.rand(), random.random()

    @study.method
    def m():
        with multiprocessing.Pool(1) as pool:
            return dict(zip("ab", pool.apply(draw)))
    """
    runs = project.write(body, "replicates=20").run()
    assert runs["a"].is_unique
    assert runs["b"].is_unique
    project.same(runs, project.run(out="again", jobs=2))


def test_starts_that_a_seed_makes_equal_are_a_mistake(project):
    body = """
    @study.method(options=Options(starts=3))
    def m(x):
        return {"estimate": np.random.default_rng(0).choice(x)}
    """
    with pytest.raises(StudyError, match="same result for all its 3 starts"):
        project.write(body).run()


@pytest.mark.slow
def test_our_models_draw_from_the_runs_stream_unless_given_a_seed(project):
    body = """
    from simstudy.models import NetRegressor

    @study.generator
    def wave(rng):
        X = rng.normal(size=(30, 2))
        return {"X": X, "y": np.sin(2 * X[:, 0]), "X_test": X[:1]}

    study.estimator("net", NetRegressor(3, decay=0.001), options=Options(starts=3))

    @study.metric
    def first(prediction):
        return prediction[0]
    """
    assert project.write(body, "replicates=2", generator=False).run()["first"].is_unique
    with pytest.raises(StudyError, match="random_state"):
        project.edit("decay=0.001", "decay=0.001, random_state=0").run()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("takes", "line", "stopped"),
    [
        ("", "np.random.seed(42); y = np.random.normal(size=30)", True),
        ("n", "y = np.random.default_rng(42).integers(9, size=n)", True),
        ("x", "y = np.random.default_rng(42).normal(size=len(x))", True),
        ("x", "y = np.random.default_rng(42).permutation(x)", False),
        ("x", "np.random.seed(42); y = np.random.binomial(1, 0.5, len(x))", True),
        ("x", "seed = 0; y = np.flatnonzero(x > -99)", False),
        ("replicate", "y = [np.random.default_rng(replicate).binomial(4, 0.1)]", False),
        ("rng", "y = np.random.default_rng(rng).binomial(1, 1e-9, 20)", False),
    ],
)
def test_a_seed_that_fixes_a_steps_data_is_stopped(project, takes, line, stopped):
    body = f"@study.step()\ndef s({takes}):\n    {line}\n    return {{'y': y}}\n"
    project.write(body + "@study.method\ndef m(y):\n    return {'estimate': y[0]}")
    if stopped:
        with pytest.raises(StudyError, match="step 's' gives the same data"):
            project.run()
        project.edit("step()", "step(options=Options(fixed=True))")
    assert set(project.run()["run_status"]) == {"ok"}


def test_a_seeded_step_on_a_fixed_design_passes_if_the_runs_differ(project):
    body = """
    @study.step
    def weights(n):
        return {"w": np.random.default_rng(0).random(n)}

    @study.method
    def m(x, w):
        return {"estimate": x @ w}
    """
    assert project.write(body).run()["estimate"].is_unique


def test_joblib_finds_the_studys_helpers_and_draws_from_the_runs_streams(project):
    pytest.importorskip("joblib")
    body = """
    def draw():
        return np.random.rand()

    def square(k):
        return k * k

    @study.setup
    def s():
        from joblib import Parallel, delayed
        return {"total": sum(Parallel(2)(delayed(square)(k) for k in range(4)))}

    @study.method
    def m(total):
        from joblib import Parallel, delayed
        assert total == 14
        return dict(zip("ab", Parallel(2, backend="loky")(delayed(draw)() for _ in range(2))))
    """
    runs = project.write(body).run()
    assert len({*runs["a"], *runs["b"]}) == 24
    project.same(runs, project.run(out="again", jobs=2))
