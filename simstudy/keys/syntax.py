"""What a module's text says, without its comments, docstrings and study decorators."""

import ast
import itertools
import re
import symtable
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from types import CodeType

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTERS = ("import_module", "__import__")
UNKNOWN = "*"  # Stands for a part of a path that is known only when the code runs.
_CONFIGURES = re.compile(r"(re)?set(?!diff|xor)|config|use|(simple)?filter|enable|disable|register")
COMPUTED = "?"  # Stands for a module whose name is known only when the code runs.


class Syntax:
    """One module, given the names under which it knows a `Study`."""

    def __init__(self, text: str, studies: frozenset[str]) -> None:
        self.text, self.studies = text, studies
        self.tree = ast.parse(text)
        self._functions: dict[tuple[str, int], list[ast.AST]] = defaultdict(list)
        for node in list(ast.walk(self.tree)):
            if isinstance(node, ast.Lambda):
                self._functions["<lambda>", node.lineno].append(node)
            if isinstance(node, _DEFINITIONS):
                first = min(part.lineno for part in (node, *node.decorator_list))
                self._functions[node.name, first].append(node)
                node.decorator_list = [d for d in node.decorator_list if not self._declares(d)]
            if (
                isinstance(node, (*_DEFINITIONS, ast.Module))
                and ast.get_docstring(node) is not None
            ):
                node.body = node.body[1:] or [ast.Pass()]

    def nodes_of(self, code: CodeType) -> list[ast.AST]:
        """A function's definition; for a lambda, all that begin on its line."""
        return self._functions.get((code.co_name, code.co_firstlineno), [])

    def compiles_to(self, code: CodeType) -> bool:
        """Whether this text is what the running code was made from."""
        return code in self._codes

    @cached_property
    def _codes(self) -> list[CodeType]:
        codes = [compile(self.text, "", "exec", dont_inherit=True)]
        for code in codes:
            codes.extend(c for c in code.co_consts if isinstance(c, CodeType))
        return codes

    @cached_property
    def definitions(self) -> dict[str, list[ast.stmt]]:
        """For each top-level name, the statements that bind it or might change it."""
        found = defaultdict(list)
        for whole in self.tree.body:
            for statement in _one_import_each(whole):
                for name in self._touches(statement):
                    found[name].append(statement)
        return dict(found)

    @cached_property
    def effects(self) -> list[ast.stmt]:
        """The top-level statements that may change how any function behaves.

        An example is a call that configures a library. Definitions, imports, assignments to a name
        and changes to this module's own variables reach only the functions that use those names.
        """
        imported = {
            alias.asname or alias.name.partition(".")[0]
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Import | ast.ImportFrom)
            for alias in node.names
        }
        parts = list(ast.walk(self.tree))
        bound = {p.id for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)}
        bound |= {p.name for p in parts if isinstance(p, _DEFINITIONS)}
        variables = (self.definitions.keys() | bound) - imported
        return [s for s in self.tree.body if not _is_main(s) and self._has_effect(s, variables)]

    def settings_before(self, line: float) -> list[ast.stmt]:
        """Those of the effects above a line that only set something, and so can be run again."""
        above = (s for s in self.effects if (s.end_lineno or 0) < line)
        return [s for s in above if setting_call(s) or _is_plain_assignment(s)]

    def _has_effect(self, node: ast.AST, variables: set[str]) -> bool:
        if isinstance(node, _DEFINITIONS):
            return False
        if isinstance(node, ast.Expr):
            called = node.value.func if isinstance(node.value, ast.Call) else None
            if called is None or names_used(node) & self.studies:
                return False
            if _calls(node.value, "print", "mkdir", "makedirs") or root(called) == "logging":
                return False
            return not (isinstance(called, ast.Attribute) and root(called) in variables)
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            return root(node) not in variables
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            of_a_library = root(node.value) in self.definitions.keys() - variables
            if of_a_library and _sets(node.value):
                return True
        return any(self._has_effect(part, variables) for part in ast.iter_child_nodes(node))

    @cached_property
    def has_main_guard(self) -> bool:
        """Whether part of the module runs only when it is a script."""
        return any(map(_is_main, self.tree.body))

    def _touches(self, statement: ast.stmt) -> set[str]:
        if isinstance(statement, _DEFINITIONS):
            # `@f.register` changes f, but `@functools.cache` changes no module.
            owners = {root(d) for d in statement.decorator_list if ".register" in ast.unparse(d)}
            return {statement.name, *owners}
        if isinstance(statement, ast.Import | ast.ImportFrom):
            alias = statement.names[0]
            return {alias.asname or alias.name.partition(".")[0]}
        if _is_main(statement):
            return set()
        symbols = symtable.symtable(ast.unparse(statement), "", "exec").get_symbols()
        bound = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
        if names_used(statement) & self.studies:
            return bound if isinstance(statement, ast.Assign) else set()
        return bound.union(_changed(statement))

    def _declares(self, decorator: ast.expr) -> bool:
        called = decorator.func if isinstance(decorator, ast.Call) else decorator
        return isinstance(called, ast.Attribute) and ast.unparse(called.value) in self.studies


parse = lru_cache(maxsize=256)(Syntax)


def setting_call(statement: ast.stmt) -> ast.Call | None:
    """The call that a statement makes, if its name says that it sets something."""
    match statement:
        case (
            ast.Expr(value=ast.Call() as call)
            | ast.Assign(targets=[ast.Name()], value=ast.Call() as call)
        ):
            return call if _sets(call) else None
    return None


def _sets(call: ast.Call) -> bool:
    """`pd.set_option(...)` does; `pd.read_csv(...).set_index(...)` only makes a value."""
    first, *others = parts = ast.unparse(call.func).split(".")
    named = first.startswith("set_") or first == "config" or any(map(_CONFIGURES.match, others))
    return named and all(map(str.isidentifier, parts))


def _is_plain_assignment(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign(targets=[ast.Name()], value=ast.Call()):
            return False
    return isinstance(statement, ast.Assign)


def _is_main(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__name__" in names_used(statement.test)


@lru_cache(maxsize=4096)
def names_used(node: ast.AST) -> set[str]:
    """The global names that this code reads; its arguments and local names are none."""
    tables = [symtable.symtable(ast.unparse(node), "", "exec")]
    for table in tables:
        tables.extend(table.get_children())
    symbols = (symbol for table in tables for symbol in table.get_symbols())
    return {s.get_name() for s in symbols if s.is_global() and s.is_referenced()}


def texts(node: ast.AST) -> Iterator[tuple[str, bool]]:
    """The strings in this code, and whether the words of each may name variables.

    Those of a formula or a query may. Those of a dict's key or of a message do not.
    """
    labels: set[ast.AST | None] = set()
    for part in ast.walk(node):
        if isinstance(part, ast.Dict):
            labels.update(part.keys)
        elif isinstance(part, ast.Subscript):
            labels.add(part.slice)
        elif isinstance(part, ast.Assert) and part.msg:
            labels.update(ast.walk(part.msg))
        elif isinstance(part, ast.Raise) or _calls(part, "print", "warn"):
            labels.update(ast.walk(part))
        elif isinstance(part, ast.Constant) and type(part.value) is str:
            yield part.value, part not in labels


def path_templates(node: ast.AST) -> Iterator[str]:
    """The paths that this code puts together, with `{name}` where a variable is filled in.

    Examples are `f"{site}.csv"` and `HERE / "data" / "a.csv"`, less its first part.
    """
    for part in ast.walk(node):
        parts: list[ast.expr] = (
            [part] if isinstance(part, ast.JoinedStr | ast.BinOp | ast.Call) else []
        )
        if isinstance(part, ast.Call) and _calls(part, "join", "Path", "joinpath"):
            parts = part.args
        while isinstance(part, ast.BinOp) and isinstance(part.op, ast.Div):
            parts, part = [part.right, *(p for p in parts if p is not part)], part.left
        known = list(itertools.takewhile(bool, map(_template, reversed(parts))))
        if known:
            yield "/".join(reversed(known))


def _template(node: ast.expr) -> str:
    match node:
        case ast.Constant(value=str(text)):
            return text.replace("{", "{{").replace("}", "}}")
        case ast.FormattedValue(value=ast.Name(id=name), format_spec=spec):
            return f"{{{name}:{_template(spec) if spec else ''}}}"
        case ast.FormattedValue():
            return UNKNOWN
        case ast.JoinedStr(values=values):
            return "".join(map(_template, values))
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            sides = [_template(side) for side in (left, right)]
            return "".join(side or UNKNOWN for side in sides) if any(sides) else ""
        case ast.BinOp(left=ast.Constant(value=str()) as text, op=ast.Mod()):
            return re.sub(r"%[\d.]*[a-z]", UNKNOWN, _template(text))
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format")):
            return re.sub(r"\{[^{}]*\}", UNKNOWN, text).replace("{", "").replace("}", "")
    return ""


def _calls(node: ast.AST, *names: str) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in names


def attributes(node: ast.AST, name: str) -> set[str]:
    """The attributes of a name that this code reads."""
    parts = (part for part in ast.walk(node) if isinstance(part, ast.Attribute))
    return {part.attr for part in parts if ast.unparse(part.value) == name}


def _changed(statement: ast.stmt) -> Iterator[str]:
    """The names that a statement assigns into, or calls a method of for its effect."""
    for part in ast.walk(statement):
        if isinstance(part, ast.Attribute | ast.Subscript) and not isinstance(part.ctx, ast.Load):
            yield root(part)
        elif isinstance(part, ast.Expr) and isinstance(
            getattr(part.value, "func", None), ast.Attribute
        ):
            yield root(part.value)


def root(node: ast.AST) -> str:
    """The name with which an expression such as `a.b[0].c()` begins."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def imports(node: ast.AST) -> Iterator[str]:
    """Dotted names of all that this code imports, at any depth; relative ones begin with dots."""
    for part in ast.walk(node):
        if isinstance(part, ast.Import):
            yield from (alias.name for alias in part.names)
        elif isinstance(part, ast.ImportFrom):
            stem = "." * part.level + (f"{part.module}." if part.module else "")
            yield from (stem + alias.name for alias in part.names)
        elif isinstance(part, ast.Call) and ast.unparse(part.func).endswith(_IMPORTERS):
            named = part.args and isinstance(part.args[0], ast.Constant)
            yield str(ast.literal_eval(part.args[0])) if named else COMPUTED


def _one_import_each(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.Import):
        return [ast.Import([alias]) for alias in statement.names]
    if isinstance(statement, ast.ImportFrom):
        return [ast.ImportFrom(statement.module, [a], statement.level) for a in statement.names]
    return [statement]
