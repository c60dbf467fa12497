"""Looking closely at single calls, to tell whether they repeat and whether they should."""

from collections.abc import Callable
from typing import Any

import numpy as np

from simstudy.engine.calling import global_streams, outputs
from simstudy.keys.digests import digest
from simstudy.keys.values import fingerprint
from simstudy.store.columns import Absent, Columns
from simstudy.store.pieces import Traced
from simstudy.study import streams
from simstudy.study.roles import Role

MANY = 5  # So many different fractions are not the same twice by chance.


def begin(role: Role, rng: Any) -> Callable[[Any], Traced]:
    """Call this before a call, and what it returns after it."""
    shared = streams.GLOBALS.values()
    drew, touched = streams.drawn_from([rng] if rng else []), streams.drawn_from(shared)
    before, forked = list(map(streams.state, shared)), global_streams.watch_forks()

    def finish(result: Any) -> Traced:
        named = {role.name: result} if role.kind == "metric" else result
        changed = [now for now in map(streams.state, shared) if now not in before]
        data = [value for name, value in named.items() if name != "truth" and value is not None]
        return Traced(
            {name: fingerprint(value) for name, value in named.items()},
            not all(map(outputs.is_scalar, data)),
            _are_continuous([value for value in data if not isinstance(value, float)]),
            drew() or forked() or global_streams.has_numba(),
            digest(repr(changed)) if touched() else "",
        )

    return finish


def require_same(role: Role, first: Columns, second: Columns) -> None:
    """Raise if the same calls gave other plain data the second time."""
    for name in (name for name in first if not role.options.may_vary(name)):
        for one, other in zip(first[name], second.get(name, ()), strict=False):
            if one is not Absent and other is not Absent:
                found = fingerprint(one)
                if found.plain and found != fingerprint(other):
                    raise role.unrepeatable(name)


def _are_continuous(values: list[Any]) -> bool:
    """Whether these are arrays or frames, and each of their columns holds many fractions."""
    for value in values:
        array = np.asarray(value) if hasattr(value, "__array__") else np.empty(0)
        if array.dtype.kind != "f" or array.size < MANY:
            return False
        columns = array.reshape(len(array), -1).T
        if any(len(set(column[column % 1 != 0].tolist())) < MANY for column in columns):
            return False
    return bool(values)
