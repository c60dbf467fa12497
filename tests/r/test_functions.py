"""Files, formals and errors, outside a study."""

import inspect
import os

import pytest

from simstudy import StudyError, r
from simstudy.r import files


@pytest.fixture(autouse=True)
def _no_children(monkeypatch, r_in_this_process):
    """A child for each file would take half a second."""
    monkeypatch.setattr(files, "inspect", lambda *place: files.load(*place, {}, again=True))


def define(tmp_path, code, name="f"):
    (tmp_path / "f.R").write_bytes(code if isinstance(code, bytes) else code.encode())
    return r.function(tmp_path / "f.R", name)


def test_formals_become_the_signature(tmp_path):
    f = define(
        tmp_path, "#' Adds.\nf <- function(k = 2, x, na.rm, lambda = k, ...) x + na.rm + lambda"
    )
    assert str(inspect.signature(f)) == "(*, k=Ellipsis, x, na_rm, lambda_=Ellipsis, **_dots)"
    assert (f.__name__, f.__doc__) == ("f", "Adds.")
    assert (f(x=1, na_rm=10), f(x=1, na_rm=10, lambda_=100)) == (13, 111)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("ff <- function() 1", "defines no function 'f'. Did you mean 'ff'"),
        ("x <- 1\nf <- function( 1", r"f.R:2:\d+: unexpected"),
        ("library(noSuchPackage)", "there is no package called"),
        ("source('absent.R')", "cannot open"),
        ("f <- function(rng) 1", "needs no `rng`"),
        ("f <- function(a.b, a_b) 1", "cannot be wired"),
        ("# café\nf <- function() 1".encode("latin-1"), "not in UTF-8"),
    ],
)
def test_mistakes_are_named(tmp_path, code, said):
    with pytest.raises(StudyError, match=said):
        define(tmp_path, code)


def test_only_code_counts_in_the_digest(tmp_path):
    def digest(code):
        return define(tmp_path, code).script().digest

    plain = digest("f <- function(x) {\n x * 0.1\n}")
    assert digest("\ufeff# Why.\r\nf <- function( x ) { # Note.\r\n\r\n   x*0.1 }\r\n") == plain
    assert digest("f <- function(x) {\n x * 0.10000000000000002\n}") != plain


def test_scripts_as_people_write_them(tmp_path):
    (tmp_path / "help.R").write_text("twice <- function(x) factor * x")
    (tmp_path / "late.R").write_text("late <- 100")
    here = os.getcwd()  # noqa: PTH109
    f = define(
        tmp_path,
        "rm(list = ls()); source('help.R'); setwd('..'); factor <- 2\n"
        "f <- function(x) { source('late.R', local = TRUE); twice(x)[] + late }",
    )
    assert (f(x=4), os.getcwd()) == (108, here)  # noqa: PTH109
    assert [os.path.basename(p) for p in f.script().checksums] == ["f.R", "help.R", "late.R"]  # noqa: PTH119
    assert list(f.script().sources) == ["f", "twice"]


def test_packages_find_a_files_methods_and_files_keep_their_own_names(tmp_path):
    code = "mean.odd <- function(x, ...) {}\n"
    code += "f <- function() sapply(list(structure(1, class = 'odd')), mean)"
    functions = []
    for value in (7, 8):
        (folder := tmp_path / str(value)).mkdir()
        functions.append(define(folder, code.format(value)))
    assert [f() for f in functions * 2] == [7, 8, 7, 8]


def test_later_processes_do_not_get_the_library_path_of_r():
    assert "/usr/lib/R/lib" not in os.environ.get("LD_LIBRARY_PATH", "")


def test_errors_and_warnings(tmp_path):
    f = define(
        tmp_path, "g <- function() stop('no ', 'fit')\nf <- function() {\n warning('hm'); g()\n}"
    )
    with pytest.warns(r.RWarning, match="^hm$"), pytest.raises(r.RError) as caught:
        f()
    assert str(caught.value) == "no fit"
    assert "f.R, line 3: g()" in caught.value.__notes__[0]


@pytest.mark.parametrize(
    ("lacking", "said"),
    [("os.environ.pop('R_HOME', 0); os.environ['PATH'] = ''", "apt install r-base-core"),
     ("sys.modules['rpy2'] = None", "pip install 'simstudy[r]'")],
)  # fmt: skip
def test_without_r_the_error_says_how_to_get_it(project, lacking, said):
    script = f"""
        import os, sys
        from simstudy import StudyError
        {lacking}
        try:
            import simstudy.r.embedded
        except StudyError as error:
            print(error)
    """
    assert said in project.python(script)
