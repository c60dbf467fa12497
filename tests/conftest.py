import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

from simstudy.study.code import source
from simstudy.study.design import Design
from simstudy.study.plan import Plan

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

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

    def load(self):
        """The study, as a new process would see it."""
        source._frozen = None
        for name, module in list(sys.modules.items()):
            if self.folder.name in str(getattr(module, "__dict__", {}).get("__file__")):
                del sys.modules[name]
        sys.path_importer_cache.pop(str(self.folder), None)
        return source.load(self.file)

    def run(self, **options):
        return self.load().run(**options)

    def plan(self, **options):
        return Plan(Design(self.load(), Path(), **options))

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
        assert f'File "{source.PACKAGE}' not in said, said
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
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    monkeypatch.setattr(source, "_frozen", None)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return Project(folder)
