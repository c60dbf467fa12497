import subprocess
import sys

import pandas as pd
import pytest

from simstudy.cli import main

TEXT = "rep,method,+n,estimate,se\n" + "".join(
    f"{rep},{method},-1,{(rep * step % 7) / 10},0.2\n"
    for rep in range(6)
    for method, step in (("=1+1", 2), ("@λ", 3))
)


@pytest.fixture
def summarize(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(TEXT, "utf-8")
    return lambda *flags: main(["summarize", "in.csv", "--by", "method", *flags])


@pytest.mark.parametrize("out", ["in.csv", "link.csv"])
def test_the_input_is_never_overwritten(summarize, tmp_path, out, capsys):
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    assert summarize("--out", out) == 1
    assert "overwrite the input" in capsys.readouterr().err
    assert (tmp_path / "in.csv").read_text("utf-8") == TEXT


def test_labels_are_not_formulas_in_a_spreadsheet(summarize):
    assert summarize("+n", "--out", "out.csv") == 0
    found = pd.read_csv("out.csv")
    assert set(found["method"]) == {"'=1+1", "'@λ"}
    assert set(found["'+n"]) == {-1}


@pytest.mark.parametrize(
    ("flag", "first", "second"),
    [("--level", "0.9", "0.95"), ("--null", "0", "1"), ("--reference", "a", "b")],
)
def test_a_repeated_option_is_never_dropped(summarize, flag, first, second, capsys):
    with pytest.raises(SystemExit):
        summarize(flag, first, flag, second)
    assert f"{flag} was given twice" in capsys.readouterr().err


def test_the_arguments_need_no_heavy_import():
    check = "import sys, simstudy.cli.summarize; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_the_terminal_opens_with_the_findings(summarize, tmp_path, capsys):
    (tmp_path / "in.csv").write_text("method,estimate\n" + "far,1\nfar,2\n" * 50)
    assert summarize("--truth", "0") == 0
    assert capsys.readouterr().out.startswith("- Biased: far (1.500).")


def test_a_report_replaces_its_own_figures_and_no_others(summarize, tmp_path):
    figures = tmp_path / "paper" / "r-figures"
    figures.mkdir(parents=True)
    for name in ("old.png", "mine.png", ".figures"):
        (figures / name).write_text("old.png")
    assert summarize("--metric", "rep", "--report", "paper/r.html") == 0
    page = (tmp_path / "paper" / "r.html").read_text("utf-8")
    assert "in.csv" in page
    assert "@λ" in page
    names = {file.name for file in figures.iterdir()}
    assert {"mine.png", "lollipop_rep.png", "lollipop_rep.pdf"} <= names
    assert "old.png" not in names
