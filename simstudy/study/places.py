"""Where simstudy's own files are, and which file a command line means by STUDY."""

import os
from pathlib import Path

from simstudy.study.errors import StudyError, suggest

PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflows inside the package; a checkout has them beside it.
WORKFLOWS = next(p for p in (PACKAGE / "workflows", PACKAGE.parent / "workflows") if p.is_dir())


def shipped() -> dict[str, Path]:
    """The studies that come with simstudy."""
    return {path.stem: path for path in sorted(WORKFLOWS.glob("*.py"))}


def locate(study: str) -> Path:
    """The file that STUDY means on a command line."""
    for path in (Path(study), Path(f"{study}.py"), shipped().get(study)):
        if path and path.is_file():
            return Path(os.path.normpath(path.absolute()))
    choices = [*shipped(), *(path.name for path in Path().glob("*.py"))]
    raise StudyError(f"{study!r} is neither a file nor a shipped study. {suggest(study, choices)}")


def argument_for(file: Path, start: Path = Path()) -> str:
    """How a command line in the folder `start` names this study file."""
    return file.stem if file.parent == WORKFLOWS else os.path.relpath(file, start)


def python_path() -> str:
    """PYTHONPATH for a child process, so that it imports this very simstudy."""
    in_checkout = WORKFLOWS.parent != PACKAGE
    folders = [str(PACKAGE.parent) * in_checkout, *os.environ.get("PYTHONPATH", "").split(":")]
    return ":".join(dict.fromkeys(filter(None, folders)))
