"""Copies a lambda, function or class out of a test file, so that it stands alone."""

import ast
import inspect
import linecache
import sys
from collections.abc import Callable
from functools import cache
from textwrap import dedent
from types import CodeType
from typing import Any

from caughtby.commands.explain.names import bound_names, substitute

Definition = ast.Lambda | ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
MAX_LINES = 40


def copy_definition(value: Any, spell: Callable[[object], str]) -> Definition | None:
    """What it takes from around it is spelled out in place. None if it cannot do without its surroundings."""
    try:
        source = _lambda_source(value.__code__) if value.__name__ == "<lambda>" else inspect.getsource(value)
        tree = ast.parse(dedent(source))
    except OSError, TypeError, SyntaxError, ValueError:
        return None
    if source.count("\n") > MAX_LINES:
        return None
    for node in ast.walk(tree):
        match node:
            case ast.Nonlocal() | ast.Global():
                return None
            case ast.arg():
                node.annotation = None
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                node.returns = None
    match tree.body:
        case [ast.FunctionDef(decorator_list=[ast.Name("staticmethod")]) as function]:
            function.decorator_list = []
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} - bound_names(tree)
    module, closure = sys.modules[value.__module__], _closure(value)
    # Unlike the module's dictionary, getattr carries out a lazy import.
    around = {name: getattr(module, name) for name in used & vars(module).keys()} | closure
    outside = {name: spell(around[name]) for name in sorted(used & around.keys())}
    [copy] = ast.parse(substitute(ast.unparse(tree), outside)).body
    definition = copy.value if isinstance(copy, ast.Expr) else copy
    return definition if isinstance(definition, Definition) else None


def _closure(value: Any) -> dict[str, object]:
    functions = vars(value).values() if isinstance(value, type) else [inspect.unwrap(value)]
    return {
        name: cell.cell_contents
        for function in filter(inspect.isfunction, functions)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    }


def _lambda_source(code: CodeType) -> str:
    """A line may hold several lambdas: take the innermost whose body holds this one's instructions."""
    places = [(line, start) for line, _, start, end in code.co_positions() if line and start and end]
    fitting = [
        node
        for node in _lambdas(code.co_filename)
        if node.lineno == code.co_firstlineno
        and all(_start(node.body) <= place < (node.end_lineno, node.end_col_offset) for place in places)
    ]
    return ast.unparse(max(fitting, key=_start))


def _start(node: ast.expr) -> tuple[int, int]:
    return node.lineno, node.col_offset


@cache
def _lambdas(filename: str) -> list[ast.Lambda]:
    tree = ast.parse("".join(linecache.getlines(filename)))
    return [node for node in ast.walk(tree) if isinstance(node, ast.Lambda)]
