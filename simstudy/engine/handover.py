"""Handing a study that lives in this process, as in a notebook or a script, to fresh workers."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import LazyImportType
from typing import Any

from simstudy.engine import loading, pickling
from simstudy.engine.origin import Loaded, Origin
from simstudy.engine.pool import Pool, interruptible
from simstudy.keys.digests import digest
from simstudy.keys.inspection import inspect_study
from simstudy.keys.lazy import resolve_imports
from simstudy.keys.machine import machine
from simstudy.keys.modules import syntax_of
from simstudy.keys.packages import is_local
from simstudy.study.checks import check_study
from simstudy.study.definition import Definition
from simstudy.study.errors import StudyError


@contextmanager
def pool_for(study: Definition, jobs: int) -> Iterator[Pool]:
    """Workers that have the study as it is now: from its file if that gives the same."""
    if loading.is_loading():
        raise StudyError('study.run() belongs under `if __name__ == "__main__":` in a study file.')
    check_study(study)
    names = _namespace(study)
    resolve_imports(names)
    with interruptible():
        if study.file and _is_safe_to_load(names):
            with Pool(Origin(study.file, path=sys.path), jobs) as pool:
                pool.start(2)
                here = Loaded(study.outline(), inspect_study(study, names)[0], {}, machine())
                if _loads_the_same(pool, here):
                    yield pool
                    return
        codes = inspect_study(study, names)[0]
        dotted = {name for code in codes.values() for name in code.imports}
        imported = dotted | {name.rpartition(".")[0] for name in dotted}
        imported |= {getattr(role.function, "__module__", "") for role in study.roles}
        modules = [sys.modules[name] for name in imported & sys.modules.keys() - {"__main__"}]
        local = [m for m in modules if is_local(getattr(m, "__file__", None) or "<frozen")]
        statements, has_others = pickling.statements_to_repeat([*map(vars, local), names])
        if has_others:  # Workers that load the file see those effects, and so compute other runs.
            codes = {n: replace(c, digest=digest(c.digest, "pickled")) for n, c in codes.items()}
        reached = {name for code in codes.values() for name in code.names} & names.keys()
        if failed := sorted(name for name in reached if type(names[name]) is LazyImportType):
            raise StudyError(f"The lazy import of {failed[0]!r} fails. Use that name to see why.")
        pickled = pickling.to_pickle(study, local, statements, {n: names[n] for n in reached})
        with Pool(Origin(study.file, {}, pickled, codes, sys.path), jobs) as pool:
            pool.start(2)
            yield pool


def _namespace(study: Definition) -> dict[str, Any]:
    """The global names of the file or notebook that made the study."""
    for role in study.roles:
        names = getattr(inspect.unwrap(role.function), "__globals__", {})
        if any(value is study for value in list(names.values())):
            return names
    modules = (vars(module) for module in list(sys.modules.values()) if hasattr(module, "__dict__"))
    return next((n for n in modules if study.file and n.get("__file__") == str(study.file)), {})


def _is_safe_to_load(names: dict[str, Any]) -> bool:
    """A script without a main guard would do all that it does once more in every worker."""
    if (
        not any(isinstance(value, Definition) for value in names.values())
        or "__file__" not in names
    ):
        return False
    return names["__name__"] != "__main__" or syntax_of(names["__file__"], names).has_main_guard


def _loads_the_same(pool: Pool, here: Loaded) -> bool:
    try:
        there = pool.loaded()
    except StudyError:
        return False
    pool[1].loaded()  # Two loads that differ from each other are refused.
    settings = [
        {n: v for n, v in vars(each.study).items() if n != "roles"} for each in (here, there)
    ]
    options = [[(str(r), r.options) for r in each.study.roles] for each in (here, there)]
    digests = [[(c.digest, c.condition) for c in each.codes.values()] for each in (here, there)]
    return all(a == b for a, b in (settings, options, digests)) and not here.difference(there)
