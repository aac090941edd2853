"""Notes where a mutant would give an expression another value, while the original code runs.

Both are worked out on the side. That stops, and counts as a difference, at anything that could run the
project's or a library's code: only built-in values are compared, added or asked for their truth.
"""

import ast
import builtins
import inspect
import types
from collections.abc import Callable, MutableMapping, Sequence
from functools import cache
from typing import Any

from caughtby.engine.messages import Comparison
from caughtby.engine.plan.expressions import PURE_FUNCTIONS, PURE_METHODS

_SCALARS = {type(None), bool, int, float, str, bytes}
_COLLECTIONS = {tuple, list, set, frozenset, dict}
_MOST_ITEMS = 100
_FUNCTIONS = [getattr(builtins, name) for name in PURE_FUNCTIONS]


class _Unknown(Exception):
    pass


class Comparer:
    """The swapped code calls it before each expression. A difference goes into `hits`."""

    def __init__(self, comparisons: Sequence[Comparison], hits: MutableMapping[int, int]) -> None:
        self._hits = hits
        self._variants = [
            (
                _guarded(each.original, each),
                [(number, _guarded(text, each)) for number, text in each.mutants.items()],
            )
            for each in comparisons
        ]

    def __call__(self, index: int, variables: Callable[[], tuple[object, ...]]) -> None:
        (original, mutants), hits = self._variants[index], self._hits
        values = None
        for number, mutant in mutants:
            if number not in hits:
                try:
                    if values is None:
                        expected, values = original(*variables()), variables()
                    if (found := mutant(*values)) is expected or _is_same_text_or_count(found, expected):
                        continue
                except Exception:
                    pass
                hits[number] = 1


def _is_same_text_or_count(found: object, expected: object) -> bool:
    return type(found) is type(expected) and type(found) in (int, str, bytes) and found == expected


def _guarded(text: str, comparison: Comparison) -> Callable[..., object]:
    body = f"not ({text}\n)" if comparison.is_condition else f"({text}\n)"
    tree = _Guards().visit(ast.parse(f"lambda {', '.join(comparison.names)}: {body}", mode="eval"))
    guards = {f"__{guard.__name__}": guard for guard in (_plain, _sized, _attribute, _call)}
    function: Callable[..., object] = eval(
        compile(ast.fix_missing_locations(tree), "<value>", "eval"), guards
    )
    return function


class _Guards(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        match node:
            case ast.Attribute():
                return _through(_attribute, node.value, ast.Constant(node.attr))
            case ast.Call():
                return _through(_call, node.func, *node.args)
            case ast.Compare() if not all(isinstance(op, ast.Is | ast.IsNot) for op in node.ops):
                node.left, *node.comparators = (_operand(part) for part in (node.left, *node.comparators))
            case ast.BinOp():
                node.left, node.right = _operand(node.left), _operand(node.right)
            case ast.UnaryOp():
                node.operand = _operand(node.operand, _sized if isinstance(node.op, ast.Not) else _plain)
            case ast.BoolOp():
                node.values[:-1] = (_operand(value, _sized) for value in node.values[:-1])
            case ast.IfExp():
                node.test = _operand(node.test, _sized)
            case ast.Subscript():
                node.value, node.slice = _operand(node.value), _operand(node.slice)
            case ast.Slice():
                node.lower, node.upper, node.step = (
                    part and _operand(part) for part in (node.lower, node.upper, node.step)
                )
            case ast.Set():
                node.elts = [_operand(part) for part in node.elts]
        return node


def _plain(value: Any) -> Any:
    """A built-in value that holds only others."""
    if type(value) not in _SCALARS:
        if type(value) not in _COLLECTIONS or len(value) > _MOST_ITEMS:
            raise _Unknown
        for part in value.items() if type(value) is dict else value:
            _plain(part)
    return value


def _sized(value: Any) -> Any:
    """A built-in value, whatever it holds."""
    if type(value) in _SCALARS or type(value) in _COLLECTIONS:
        return value
    raise _Unknown


def _attribute(owner: object, name: str) -> object:
    if not _is_only_looked_up(type(owner), name):  # type: ignore[arg-type]
        raise _Unknown
    return object.__getattribute__(owner, name)


def _call(function: Any, *arguments: object) -> object:
    if function is len:
        return len(*map(_sized, arguments))
    if type(function) is types.BuiltinMethodType and function.__name__ in PURE_METHODS:
        _plain(function.__self__)
    elif not any(function is pure for pure in _FUNCTIONS):
        raise _Unknown
    return function(*map(_plain, arguments))


@cache
def _is_only_looked_up(kind: type, name: str) -> bool:
    """No property or hook has a say in it."""
    if kind in _SCALARS or kind in _COLLECTIONS:
        return True
    lookup, found = inspect.getattr_static(kind, "__getattribute__"), inspect.getattr_static(kind, name, None)
    is_usual = getattr(lookup, "__objclass__", None) in (object, types.ModuleType, *_SCALARS, *_COLLECTIONS)
    return is_usual and (type(found) is types.MemberDescriptorType or not hasattr(type(found), "__get__"))


def _operand(node: ast.expr, guard: Callable[[Any], Any] = _plain) -> ast.expr:
    is_literal = all(isinstance(part, ast.Constant | ast.Tuple | ast.Load) for part in ast.walk(node))
    return node if is_literal or isinstance(node, ast.Slice | ast.Compare) else _through(guard, node)


def _through(guard: Callable[..., object], *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(f"__{guard.__name__}", ast.Load()), list(arguments), [])
