"""A journal's table, in each format."""

import io
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import docx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simstudy.report import table
from simstudy.report.tables import fitting
from simstudy.report.tables.files import content
from simstudy.report.tables.of_study import study_sheet
from simstudy.report.tables.sheets import from_frame

ODD = '<b>&"λ$a$_^\\input{x}%#~[1]|--'
METHODS = [("mean", None), ("trimmed", 0.1)]
SUMMARY = pd.DataFrame(
    [("t", n, *method, m) for n, method, m in product([20, 100], METHODS, ["bias", "coverage"])],
    columns=["generator", "n", "method", "trim", "measure"],
).assign(
    value=[-0.01234, 0.942, 0.0456, 0.95, 0.001, 0.9, 0.002, np.nan],
    mcse=[0.0123, 0.0074, 0.0092, 0.0069, 0.005, 0.0095, 0.004, np.nan],
    n_ok=1000,
    n_failed=0,
)


def wide(measures=12, methods=6, factors=2, rows=3):
    """A summary with long names and many digits."""
    cells = product(
        range(rows), [ODD, *(f"a_long_method_name_{i}" for i in range(methods))], range(measures)
    )
    frame = pd.DataFrame(cells, columns=["row", "method", "measure"])
    levels = {
        f"factor_{i}": frame["row"].map("level of a factor {}".format) for i in range(factors)
    }
    frame = pd.concat([pd.DataFrame(levels), frame.drop(columns="row")], axis=1)
    size = 10.0 ** (3 * frame["measure"] - 12)
    frame["measure"] = frame["measure"].map("mean_absolute_error_{}".format)
    return frame.assign(value=-1.2345 * size, mcse=0.0012 * size, n_ok=990, n_failed=10)


def test_methods_go_across_with_their_factors_and_constants_go_to_a_note():
    made = table(SUMMARY, ["coverage", "bias"], columns="method")
    assert list(made) == ["Measure", "n", "mean", "trimmed, trim = 0.1"]
    assert made.to_numpy().tolist() == [
        ["Coverage", "20", "0.9420 (0.0074)", "0.9500 (0.0069)"],
        ["Coverage", "100", "0.9000 (0.0095)", "\N{EN DASH}"],
        ["Bias", "20", "-0.012 (0.012)", "0.046 (0.009)"],
        ["Bias", "100", "0.001 (0.005)", "0.002 (0.004)"],
    ]
    assert made.attrs["notes"][0] == "Throughout: generator = t."


def test_a_footnote_bounds_the_mcses_from_above():
    made = table(SUMMARY, mcse="footnote")
    assert made["Bias"].tolist() == ["-0.012", "0.046", "0.001", "0.002"]
    assert "at most 0.013 (Bias), 0.0095 (Coverage)" in made.attrs["notes"][1]


def test_counts_and_cautions_stand_beside_their_numbers():
    lost = SUMMARY.assign(n_excluded=[50] + [0] * 7, caution=["Lost some."] + [""] * 7)
    made = table(lost.assign(n_ok=1000 - lost["n_excluded"]), "bias")
    assert made["Bias"][0] == "-0.012 (0.012)\N{DAGGER} [950]"
    assert made.attrs["notes"][-1] == "\N{DAGGER} Lost some."


def test_a_changed_table_is_written_as_it_now_is():
    made = table(SUMMARY, "bias")
    made.loc[0, "Bias"] = "changed"
    assert b"changed" in content(from_frame(made), "md")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"measures": "covrage"}, "did you mean 'coverage'"),
        ({"columns": "methods"}, "did you mean 'method'"),
        ({"mcse": "foot"}, "did you mean 'footnote'"),
        ({"to": "table.pdf"}, "must end in one of .tex, .docx, .md, .csv"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        table(SUMMARY, **arguments)


def test_csv_has_every_digit_and_no_formula(tmp_path):
    table(SUMMARY.replace({"mean": "=1+1"}), "bias", to=tmp_path / "t.csv")
    read = pd.read_csv(tmp_path / "t.csv")
    bias = SUMMARY.query("measure == 'bias'")
    assert (
        read[["Bias", "Bias MCSE"]].to_numpy().tolist()
        == bias[["value", "mcse"]].to_numpy().tolist()
    )
    assert read["Method"][0] == "'=1+1"


def test_markdown_keeps_text_as_text_and_mathematics_as_mathematics(tmp_path):
    table(SUMMARY.replace({"mean": "a|*b*$c$"}), labels={"n": "$n_1$"}, to=tmp_path / "t.md")
    text = (tmp_path / "t.md").read_text(encoding="utf-8")
    assert r"a\|\*b\*\$c\$" in text and "| $n_1$ " in text


def test_word_has_a_real_table_with_lowered_indices_and_repeats_its_bytes(tmp_path):
    options = {"columns": ["measure", "method"], "labels": {"n": "$n_1$"}, "caption": "A\0caption"}
    sheet = from_frame(table(SUMMARY, to=tmp_path / "t.docx", **options))
    assert content(sheet, "docx") == (tmp_path / "t.docx").read_bytes()
    over, headings, first, _ = docx.Document(io.BytesIO(content(sheet, "docx"))).tables[0].rows
    assert [cell.text for cell in over.cells] == ["", "Bias", "Bias", "Coverage", "Coverage"]
    assert [run.font.subscript for run in headings.cells[0].paragraphs[0].runs] == [None, True]
    assert first.cells[1].text == "\N{MINUS SIGN}0.012 (0.012)"


def test_latex_compiles_fits_and_loses_no_text(typeset):
    options = {"labels": {"n": r"Size $n_{\mathrm{obs}}$"}, "caption": "50% & more"}
    frames = [
        table(SUMMARY, columns=["measure", "method"], **options),
        table(wide(), **options),
        table(wide(measures=2), columns="method"),
        table(wide(measures=3, methods=2), columns=["measure", "method"], mcse="footnote"),
        table(wide(measures=3, factors=12)),
        pd.DataFrame(
            {"Claim": ["W" * 90, "words " * 60], "m" * 80: [ODD, "x"], "": [1 / 3, 1e-20]}
        ),
    ]
    text = typeset(b"".join(content(from_frame(frame), "tex") for frame in frames).decode())
    assert "50% & more" in text and "input{x}%#" in text


@given(st.lists(st.text("Wi m_", max_size=60), min_size=1, max_size=14), st.integers(0, 5))
@settings(deadline=None, derandomize=True, max_examples=30)
def test_every_column_is_in_one_part_and_every_part_fits(texts, levels):
    frame = pd.DataFrame({f"{at} {text}": [text] for at, text in enumerate(texts)})
    stub = pd.MultiIndex.from_tuples([("a long level",) * (levels + 1)])
    parts = fitting.parts(from_frame(frame.set_axis(stub)), 38)
    assert max(part.width for part in parts) <= 38 + 1e-9
    assert [c.name for part in parts for c in part.sheet.columns if c.kind != "level"] == list(
        frame
    )


def test_where_keeps_the_methods_that_lack_the_factor(tmp_path, store):
    results = store(tmp_path, labels={"mean": "Mean"})
    sheet = study_sheet(results, "bias", "method", ["trim=0.20", "n = 100"], "brackets", "")
    assert [column.heading for column in sheet.columns] == ["Mean", "trimmed, trim = 0.2"]
    with pytest.raises(ValueError, match="no level of n '50'"):
        study_sheet(results, None, None, ["n=50"], "brackets", "")


def test_the_command_prints_markdown_or_writes_each_file(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data/format1", tmp_path, dirs_exist_ok=True)
    words = [sys.executable, "-m", "simstudy", "table", "released.py", "--columns", "method"]
    words += ["--measures", "bias", "--measures", "coverage"]
    printed = subprocess.check_output(words, cwd=tmp_path, encoding="utf-8")
    assert "pick, k = 2" in printed and "| Bias" in printed and "| Coverage" in printed
    subprocess.check_output([*words, "--to", "a.md", "--to", "paper/b.tex"], cwd=tmp_path)
    assert (tmp_path / "a.md").read_text(encoding="utf-8") == printed
    assert r"\toprule" in (tmp_path / "paper/b.tex").read_text(encoding="utf-8")
