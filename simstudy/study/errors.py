"""Errors that speak of the user's study, not of simstudy's insides."""

import difflib
import errno
import traceback
from collections.abc import Iterable
from pathlib import Path

CLOSE = 0.75  # Two names so alike are taken for one name and a slip.
_PACKAGE = Path(__file__).parents[1]
_OURS = (
    *(f"{_PACKAGE / part}/" for part in ("engine", "keys", "store", "study", "r")),
    "<frozen importlib",
)


class StudyError(ValueError):
    """A mistake in a study, or something else that the user can put right.

    Its text is the whole message, with the file and line where there is one.

    Examples
    --------
    >>> from simstudy import Study
    >>> try:
    ...     Study("centre", level=95)
    ... except StudyError as mistake:
    ...     print(mistake)
    level must be between 0 and 1, such as 0.95, not 95
    """


class StartAgain(StudyError):
    """The study can be loaded only by a process that was started with these `variables`."""

    variables: dict[str, str]


def nearest(name: str, valid: Iterable[str], cutoff: float = 0.5) -> str | None:
    """The valid name that is most like this one, if any is like it."""
    lowered = {choice.lower(): choice for choice in sorted(valid)}
    near = difflib.get_close_matches(name.lower(), lowered, n=1, cutoff=cutoff)
    return lowered[near[0]] if near else None


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence with the nearest valid name, if any is near, and the choices."""
    choices = sorted(valid)
    guess = f"Did you mean {near!r}? " if (near := nearest(name, choices)) else ""
    return f"{guess}Available: {', '.join(choices) or 'nothing'}."


def users_traceback(error: BaseException) -> str:
    """The traceback without the frames that only call the user's code."""
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith(_OURS)]
    return "".join(trace.format()).rstrip()


def explain(error: Exception) -> str:
    """The message for an error that is the user's or the machine's, and no fault in simstudy."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    advice = " Free some space and run the same command: finished runs are kept." if full else ""
    return f"{place}{error.strerror}.{advice}"
