"""A real notebook, executed by a Jupyter kernel."""

import os
import textwrap

import pandas as pd
import pytest

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

CELLS = {
    "study": """
        import numpy as np
        from simstudy import Study, report
        study = Study("centre", replicates=40, labels={"median": "Sample median"})

        @study.generator(n=[10, 40])
        def normal(rng, n):
            return {"x": rng.normal(size=n), "truth": 0.0}

        @study.figure
        def spread(runs):
            "Estimates <by> method."
            return report.boxplot(runs, "method", "estimate")

        @study.figure
        def errors(summary):
            return report.table(summary, "mse")
    """,
    "methods": """
        @study.method
        def mean(x):
            return {"estimate": x.mean(), "se": x.std(ddof=1) / len(x) ** 0.5}

        @study.method
        def median(x):
            return {"estimate": np.median(x)}

        @study.method
        def first(x):
            return {"estimate": x[0]}
    """,
    "run": "runs = study.run(jobs=2)\nlen(runs)",
    "data": """
        stored = runs.query("n == 40 and replicate == 3 and method == 'mean'")["estimate"].item()
        print(study.data(replicate=3, n=40)["x"].mean() == stored)
    """,
    "again": """
        @study.method
        def median(x):
            return {"estimate": np.median(x) + 100}
    """,
    "summary": 'study.remove("first")\nstudy.summary()',
    "report": "study.report()",
}


@pytest.mark.slow
def test_a_study_from_its_first_cell_to_its_report(project):
    cells = [nbformat.v4.new_code_cell(textwrap.dedent(text)) for text in CELLS.values()]
    notebook = nbformat.v4.new_notebook(cells=cells)
    nbclient.NotebookClient(notebook, kernel_name="python3", timeout=300).execute()
    shown = {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}

    assert shown["run"][-1].data["text/plain"] == "240"
    assert shown["data"][-1].text == "True\n"

    summary = pd.read_parquet("results/centre/summary.parquet")
    assert set(summary["method"]) == {"mean", "median"}
    bias = summary.query("measure == 'bias' and method == 'median'")["value"]
    assert bias.tolist() == pytest.approx([100, 100], abs=0.3)
    table = shown["summary"][-1].data["text/html"]
    assert table.count("<tr") == 1 + 4
    assert "<td>Sample median</td>" in table
    assert "Monte Carlo standard error" in table

    figures = shown["report"][-1].data["text/html"]
    assert figures.count('<img src="data:image/png;base64,') == 2
    assert "Estimates &lt;by&gt; method." in figures
    page = (project.folder / "figures/centre/report.html").read_text(encoding="utf-8")
    assert "Sample median" in page
    assert "def first" not in page


SETTINGS = [
    """
    import decimal
    import pandas as pd
    from simstudy import Study
    study = Study("digits", replicates=2)

    @study.generator
    def one():
        return {"x": 1}

    @study.method
    def third(x):
        return {"text": str(decimal.Decimal(x) / 3), "option": pd.get_option("compute.use_numexpr")}

    def show():
        runs = study.run()
        print(runs["text"][0], runs["option"][0], runs["run_seconds"][0])
    """,
    "for digits in (3, 5):\n    now = decimal.getcontext()\n    now.prec = digits\n    show()",
    "pd.set_option('mode.no_such_option', 1)",
    "pd.set_option('compute.use_numexpr', False)\nshow()",
    "pd.set_option('max_colwidth', 9)\nt = pd.DataFrame({'a': [1]}).set_index('a')\nshow()",
    "pd.reset_option('compute.use_numexpr')\nshow()",
]


@pytest.mark.slow
def test_the_settings_that_cells_make_in_libraries_reach_the_workers(project):
    said = project.python(
        f"""
        import textwrap
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        shell.showtraceback = lambda *_, **__: None
        for cell in {SETTINGS!r}:
            shell.run_cell(textwrap.dedent(cell), store_history=True)
    """,
        env=os.environ | {"IPYTHONDIR": str(project.folder)},
    )
    shown = [line.split() for line in said.splitlines()]
    assert [text for text, *_ in shown] == ["0.333", *["0.33333"] * 4]
    assert [option for _, option, *_ in shown] == ["True", "True", "False", "False", "True"]
    assert shown[2] == shown[3]  # The same seconds, so nothing was computed again.
