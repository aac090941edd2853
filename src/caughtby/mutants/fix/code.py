"""Questions about a piece of Python: whether it compiles, and whether another does the same."""

import ast
import re
import warnings
from collections.abc import Container, Iterable
from contextlib import suppress

from caughtby.mutants.named.anchor import without_comment
from caughtby.mutants.named.edits import NOT_PYTHON, parse

Function = ast.FunctionDef | ast.AsyncFunctionDef
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


def tree_of(text: str) -> ast.Module | None:
    """None unless it compiles: a stray `await` or `break` still parses."""
    with suppress(*NOT_PYTHON), warnings.catch_warnings(action="ignore"):
        compile(text, "", "exec", dont_inherit=True)
        return parse(text)
    return None


def code_lines(lines: Iterable[str]) -> list[str]:
    """Without comments, indentation and blank lines."""
    return [code for line in lines if (code := without_comment(line).strip())]


def tokens(lines: Iterable[str]) -> list[str]:
    """Less those that a formatter adds or takes away."""
    return re.findall(r"""\w+|[^\s()'",\\]""", " ".join(code_lines(lines)))


def first_line(node: ast.stmt) -> int:
    """Its index, counting decorators."""
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))) - 1


def is_remark(node: ast.AST) -> bool:
    """A docstring, `...` or `pass`."""
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def names_defined(node: ast.AST) -> list[str]:
    """By a statement that is there to define them."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.Import() | ast.ImportFrom():
            return [*map(bound_name, node.names)]
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) | ast.TypeAlias(name=target):
            parts = target.elts if isinstance(target, ast.Tuple) else [target]
            names = [getattr(part, "id", "") or getattr(part, "attr", "") for part in parts]
            return names if all(names) else []
    return []


def essence(text: str, without: Container[str] = (), keep: str = "") -> ast.Module | None:
    """Its tree, less remarks and the definitions of these names. None unless it compiles.

    A function called `keep` stays, as a variable in it may have its name.
    """
    tree = tree_of(text)
    pending: list[ast.AST] = [tree] if tree else []
    while pending:
        node = pending.pop()
        if isinstance(node, Function):
            _drop_parameters(node.args, without)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [alias for alias in node.names if bound_name(alias) not in without]
        for block in (getattr(node, field, []) for field in _BLOCKS):
            block[:] = [inner for inner in block if not _is_dropped(inner, without, keep)]
            pending += block
    return tree


def are_same(first: ast.AST | None, second: ast.AST | None) -> bool:
    with suppress(RecursionError):
        return bool(first and second and ast.compare(first, second))
    return False


def _is_dropped(node: ast.AST, names: Container[str], keep: str) -> bool:
    defined = names_defined(node) if getattr(node, "name", None) != keep else []
    return is_remark(node) or (bool(defined) and all(name in names for name in defined))


def _drop_parameters(args: ast.arguments, names: Container[str]) -> None:
    last = reversed([*args.posonlyargs, *args.args])
    defaults = zip(last, reversed(args.defaults), strict=False)
    args.defaults = [default for arg, default in defaults if arg.arg not in names]
    keywords = zip(args.kwonlyargs, args.kw_defaults, strict=True)
    args.kw_defaults = [default for arg, default in keywords if arg.arg not in names]
    for group in (args.posonlyargs, args.args, args.kwonlyargs):
        group[:] = [arg for arg in group if arg.arg not in names]
