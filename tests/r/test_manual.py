import re
import zipfile
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "r.md").read_text()


@pytest.mark.slow
def test_the_example_runs_and_can_be_handed_over(project, monkeypatch):
    for name, code in re.findall(r"In `(\S+)`[^\n]*\n\n```\w+\n(.*?)```", PAGE, re.DOTALL):
        Path(name).write_text(code)
    runs = project.run(study="slopes", replicates=30)
    assert set(runs["run_status"]) == {"ok"}
    assert (runs["estimate"].mean(), runs["se_df"].max()) == (pytest.approx(1, abs=0.15), 48)
    project.command("bundle", "slopes.py")
    with zipfile.ZipFile("slopes.zip") as archive:
        archive.extractall("../elsewhere")
    monkeypatch.chdir("../elsewhere/slopes")
    assert "Tukey" in Path("figures/slopes/report.html").read_text()
    assert "50 of 50 runs are bit-identical" in project.command("verify", "slopes.py")
