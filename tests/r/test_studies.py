"""R functions in every role, with all that a Python function has."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from simstudy import StudyError
from simstudy.engine import published
from simstudy.engine.plan import Plan
from simstudy.engine.supervisor import Wishes
from simstudy.storage import checksum

MEAN = "average <- function(x) list(estimate = mean(x))\n"


def test_every_role(in_r):
    project = in_r(
        """
        source("helpers.R")
        linear <- function(n) {
          x <- rnorm(n)
          list(data = data.frame(x = x, y = 2 * x + rnorm(n)), truth = 2)
        }
        fitting <- function(data) list(fit = lm(y ~ x, data))
        # The slope.
        slope <- function(fit, replicate) {
          if (replicate == 1) stop("no luck")
          if (replicate == 2) warning("barely")
          list(estimate = slope_of(fit), draw = runif(1))
        }
        error <- function(estimate, truth) abs(estimate - truth)
        together <- function(data) list(estimate = sapply(data, \\(d) cov(d)[1, 2] / var(d$x)))
        """,
        """
        study.generator(n=[8])(R("linear"))
        study.step(R("fitting"))
        study.method(R("slope"))
        study.method(options=Options(batch=True))(R("together"))
        study.metric(R("error"))
        @study.method
        def in_python(data):
            return {"estimate": np.polyfit(data["x"], data["y"], 1)[0]}
        """,
        settings="replicates=40",
        generator=False,
    )
    (project.folder / "helpers.R").write_text("slope_of <- function(fit) coef(fit)['x']")
    runs = project.run()
    by = {name: rows.reset_index() for name, rows in runs.groupby("method", observed=True)}
    slope, expected = by["slope"], by["in_python"]["estimate"]
    np.testing.assert_allclose(by["together"]["estimate"], expected)
    np.testing.assert_allclose(slope["estimate"].drop(1), expected.drop(1))
    np.testing.assert_allclose(runs["error"], abs(runs["estimate"] - 2))
    assert expected.nunique() == 40
    assert slope["draw"].nunique() == 39
    assert slope["run_message"][1] == "method 'slope': RError: no luck"
    assert slope["run_warnings"][2] == "RWarning: barely"

    stored = json.loads((project.results / "study.json").read_text())
    method = next(m for m in stored["methods"] if m["name"] == "slope")
    assert (method["doc"], method["helpers"][0]["name"]) == ("The slope.", "slope_of")
    assert method["source"].startswith("slope <- function(fit, replicate) {")
    assert stored["read"] == {n: checksum(project.folder / n) for n in ("methods.R", "helpers.R")}
    assert f"# R=={stored['packages']['R']}" in stored["requirements"]
    assert any(line.startswith("rpy2-rinterface==") for line in stored["requirements"])

    project.edit("# The slope.", "# Its slope.", "methods.R")
    with project.supervisor() as supervisor:
        assert not Plan(supervisor.design(None, None)).missing
        assert not published.mismatch(supervisor, stored)


def test_a_leftover_seed_is_stopped(in_r):
    code = MEAN + "fixed <- function() { set.seed(42); list(x = rnorm(5)) }"
    project = in_r(code, 'study.generator(R("fixed")); study.method(R("average"))', generator=False)
    with pytest.raises(StudyError, match=r"same data in every replicate.*set\.seed"):
        project.run()


@pytest.mark.slow
def test_a_rare_event_is_not_and_draws_do_not_depend_on_batches_or_workers(in_r):
    project = in_r(
        """
        rare <- function() list(x = rbinom(5, 1, 1e-9))
        noisy <- function(x) list(estimate = rnorm(length(x)))
        """,
        'study.generator(R("rare")); study.method(options=Options(batch=7))(R("noisy"))',
        generator=False,
    )
    runs = project.run(replicates=40)
    assert runs["estimate"].nunique() == 40
    project.same(runs[:25], project.run(replicates=25, out="other", jobs=2))


@pytest.mark.slow
def test_a_crash_or_a_hang_is_a_row_and_can_be_replayed(in_r, monkeypatch):
    project = in_r(
        """
        fragile <- function(x, replicate) {
          if (replicate == 2) quit(status = 3)
          while (replicate == 3) {}
          if (replicate == 4) stop("singular")
          list(estimate = mean(x))
        }
        one <- function() list(x = runif(3))
        """,
        'study.generator(R("one")); study.method(R("fragile"))',
        settings="replicates=6, timeout=1",
        generator=False,
    )
    with tempfile.TemporaryDirectory() as scratch:
        monkeypatch.setenv("TMPDIR", scratch)
        assert list(project.run()["run_status"]) == [
            "ok",
            "ok",
            "crashed",
            "timeout",
            "error",
            "ok",
        ]
        time.sleep(0.5)
        assert not list(Path(scratch).glob("Rtmp*"))
    assert "methods.R, line 5: stop(" in project.command("replay", "toy", "--row", 4, status=1)


@pytest.mark.slow
def test_an_edit_while_jobs_wait_is_not_stored_under_the_old_key(in_r):
    project = in_r('source("helpers.R")', 'study.method(R("average"))')
    (project.folder / "helpers.R").write_text(MEAN)
    with project.supervisor(jobs=2) as supervisor, supervisor.claim():
        design = supervisor.design(None, None)
        project.edit("mean(x)", "99", "helpers.R")
        supervisor.pool[0].close()
        supervisor.update(design, Wishes())
    assert (project.table()["estimate"] < 9).all()
    assert project.to_do() == {"average": 12}


@pytest.mark.slow
def test_data_files_and_packages_are_in_the_key(in_r, monkeypatch):
    project = in_r(
        """
        early <- scan(paste0("ear", "ly"), quiet = TRUE) + nchar(Sys.getenv("EXTRA"))
        shifted <- function(x) list(estimate = early + readRDS(paste0("la", "te")) + tiny::one())
        """,
        'study.method(R("shifted"))',
    )
    for folder in ("library", "tiny/R"):
        Path(folder).mkdir(parents=True)
    monkeypatch.setenv("R_LIBS", str(project.folder / "library"))
    Path("tiny/R/one.R").write_text("one <- function() 1\n")
    Path("tiny/NAMESPACE").write_text("export(one)\n")
    Path("tiny/DESCRIPTION").write_text("Package: tiny\nVersion: 1.0\n")
    Path("early").write_text("10\n")
    for words in (["CMD", "INSTALL", "--no-test-load", "tiny"], ["-e", "saveRDS(100, 'late')"]):
        subprocess.run(["R", *words], check=True, capture_output=True)
    assert set(project.run()["estimate"]) == {111}
    stored = json.loads((project.results / "study.json").read_text())
    assert stored["packages"]["R package tiny"] == "1.0"
    assert stored["read"].keys() == {"methods.R", "early", "late"}
    for file in map(Path, ("early", "late")):
        before = file.read_bytes()
        file.write_bytes(b"20\n")
        assert project.to_do() == {"shifted": 12}
        file.write_bytes(before)
    assert project.to_do() == {}
    monkeypatch.setenv("EXTRA", "1")
    assert project.to_do() == {"shifted": 12}
    monkeypatch.delenv("EXTRA")
    project.edit("1.0", "1.1", "tiny/DESCRIPTION")
    subprocess.run(["R", "CMD", "INSTALL", "tiny"], check=True, capture_output=True)
    assert project.to_do() == {"shifted": 12}


@pytest.mark.slow
def test_a_notebook_starts_no_r_and_follows_the_file(project):
    Path("methods.R").write_text(MEAN + "normal <- function() list(x = rnorm(3))")
    script = """
        import pathlib, sys
        from simstudy import Study, r
        study = Study("toy", replicates=3)
        study.generator(r.function("methods.R", "normal"))
        study.method(r.function("methods.R", "average"))
        first = study.run()["estimate"]
        file = pathlib.Path("methods.R")
        file.write_text(file.read_text().replace("mean(x)", "mean(x) + 1"))
        print(set((study.run()["estimate"] - first).round(9)), "rpy2" in sys.modules)
    """
    assert project.python(script).split() == ["{1.0}", "False"]
