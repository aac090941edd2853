"""Whether a call fits a function's parameters."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from caughtby.mutants.fix.code import Function
from caughtby.mutants.fix.sections import Section


class Call(NamedTuple):
    name: str  # its last part
    lines: range
    positional: int
    keywords: frozenset[str]


class Signature(NamedTuple):
    """As callers see it: without `self`, and for `__init__` under the name of its class."""

    name: str
    positional: tuple[str, ...]
    keyword_only: tuple[str, ...]
    required: frozenset[str]
    takes_more: bool
    takes_any_keyword: bool

    def accepts(self, call: Call) -> bool:
        given = {*self.positional[: call.positional], *call.keywords}
        unknown = call.keywords.difference(self.positional[call.positional :], self.keyword_only)
        too_many = call.positional > len(self.positional) and not self.takes_more
        return self.required <= given and not too_many and (self.takes_any_keyword or not unknown)


def signature_of(function: Function, section: Section) -> Signature:
    args = function.args
    is_static = any(getattr(decorator, "id", "") == "staticmethod" for decorator in function.decorator_list)
    positional = [arg.arg for arg in (*args.posonlyargs, *args.args)][
        bool(section.classes) and not is_static :
    ]
    required = positional[: max(len(positional) - len(args.defaults), 0)]
    required += [
        arg.arg for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True) if not default
    ]
    return Signature(
        section.classes[-1] if section.classes and function.name == "__init__" else function.name,
        tuple(positional),
        tuple(arg.arg for arg in args.kwonlyargs),
        frozenset(required),
        bool(args.vararg),
        bool(args.kwarg),
    )


def calls_in(tree: ast.AST | None) -> Iterator[Call]:
    """But for those that unpack their arguments, which could be any."""
    for node in ast.walk(tree) if tree else ():
        if not isinstance(node, ast.Call) or any(isinstance(arg, ast.Starred) for arg in node.args):
            continue
        keywords = frozenset(keyword.arg or "" for keyword in node.keywords)
        if "" not in keywords:
            name = getattr(node.func, "id", "") or getattr(node.func, "attr", "")
            yield Call(name, range(node.lineno - 1, node.end_lineno or node.lineno), len(node.args), keywords)
