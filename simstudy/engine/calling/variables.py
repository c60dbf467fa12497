"""Which environment variables the user's code asks for, and which a script does."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from simstudy.study.names import ONE_THREAD

EVENT = "simstudy.getenv"
LONGEST_SCRIPT = 1 << 20
# These tell one job or login from another. They are no settings of a study.
_OF_THE_JOB = (
    *("SLURM_", "PBS_", "LSB_", "SGE_", "JOB_", "SSH_", "CUDA_VISIBLE_DEVICES", "HOSTNAME"),
    *("TMP", "PYTEST_CURRENT", "PYTHONPATH", "PYTHONHASHSEED"),
)
OF_THE_SHELL = {"PATH", "PWD", "OLDPWD", "SHLVL", "_"}
_ASKED_IN_SCRIPT = re.compile(
    r"""(?:\$\{?|(?:getenv|environ|environ\.get|ENV)\s*[(\[{]\s*["']?)([A-Za-z_]\w*)"""
)


class _Environment(type(os.environ)):  # type: ignore[misc]
    """Announces each variable that is asked for by name, but not those of a whole copy."""

    listed: frozenset[str] | set[str] = frozenset()

    def __iter__(self) -> Iterator[str]:
        self.listed = set(super().__iter__())
        return super().__iter__()

    def __getitem__(self, name: str) -> str:
        if isinstance(self.listed, set) and name in self.listed:
            self.listed.discard(name)
        else:
            sys.audit(EVENT, name)
        return super().__getitem__(name)


def announce() -> None:
    """From now on, asking `os.environ` for a variable raises the audit event `EVENT`."""
    os.environ.__class__ = _Environment


def is_setting(name: str) -> bool:
    """Whether a variable may be a setting of the study."""
    return not name.startswith(_OF_THE_JOB) and name not in ONE_THREAD


def in_text(text: str) -> set[str]:
    """The variables that a command or a script asks for, as in `$CUT` or `getenv("CUT")`."""
    return set(_ASKED_IN_SCRIPT.findall(text)) - OF_THE_SHELL


def in_script(path: Path) -> set[str]:
    """The same for a file, if it may be a script."""
    if path.stat().st_size > LONGEST_SCRIPT:
        return set()
    text = path.read_text("latin-1")
    return set() if "\0" in text else in_text(text)
