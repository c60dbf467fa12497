"""The settings that a notebook has made in libraries, as far as its history of cells tells."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from simstudy.keys import syntax
from simstudy.keys.modules import Namespace

# Workers get the first two from the process as it is now. The others change no number.
_LEFT_OUT = {"os", "sys", "warnings", "logging", "matplotlib", "seaborn", "IPython"}


class Statement(NamedTuple):
    """A top-level statement that sets something in a library, and the values that it names."""

    text: str
    values: dict[str, Any]

    @classmethod
    def of(cls, text: str, namespace: Namespace) -> "Statement":
        """The statement with the values that its names have now."""
        used = syntax.names_used(ast.parse(text)) & namespace.keys()
        return cls(text, {name: namespace[name] for name in sorted(used)})


def settings_in_cells(namespace: Namespace) -> list[Statement]:
    """Calls such as `torch.set_default_dtype(...)`, and the present value of each `mp.dps = `."""
    statements = [each for cell in namespace.get("_ih", ()) for each in _statements(cell)]
    libraries = set(_library_names(statements)) & namespace.keys()
    calls: dict[str, Statement] = {}
    assigned: dict[str, Statement] = {}
    for statement in statements:
        if (called := syntax.setting_call(statement)) and syntax.root(called) in libraries:
            calls.pop(text := ast.unparse(called), None)  # The latest comes last.
            calls[text] = Statement.of(text, namespace)
        for target in _targets(statement):
            if syntax.root(target) in libraries:
                with suppress(Exception):  # The cell may have failed.
                    found = Statement.of(f"{(text := ast.unparse(target))} = __value", namespace)
                    found.values["__value"] = eval(text, dict(found.values))
                    assigned[text] = found
    return [each for each in (*calls.values(), *assigned.values()) if "display." not in each.text]


@lru_cache(maxsize=4096)
def _statements(cell: str) -> list[ast.stmt]:
    try:
        return ast.parse(cell).body
    except (SyntaxError, ValueError):
        return []


def _library_names(statements: list[ast.stmt]) -> Iterator[str]:
    for statement in statements:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias, dotted in zip(statement.names, syntax.imports(statement), strict=True):
                if dotted.partition(".")[0] not in _LEFT_OUT:
                    yield alias.asname or alias.name.partition(".")[0]


@lru_cache(maxsize=16384)
def _targets(statement: ast.stmt) -> list[ast.expr]:
    parts = (p for p in ast.walk(statement) if isinstance(p, ast.Attribute | ast.Subscript))
    return [part for part in parts if isinstance(part.ctx, ast.Store)]
