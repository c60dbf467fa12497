"""The digests of all a study's functions, as one process has loaded them."""

import inspect
import os
import textwrap
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from simstudy.keys import libraries
from simstudy.keys.cells import settings_in_cells
from simstudy.keys.code import Code
from simstudy.keys.digests import digest
from simstudy.keys.modules import Namespace
from simstudy.keys.reach import Reach
from simstudy.keys.scripts import ScriptFunction
from simstudy.study import levels
from simstudy.study.definition import Definition
from simstudy.study.estimator import is_estimator
from simstudy.study.roles import Role

MAX_HELPERS = 40


@dataclass
class Found:
    """Live objects that were met on the way: random generators, and cached functions."""

    streams: list[Any] = field(default_factory=list)
    caches: list[Any] = field(default_factory=list)


def inspect_study(study: Definition, namespace: Namespace) -> tuple[dict[str, Code], Found]:
    """The code of each function, by names such as "method 'mean'"."""
    found, codes = Found(), {}
    # A notebook has no top-level statements to go by, so libraries are asked for their state.
    settings = {} if "__file__" in namespace else libraries.unusual_settings()
    for drawing in {role.kind == "figure" for role in study.roles}:
        effects = Reach(study, namespace)
        effects.add_effects(namespace, drawing)
        in_cells = [effects.describe(list(each)) for each in settings_in_cells(namespace)]
        shared = [effects.finish(), sorted(effects.digits), settings, *in_cells]
        for role in (role for role in study.roles if (role.kind == "figure") == drawing):
            codes[str(role)] = _inspect(study, role, effects, shared, found)
    return codes, found


def reach_of(study: Definition, role: Role) -> Reach:
    """An empty reach, in which strings name the variables of this function's module."""
    return Reach(study, getattr(inspect.unwrap(role.function), "__globals__", {}))


def _inspect(study: Definition, role: Role, effects: Reach, shared: Any, found: Found) -> Code:
    reach = reach_of(study, role)
    # Planning must not wait for the imports of a module that only draws.
    described = [reach.describe(role.function), reach.finish(role.kind != "figure")]
    of_levels = {}
    for level in (
        v for given in role.factors.values() for v in given if isinstance(v, str | tuple)
    ):
        own = reach_of(study, role)
        parts = [own.describe(level), own.finish()]
        reach.files |= own.files
        reach.words |= own.words
        if own.facts or own.functions:
            of_levels[levels.identity(level)] = digest(parts, own.modules.versions)
    condition = reach_of(study, role)
    found.streams += reach.streams
    found.caches += reach.caches
    scripts = {
        os.path.relpath(path, study.folder): checksum
        for script in reach.scripts + effects.scripts
        for path, checksum in script.checksums.items()
    }
    return Code(
        digest=digest(described, shared),
        digits=digest(sorted(reach.digits)),
        sourceless=reach.sourceless or bool(reach.unreadable) or reach.modules.unknown,
        packages=effects.modules.versions | reach.modules.versions,
        imports=frozenset(reach.modules.names),
        names={
            name: digest(sorted(facts)) for name, facts in (effects.facts | reach.facts).items()
        },
        levels=of_levels,
        condition=digest(condition.describe(role.options.where), condition.finish()),
        functions=frozenset(f.__code__.co_qualname for f in reach.functions),
        files=frozenset(
            f for f in reach.files | effects.files if os.path.normpath(f) not in scripts
        ),
        variables=frozenset(reach.words if reach.reads_environment else ()),
        scripts=scripts,
        seeds=reach.seeds or _has_seed(role),
        estimator=is_estimator(role),
        doc=inspect.getdoc(role.function) or "",
        source=_source(role.function),
        helpers=_helpers(role, reach),
    )


def _has_seed(role: Role) -> bool:
    if not is_estimator(role):
        return False
    settings = role.function.estimator.get_params()  # type: ignore[attr-defined]
    return any(n.endswith("random_state") and v is not None for n, v in settings.items())


def _source(function: Any) -> str:
    if isinstance(function, ScriptFunction):
        return next(iter(function.script().sources.values()))
    with suppress(OSError, TypeError):
        if not function.__module__.startswith("simstudy."):
            return textwrap.dedent(inspect.getsource(function))
    return ""


def _helpers(role: Role, reach: Reach) -> list[dict[str, str]]:
    """The user's functions that this one calls, directly or through others."""
    by_name = {f.__qualname__: f for f in reach.functions if "<" not in f.__qualname__}
    called = [inspect.unwrap(role.function)]
    for function in called:
        codes = [function.__code__] if hasattr(function, "__code__") else []
        for code in codes:
            codes.extend(part for part in code.co_consts if inspect.iscode(part))
        names = {name for code in codes for name in code.co_names}
        called += [
            helper
            for name, helper in sorted(by_name.items())
            if names.intersection(name.split(".")) and helper not in called
        ]
    sources = {f.__qualname__: _source(f) for f in called[1:]}
    sources |= {name: text for script in reach.scripts for name, text in script.sources.items()}
    own = _source(role.function)
    return [{"name": n, "source": text} for n, text in sources.items() if text != own][:MAX_HELPERS]
