import importlib
import importlib.util
import shutil
import subprocess
import textwrap
from importlib.metadata import version

import pytest

from simstudy.study.errors import StartAgain


@pytest.fixture(autouse=True, scope="session")
def _needs_r():
    if not (shutil.which("R") and importlib.util.find_spec("rpy2")):
        pytest.skip("needs R and simstudy[r]")
    is_old = subprocess.check_output(["Rscript", "-e", "cat(getRversion() < '4.5')"]) == b"TRUE"
    if is_old and version("rpy2-rinterface") != "3.6.5":
        pytest.skip("an R older than 4.5 needs rpy2-rinterface 3.6.5")


@pytest.fixture(scope="session")
def r_in_this_process(_needs_r):
    try:
        importlib.import_module("simstudy.r.embedded")
    except StartAgain as needed:
        pytest.skip(str(needed))


@pytest.fixture
def in_r(project):
    """Writes methods.R, and a study with the given declarations of its functions."""

    def write(code, declarations, **options):
        (project.folder / "methods.R").write_text(textwrap.dedent(code))
        head = 'from simstudy import r\ndef R(name): return r.function("methods.R", name)\n'
        return project.write(head + textwrap.dedent(declarations), **options)

    return write
