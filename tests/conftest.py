import os
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import settings

from simstudy.engine.origin import Origin
from simstudy.engine.plan import Plan
from simstudy.engine.pool import Pool
from simstudy.engine.supervisor import Supervisor, Wishes
from simstudy.store import chunks, files
from simstudy.study.places import PACKAGE, locate

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Every worker process would compile simstudy anew.
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    if not os.environ.get("SIMSTUDY_SLOW"):
        for item in (item for item in items if item.get_closest_marker("slow")):
            item.add_marker(pytest.mark.skip(reason="set SIMSTUDY_SLOW=1 for the slow tests"))


HEADER = """\
import numpy as np
from simstudy import Options, Study
study = Study("toy", {})
"""
TOY = """
@study.generator(n=[5, 10])
def normal(rng, n):
    return {"x": rng.normal(size=n), "truth": 0.0}
"""


class Project:
    """A throwaway study, toy.py, in the working directory."""

    def __init__(self, folder):
        self.folder, self.file = folder, folder / "toy.py"
        self.results = folder / "results" / "toy"

    def write(self, body, settings="replicates=6", generator=True):
        """Write the study; unless told otherwise, with a generator of normal samples `x`."""
        self.file.write_text(HEADER.format(settings) + TOY * generator + textwrap.dedent(body))
        return self

    def edit(self, old, new, file="toy.py"):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new))
        return self

    @contextmanager
    def supervisor(self, out=".", jobs=1, study="toy"):
        with Pool(Origin(locate(study)), jobs) as pool:
            yield Supervisor(pool, Path(out))

    def run(self, replicates=None, seed=None, out=".", jobs=1, study="toy", **wishes):
        """What `simstudy run --no-report` does, and then the table of runs."""
        with self.supervisor(out, jobs, study) as supervisor, supervisor.claim():
            design = supervisor.design(seed, replicates, Wishes(**wishes))
            supervisor.update(design, Wishes(**wishes))
        return pd.read_parquet(design.results / "runs.parquet")

    def plan(self, seed=None, replicates=None):
        with self.supervisor() as supervisor:
            return Plan(supervisor.design(seed, replicates))

    def python(self, script, **options):
        """The output of a script that must succeed."""
        command = [sys.executable, "-c", textwrap.dedent(script)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=400, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def to_do(self, **options):
        """The number of runs that are missing, by method."""
        counts = {}
        for (_, method, _), count in self.plan(**options).reasons().items():
            counts[method.name] = counts.get(method.name, 0) + count
        return counts

    def table(self, name="runs"):
        return pd.read_parquet(self.results / f"{name}.parquet")

    def chunks(self):
        return set(self.results.glob("chunks/*.parquet"))

    def rewrite_chunks(self, change):
        """Have `change` edit each chunk's record of itself."""
        for path in self.chunks():
            change(record := chunks.read_record(path))
            table = pq.read_table(path)
            pq.write_table(table.cast(chunks.with_record(table.schema, record)), path)
            content = path.read_bytes()
            path.unlink()
            files.write_checked(path.parent, content, ".parquet")

    def start(self, *words, **options):
        """The `simstudy` command, in a process group of its own."""
        return subprocess.Popen(
            [sys.executable, "-m", "simstudy", *map(str, words)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **options,
        )

    def command(self, *words, status=0, typed=None, **options):
        """The output of the `simstudy` command, which must not hold a traceback of ours."""
        process = self.start(*words, **options)
        said, _ = process.communicate(typed, timeout=400)
        assert process.returncode == status, said
        assert f'File "{PACKAGE}' not in said, said
        return said

    @staticmethod
    def same(left, right):
        """Assert that two tables of runs hold the very same numbers."""
        left, right = (t.drop(columns="run_seconds").reset_index(drop=True) for t in (left, right))
        pd.testing.assert_frame_equal(left, right, check_exact=True)


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "my studies"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return Project(folder)
