"""The `lazy import`s in the user's own code, which are carried out before the code is inspected.

Otherwise a name would hold a placeholder in one process and a value in another, and what a module
does as it loads would reach only the runs that come after its first use.
"""

import sys
from contextlib import suppress
from types import LazyImportType, ModuleType
from typing import Any

from simstudy.keys.packages import is_local


def resolve_imports(*namespaces: dict[str, Any]) -> None:
    """Resolve those of these namespaces, and of every local module, new ones too.

    One that fails stays as it is. The run that uses it will say what is wrong.
    """
    done: set[int] = set()
    while waiting := [n for n in (*namespaces, *_of_local_modules()) if id(n) not in done]:
        for namespace in waiting:
            done.add(id(namespace))
            for name, value in list(namespace.items()):
                if type(value) is LazyImportType:
                    with suppress(Exception):
                        namespace[name] = value.resolve()


def _of_local_modules() -> list[dict[str, Any]]:
    modules = (m for m in list(sys.modules.values()) if issubclass(type(m), ModuleType))
    # `vars` would load a library's module that waits behind importlib's LazyLoader.
    namespaces = (object.__getattribute__(module, "__dict__") for module in modules)
    return [n for n in namespaces if is_local(str(n.get("__file__") or "<frozen"))]
