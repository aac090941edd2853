"""Finds the expression around an edit whose value can be worked out twice, with no effect on the program.

Wherever it has the same value with the edit as without, the mutant does nothing. See tracing/values.py.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from caughtby.engine.plan.probes import ProbedFile, compiling
from caughtby.model.mutant import Edit

PURE_FUNCTIONS = ("len", "min", "max", "abs", "int", "bool", "str")
PURE_METHODS = {"get", *(name for name in dir(str) if name[0] != "_")}
_CHEAP_OPERATORS = ast.Add | ast.Sub | ast.BitAnd | ast.BitOr  # a mutant cannot make these take long
_PLAIN_PARTS = (
    ast.Constant
    | ast.BoolOp
    | ast.Compare
    | ast.UnaryOp
    | ast.IfExp
    | ast.Subscript
    | ast.Slice
    | ast.Tuple
    | ast.List
    | ast.Set
)
_NOT_ENTERED = ast.stmt | ast.Lambda | ast.JoinedStr | ast.pattern  # their parts cannot be wrapped as text


@dataclass(frozen=True)
class Expression:
    start: int
    end: int
    is_condition: bool  # only its truth matters
    names: tuple[str, ...]  # of the variables in it


def expression_around(probed: ProbedFile, edit: Edit) -> tuple[Expression, str] | None:
    """The largest one, and its text with the edit."""
    statement = probed.enclosing(edit.start, edit.end)
    if not statement or not statement.parent or statement.probe == statement.parent.probe:
        return None
    for parent, node in _path(probed, statement.node, edit):
        # Within arithmetic, a changed operator could bind to other operands.
        if _is_pure(node) and not isinstance(node, ast.Slice) and not isinstance(parent, ast.BinOp):
            start, end = _span(probed, node)
            edited = edit.file.text[start : edit.start] + edit.text + edit.file.text[edit.end : end]
            names, mutated = _names(node), _parsed(edited)
            if not (names and mutated and _is_pure(mutated) and _names(mutated) <= names):
                return None
            return Expression(start, end, getattr(parent, "test", None) is node, tuple(sorted(names))), edited
    return None


def _path(probed: ProbedFile, parent: ast.AST, edit: Edit) -> Iterator[tuple[ast.AST, ast.expr]]:
    """The expressions that hold the edit, from the outermost on, each with its parent."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.expr):
            start, end = _span(probed, node)
            if not start <= edit.start <= edit.end <= end:
                continue
            yield parent, node
        if not isinstance(node, _NOT_ENTERED):
            yield from _path(probed, node, edit)


def _is_pure(node: ast.AST) -> bool:
    """By its shape. Whether it is with the values that it meets shows only then."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            is_allowed = not name.startswith("__")  # a class would mangle it
        case ast.Call(func=ast.Name(id=name), keywords=[]):
            is_allowed = name in PURE_FUNCTIONS
        case ast.Call(func=ast.Attribute(attr=name), keywords=[]):
            is_allowed = name in PURE_METHODS
        case ast.BinOp(op=operator):
            is_allowed = isinstance(operator, _CHEAP_OPERATORS)
        case ast.Tuple(elts=parts) if any(isinstance(part, ast.Slice) for part in parts):
            is_allowed = False
        case _:
            is_allowed = isinstance(node, _PLAIN_PARTS) or not isinstance(
                node, ast.expr | ast.Store | ast.Del
            )
    return is_allowed and all(map(_is_pure, ast.iter_child_nodes(node)))


def _names(node: ast.expr) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _span(probed: ProbedFile, node: ast.expr) -> tuple[int, int]:
    start = probed.offset(node.lineno, node.col_offset)
    return start, probed.offset(node.end_lineno or 0, node.end_col_offset or 0)


def _parsed(text: str) -> ast.expr | None:
    try:
        with compiling("ignore"):
            return ast.parse(f"({text}\n)", mode="eval").body
    except SyntaxError:
        return None
