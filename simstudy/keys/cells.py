"""The settings that a notebook's cells have made in libraries that `libraries` does not know."""

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from simstudy.keys import syntax
from simstudy.keys.libraries import LIBRARIES
from simstudy.keys.modules import Namespace

# Workers get the settings of the first three from this process. The others' change no number.
_LEFT_OUT = {"os", "sys", "polars", "warnings", "logging", "matplotlib", "pylab", "seaborn"}
_LEFT_OUT |= {"plotly", "IPython", *LIBRARIES}
_OF_PANDAS = re.compile(r"mode\.|future\.|compute\.")  # Its other options are for display.


class Statement(NamedTuple):
    """A top-level statement that sets something in a library, and the values that it names."""

    text: str
    values: dict[str, Any]

    @classmethod
    def of(cls, text: str, namespace: Namespace) -> Statement:
        """The statement with the values that its names have now."""
        used = syntax.names_used(ast.parse(text)) & namespace.keys()
        return cls(text, {name: namespace[name] for name in sorted(used)})


def settings_in_cells(namespace: Namespace) -> list[Statement]:
    """Calls such as `keras.config.set_floatx(...)`; then each `config.x = ` with today's value."""
    calls: dict[str, Statement] = {}
    assigned: dict[str, Statement] = {}
    homes = _libraries(namespace)

    def matters(node: ast.expr) -> bool:
        if (home := homes.get(syntax.root(node))) == "pandas":
            return bool(_OF_PANDAS.search(ast.unparse(node)))
        return home is not None and home not in _LEFT_OUT

    for statement in _history(namespace):
        if (called := syntax.setting_call(statement)) and matters(called):
            calls.pop(text := ast.unparse(called), None)  # The latest comes last.
            calls[text] = Statement.of(text, namespace)
        for text in map(ast.unparse, filter(matters, _targets(statement))):
            found = Statement.of(f"{text} = __value", namespace)
            with suppress(Exception):  # The cell may have failed.
                found.values["__value"] = eval(text, dict(found.values))
                assigned[text] = found
    return [*calls.values(), *assigned.values()]


def _libraries(namespace: Namespace) -> dict[str, str]:
    """The names that still hold what a cell imported, each with its package."""
    found = {}
    for name, module, attribute in _imports(_history(namespace), namespace):
        value = sys.modules.get(module)
        value = vars(value).get(attribute) if value and attribute else value
        if value is not None and namespace.get(name) is value:
            found[name] = module.partition(".")[0]
    return found


def _history(namespace: Namespace) -> list[ast.stmt]:
    return [statement for cell in namespace.get("_ih", ()) for statement in _statements(cell)]


@lru_cache(maxsize=4096)
def _statements(cell: str) -> list[ast.stmt]:
    try:
        return ast.parse(cell).body
    except SyntaxError, ValueError:
        return []


def _imports(statements: list[ast.stmt], namespace: Namespace) -> Iterator[tuple[str, str, str]]:
    for statement in statements:
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                yield alias.asname or module, module, ""
        elif isinstance(statement, ast.ImportFrom) and (module := statement.module or ""):
            for alias in statement.names:
                names = [n for n in namespace if n[0] != "_"] if alias.name == "*" else [alias.name]
                yield from ((alias.asname or name, module, name) for name in names)


@lru_cache(maxsize=16384)
def _targets(statement: ast.stmt) -> list[ast.expr]:
    parts = (p for p in ast.walk(statement) if isinstance(p, ast.Attribute | ast.Subscript))
    return [part for part in parts if isinstance(part.ctx, ast.Store)]
