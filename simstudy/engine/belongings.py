"""The files that a study needs on another machine: its code and its data."""

import os
import re
import sys
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from simstudy.engine.supervisor import Supervisor
from simstudy.keys import inputs, source
from simstudy.keys.inspection import reach_of
from simstudy.keys.packages import is_local
from simstudy.study.definition import Definition
from simstudy.study.errors import StudyError

OUTSIDE = (
    "The study uses files outside its folder, which it would not find on another machine:\n{}\n"
    "Copy them into {}, give their paths from there, and run the study again in that folder. "
    "A module may instead be installed as a package."
)
_UNWATCHED = ("figure", "measure", "exclusion")  # What these read is in no record.


class Belongings(NamedTuple):
    """Paths from the study's folder. Of the `listed` ones, only the names were used."""

    code: list[str]
    data: list[str]
    listed: list[str]


def belongings(supervisor: Supervisor, read: Collection[str]) -> Belongings:
    """Those of a study that read these inputs. Raises if a copy of its folder would not do."""
    folder, name = supervisor.study.folder, supervisor.study.name
    code, named = supervisor.pool[0].ask("call", f"{__name__}:files_in_reach")
    ours = [_absolute(supervisor.out / kind / name) for kind in ("results", "figures")]
    data = {path for path in named if not any(map(path.is_relative_to, ours))}
    data |= {_absolute(path) for each in read for path in inputs.files_of(each, folder)}
    data = {path for path in data - code if path.is_relative_to(folder) or not _is_program(path)}
    if outside := sorted(path for path in code | data if not path.is_relative_to(folder)):
        raise StudyError(OUTSIDE.format("\n".join(f"  {path}" for path in outside), folder))
    spelled_out = re.compile(re.escape(os.fsencode(folder)) + rb"""[/"']""")
    for file in sorted(file for file in code if spelled_out.search(file.read_bytes())):
        raise StudyError(
            f"{file.relative_to(folder)} holds the path {folder}, which another machine lacks. "
            "Give paths from the study's folder, and run the study again."
        )
    patterns = (each.removeprefix("list:") for each in read if each.startswith("list:"))
    listed = {
        _absolute(folder / n) for pattern in patterns for n in inputs.listing(pattern, folder)
    }
    groups = (code, data, {path for path in listed - code - data if path.is_relative_to(folder)})
    return Belongings(*(sorted(str(p.relative_to(folder)) for p in group) for group in groups))


def files_in_reach(study: Definition) -> tuple[set[Path], set[Path]]:
    """In a worker: the files of the study's code, and those in its folder that figures name."""
    code, named = set[str](), set[Path]()
    for role in study.roles:
        reach = reach_of(study, role)
        reach.describe([role.function, role.options.where])
        reach.finish()  # It imports the local modules, also those that only figures import.
        code |= {getattr(sys.modules.get(name), "__file__", "") for name in reach.modules.local}
        if role.kind in _UNWATCHED:
            named |= {_absolute(study.folder / text) for text in reach.files}
    return (
        {_absolute(file) for file in (*code, *source.snapshot()) if file and is_local(file)},
        {path for path in named if path.is_relative_to(study.folder) and os.path.isfile(path)},  # noqa: PTH113  A string may be too long for a name.
    )


def _is_program(path: Path) -> bool:
    return path.parent.name == "bin" and os.access(path, os.X_OK)


def _absolute(path: str | Path) -> Path:
    return Path(os.path.normpath(Path(path).absolute()))
