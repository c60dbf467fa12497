import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from simstudy import StudyError
from simstudy.engine.bundling import bundle
from simstudy.keys.digests import digest

STUDY = """
    import os
    import pyarrow.parquet as pq
    from tools import shifts

    HERE = os.path.dirname(__file__)
    SCALE = float(open(os.path.join(HERE, "sca" + "le")).read())

    @study.method
    def shifted(x, replicate):
        if replicate == 5:
            open(os.path.join(HERE, "absent"))
        native = pq.read_table("data/native.parquet")["a"][0].as_py()
        known = len(os.environ.get("TOY_PIN", "1234")) + len(os.listdir("listed"))
        return {"estimate": SCALE * x.mean() + shifts.shift() + native + known}

    @study.figure
    def table(summary):
        import layout
        return summary[layout.COLUMNS].head(int(open("rows.txt").read()))
"""
FILES = {
    "tools/__init__.py": "",
    "tools/shifts.py": "def shift():\n    return float(open('data/' + 'shift').read())",
    "layout.py": "COLUMNS = ['measure', 'value']",
    "scale": "2",
    "rows.txt": "2",
    "data/shift": "1",
    "listed/name-only": "private",
}
UNUSED = {"tools/other.py": "", "data/other.csv": "private", ".env": "private"}


def refusal(project):
    with pytest.raises(StudyError) as caught, project.supervisor() as supervisor:
        bundle(supervisor, Path("out.zip"))
    assert not Path("out.zip").exists()
    return str(caught.value)


@pytest.mark.slow
def test_a_bundle_holds_what_is_used_and_verifies_elsewhere(project, tmp_path, monkeypatch):
    for name, text in (FILES | UNUSED).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    pd.DataFrame({"a": [3.0]}).to_parquet("data/native.parquet")
    monkeypatch.setenv("TOY_PIN", "q7zx")
    runs = project.write(STUDY).run()
    assert str(project.folder) in runs["run_message"][5]
    said = project.command("bundle", "toy", "--to", "out.zip")
    with zipfile.ZipFile("out.zip") as archive:
        archive.extractall(tmp_path / "elsewhere")
        packed = {name.removeprefix("toy/"): archive.read(name) for name in archive.namelist()}
    tables = ("study.json", ".tables.json", "runs.parquet", "summary.parquet")
    assert packed.keys() == {
        *FILES,
        *("toy.py", "data/native.parquet", "README.txt", "requirements.txt"),
        *(f"results/toy/{name}" for name in tables),
        "figures/toy/report.html",
    }
    assert all(f"toy/{name}" in said for name in packed)
    assert len(packed["README.txt"].splitlines()) == 3
    assert b"TOY_PIN" in packed["README.txt"]
    assert b"\nnumpy==" in b"\n" + packed["requirements.txt"]
    stored = json.loads((project.results / "study.json").read_text())
    for secret in ("q7zx", digest("TOY_PIN", "q7zx"), stored["written"], str(tmp_path)):
        assert not [name for name, content in packed.items() if secret.encode() in content]
    assert packed["listed/name-only"] == b""

    monkeypatch.delenv("TOY_PIN")
    monkeypatch.chdir(tmp_path / "elsewhere" / "toy")
    project.folder.rename(tmp_path / "gone")
    theirs = pd.read_parquet("results/toy/runs.parquet")
    assert theirs["run_message"][5].endswith("'./absent'")
    project.same(*(table.drop(columns="run_message") for table in (runs, theirs)))
    assert "12 of 12 runs are bit-identical" in project.command("verify", "toy.py")
    Path("tools/shifts.py").write_text("def shift(): return 2")
    assert "tools/shifts.py has been changed" in project.command("verify", "toy.py", status=1)


def test_what_would_not_verify_elsewhere_is_refused(project):
    Path("../shared.txt").write_text("1")
    project.write("""
        @study.method
        def read(x):
            return {"estimate": float(open("../shared.txt").read())}
    """)
    assert "Running the study will write it" in refusal(project)
    project.run()
    assert f"  {project.folder.parent}/shared.txt\nCopy them into" in refusal(project)
    Path("../shared.txt").rename("shared.txt")
    assert "../shared.txt is gone" in refusal(project)
    project.edit("../shared.txt", str(project.folder / "shared.txt"))
    assert "no longer match the study" in refusal(project)
    project.run()
    assert "toy.py holds the path" in refusal(project)
