"""What a notebook's study computes again, when its functions have no file."""

import linecache
import sys

import numpy as np

from simstudy import Study
from simstudy.store.chunks import scan


def notebook(monkeypatch, cells, with_source=True):
    """Run cells as IPython does, which keeps their text in the line cache."""
    names = {"Study": Study, "get_ipython": None, "__name__": "__main__"}
    for cell in cells:
        file = f"<cell-{len(linecache.cache)}-{hash(cell)}>"
        if with_source:
            entry = (len(cell), None, cell.splitlines(keepends=True), file)
            monkeypatch.setitem(linecache.cache, file, entry)
        exec(compile(cell, file, "exec"), names)
    return names["study"]


CELLS = [
    "study = Study('toy', replicates=3)\nK = 1",
    "@study.generator\ndef g(rng):\n    return {'x': rng.random()}",
    "@study.method\ndef m(x):\n    return {'y': x * K}",
]


def test_a_notebook_caches_by_source_and_values_and_may_rerun_a_cell(project, monkeypatch):
    before = notebook(monkeypatch, CELLS).run()
    chunks = project.chunks()
    notebook(monkeypatch, [*CELLS, CELLS[2]]).run()
    assert project.chunks() == chunks
    assert notebook(monkeypatch, [*CELLS, "K = 2"]).run()["y"].equals(2 * before["y"])


def test_a_notebooks_workers_get_what_a_formula_names_and_numpys_settings(project, monkeypatch):
    method = (
        "import numpy as np\n@study.method\ndef m(replicate):\n"
        "    return {'y': eval('2 * K') / np.float64(replicate)}"
    )
    with np.errstate(divide="raise"):
        runs = notebook(monkeypatch, [*CELLS[:2], method]).run()
    assert (runs["run_status"].tolist(), runs["y"][1]) == (["error", "ok", "ok"], 2)


def test_code_without_source_is_never_cached(project, monkeypatch):
    first, second = (notebook(monkeypatch, CELLS, with_source=False).run() for _ in range(2))
    project.same(first, second)
    assert sum(block.size for chunk in scan(project.results) for block in chunk.blocks) == 6


def test_a_module_edited_after_its_import_is_not_stored_as_the_new_code(project, monkeypatch):
    (project.folder / "shifts.py").write_text("def shift():\n    return 1\n")
    monkeypatch.syspath_prepend(project.folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    cells = [*CELLS[:2], "import shifts\n@study.method\ndef m():\n    return {'y': shifts.shift()}"]
    study = notebook(monkeypatch, cells)
    project.edit("1", "2", "shifts.py")
    assert set(study.run()["y"]) == {1}
    del sys.modules["shifts"]
    assert set(notebook(monkeypatch, cells).run()["y"]) == {2}
    del sys.modules["shifts"]
