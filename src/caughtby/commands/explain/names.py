"""The names in a scenario. Variables are `hint__7` until a person is to read them."""

import ast
import builtins
import keyword
import re
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from itertools import count

from caughtby.commands.explain.records import Preamble

RECEIVER = "it__0"
RAISED = "raised"
FIXTURES = ("tmp_path", "monkeypatch")  # pytest's, which any step may use
FIRST_ARGUMENT = 1000  # the variables from this number on only name an argument, to look at it afterwards
_VARIABLE = re.compile(r"(\w+?)__\d+")


def variable(hint: str, number: int) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", hint).lower().strip("_")
    return f"{words if words.isidentifier() else 'value'}__{number}"


def hint_of(name: str) -> str:
    """Empty unless the name is a variable."""
    return match[1] if (match := _VARIABLE.fullmatch(name)) else ""


def number_of(name: str) -> int:
    return int(name.rpartition("__")[2] or 0)


def fixtures_in(codes: Iterable[str]) -> list[str]:
    codes = list(codes)
    return [name for name in FIXTURES if any(name in code and name in names_in(code) for code in codes)]


@lru_cache(maxsize=4096)
def names_in(code: str) -> tuple[str, ...]:
    """With repeats."""
    return tuple(node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name))


@lru_cache(maxsize=4096)
def _free_names(code: str) -> frozenset[str]:
    return frozenset(names_in(code)) - bound_names(ast.parse(code))


def bound_names(tree: ast.AST) -> set[str]:
    """Those that it assigns, defines or takes as parameters, in any scope."""
    bound = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name):
                bound.add(name)
            case ast.ClassDef(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                bound.add(name)
    return bound


def free_name(wanted: str, taken: Container[str]) -> str:
    names = (wanted if number == 1 else f"{wanted}_{number}" for number in count(1))
    reserved = {RAISED, *FIXTURES, *keyword.kwlist, *vars(builtins)}
    return next(name for name in names if name not in taken and name not in reserved)


def substitute(code: str, replacements: Mapping[str, str]) -> str:
    """Put expressions in place of names."""

    class Substitution(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            return ast.parse(replacements[node.id], mode="eval").body if node.id in replacements else node

    if replacements.keys().isdisjoint(names_in(code)):
        return code
    return ast.unparse(Substitution().visit(ast.parse(code)))


def needed_by(codes: Iterable[str], preamble: Preamble) -> Preamble:
    needed: set[str] = set()
    waiting = list(codes)
    while waiting:
        fresh = (_free_names(waiting.pop()) & preamble.keys()) - needed
        needed |= fresh
        waiting += [preamble[name] for name in fresh]
    return {name: statement for name, statement in preamble.items() if name in needed}


def is_import(statement: str) -> bool:
    return statement.startswith(("import ", "from "))
