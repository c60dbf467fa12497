import re

import pytest

from simstudy import StudyError

MEAN = "def mean(x):\n    return {'estimate': x.mean()}\n"
PLAIN = "@study.method\n" + MEAN


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        ("@study.method\ndef mean(xx):\n    return {}", 9, "takes 'xx'.*Did you mean 'x'"),
        (PLAIN + "@study.metric\ndef e(estimat):\n    return 0", 12, "Did you mean 'estimate'"),
        (PLAIN + "@study.generator\ndef g(rgn):\n    return {}", 12, "Did you mean 'rng'"),
        (PLAIN * 2, 12, "declared twice; the first is on line 9"),
        ("@study.method(k=[])\n" + MEAN, 9, "'k' is empty"),
        ("@study.method(n=[1])\n" + MEAN, 9, "used twice"),
        ("@study.method(start=[1])\n" + MEAN, 9, "a name that simstudy uses"),
        ("@study.method(starts=5)\n" + MEAN, 9, r"Options\(starts="),
        ("@study.method(k=[np.mean])\n" + MEAN, 9, "cannot be a level"),
        ("@study.method(k=[1, '1'])\n" + MEAN, 9, "read alike"),
        ("@study.method(trimm=[1])\ndef m(x, trim=0):\n    return {}", 9, "Did you mean 'trim'"),
        ("@study.method(options=Options(share='k'))\n" + MEAN, 9, "no factor 'k' to share"),
        ("@study.method(options=Options(starts=0))\n" + MEAN, 8, "starts must be a whole"),
        ("@study.method(options=Options(where=lambda nn: 1))\n" + MEAN, 9, "Did you mean 'n'"),
        ("@study.method(options=Options(keep='estimat'))\n" + MEAN, 9, "mean 'estimate'"),
        ("@study.method\ndef mean(x):\n    return x.mean()", 9, "must return a dict.*float64"),
        ("@study.method\ndef mean(x):\n    return {'estimate': x}", 9, "as a number.*ndarray"),
        ("@study.method\ndef mean(x):\n    return {'method': 1}", 9, "a name that simstudy uses"),
        ("@study.method\ndef mean(x):\n    return {'truth': 1}", 9, "used twice"),
        (PLAIN + "@study.metric\ndef e(x):\n    return x", 12, "as a number"),
        (PLAIN + "@study.metric\ndef run_status(x):\n    return 0", 12, "name that simstudy"),
        (PLAIN + "@study.metric\ndef bias(x):\n    return 0", 12, "name of a measure"),
        (PLAIN + "@study.figure\ndef f(run):\n    pass", 12, "Did you mean 'runs'"),
        (PLAIN + "@study.setup(files=['no.csv'])\ndef s():\n    pass", 12, "needs the file"),
        (PLAIN + "study.run()", 11, "belongs under"),
        (
            "@study.method(options=Options(batch=True))\ndef m(x):\n    return {'a': [1, 2]}",
            9,
            "an entry for each",
        ),
        (
            "R = np.random.default_rng(1)\n@study.method\ndef m(x):\n    return {'a': R.random()}",
            10,
            "argument rng",
        ),
    ],
)
def test_a_mistake_is_named_with_its_place_before_anything_is_stored(project, body, line, message):
    with pytest.raises(StudyError, match=f"toy.py, line {line}: .*{message}"):
        project.write(body).run()
    assert not project.chunks()


def test_a_misspelt_reference_is_named(project):
    with pytest.raises(StudyError, match="Did you mean 'mean'"):
        project.write(PLAIN, "reference='maen'").run()


@pytest.mark.parametrize(
    ("factors", "settings", "size"),
    [
        ("a=range(1000), b=range(1000), c=range(1000)", "", "1,000,000,000 settings"),
        ("a=range(10**9)", "", "1,000,000,000 levels"),
        ("options=Options(starts=10**9)", "", "2,000,000,000 cells"),
        ("", "replicates=10**10", "20,000,000,000 runs"),
    ],
)
def test_a_grid_past_the_limits_is_refused_with_its_size(project, factors, settings, size):
    with pytest.raises(StudyError, match=size):
        project.write(f"@study.method({factors})\n" + MEAN, settings).run()


def test_a_method_that_never_works_stops_the_study_with_its_own_traceback(project):
    project.write("@study.method\ndef mean(x):\n    return {'estimate': x.maen()}")
    for _ in range(2):
        with pytest.raises(StudyError, match="failed in all 12 runs") as caught:
            project.run()
    assert re.findall(r'File ".*/(.*)", line (\d+)', str(caught.value)) == [("toy.py", "10")]
    assert set(project.run(keep_going=True)["run_status"]) == {"error"}


def test_a_method_that_works_in_one_cell_of_many_does_not(project):
    body = """
    @study.method(k=range(30))
    def picky(n, k):
        assert (n, k) == (10, 17)
        return {"estimate": 0}
    """
    assert (project.write(body).run()["run_status"] == "ok").sum() == 6


def test_a_generator_that_never_works_stops_the_study(project):
    with pytest.raises(StudyError, match="generator 'broken' failed in all"):
        project.write(PLAIN + "@study.generator\ndef broken():\n    1 / 0").run()


def test_a_new_name_may_not_collide_with_a_stored_output(project):
    project.write(PLAIN + "@study.method\ndef other():\n    return {'k': 1}\n").run()
    with pytest.raises(StudyError, match="used twice"):
        project.edit(PLAIN, "@study.method(k=[2])\n" + MEAN).run()


def test_a_misspelt_metric_is_named_though_there_is_nothing_to_compute(project):
    project.write(PLAIN).run()
    with pytest.raises(StudyError, match="Did you mean 'estimate'"):
        project.write(PLAIN + "@study.metric\ndef e(estimat):\n    return 0").run()
