"""The text of the user's own files, frozen so that the text that runs is the text in the keys."""

import importlib.util
import linecache
from collections.abc import Mapping
from pathlib import Path

_frozen: dict[str, str] | None = None


def freeze(texts: Mapping[str, str]) -> None:
    """From now on, read each file only once, and take these texts in place of the files."""
    global _frozen
    _frozen = dict(texts)


def text_of(file: str) -> str:
    """The source of a file or of a notebook's cell; empty if there is none."""
    if _frozen is not None and file in _frozen:
        return _frozen[file]
    if not Path(file).is_file():
        return "".join(linecache.getlines(file))
    text = importlib.util.decode_source(Path(file).read_bytes())
    if _frozen is not None:
        _frozen[file] = text
    return text


def is_frozen() -> bool:
    """Whether `freeze` has been called, as it has in a worker that loads a study's file."""
    return _frozen is not None


def keep(texts: Mapping[str, str]) -> None:
    """Freeze these texts too, which something else has read."""
    assert _frozen is not None
    _frozen.update(texts)


def snapshot() -> dict[str, str]:
    """Every text that was read since `freeze`, for other processes to load in turn."""
    return dict(_frozen or {})
