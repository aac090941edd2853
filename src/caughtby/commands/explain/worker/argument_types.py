"""Keeps arguments of the wrong type out of the search.

A type is right if the parameter's annotation allows it, or if the tests passed it there. With no annotation,
the default's type is right too, and any type is if neither the tests nor the default show one.
"""

import ast
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any

from caughtby.commands.explain.records import Types
from caughtby.commands.explain.worker.hints import fits, parameters_of
from caughtby.commands.explain.worker.project import Project
from caughtby.commands.explain.worker.spelling import is_network

CHECKED = "__checked__"
_MOST_ITEMS = 100
_MOST_DEPTH = 3


class WrongType(BaseException):
    pass


def note_types(types: Types, function: Any, values: Mapping[str, Any]) -> None:
    """`values` are the arguments of a call that a test made, by parameter."""
    for parameter, value in _passed(parameters_of(function, bound=False), values):
        # The note is coarser than an annotation, so it is only for what that does not cover.
        is_open = parameter.annotation is parameter.empty or parameter.annotation is Any
        if is_open or not fits(value, parameter.annotation):
            types.setdefault(_key(function, parameter), set()).update(_types_in(value))


@lru_cache(maxsize=2048)
def with_checks(code: str) -> str:
    """Each `f(x)` becomes `__checked__(f)(x)`, for `TypeCheck.checked` to go by that name."""
    tree = ast.parse(code)
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.Call):
            node.func = ast.Call(ast.Name(CHECKED), [node.func])
    return ast.unparse(tree)


class TypeCheck:
    def __init__(self, project: Project, types: Types) -> None:
        self._project, self._types = project, types

    def checked(self, callee: Any) -> Callable[..., object]:
        def call(*args: object, **keywords: object) -> object:
            try:
                is_right = self._accepts(callee, args, keywords)
            except Exception:  # the call itself will say so if the arguments do not match
                is_right = True
            if not is_right:
                raise WrongType
            return callee(*args, **keywords) if keywords else callee(*args)  # Template refuses even `**{}`

        return call

    def _accepts(self, callee: Any, args: tuple[object, ...], keywords: dict[str, object]) -> bool:
        outer, bound = _function_of(callee)
        function = inspect.unwrap(outer)
        if not self._project.home(function):
            return True
        parameters = parameters_of(function, bound=bound)
        values = inspect.Signature(parameters).bind(*args, **keywords).arguments
        # Of a decorated function, the recorder saw only the wrapper's `*args`.
        loose = self._types.get(_key(outer, None), set()) if outer is not function else set()
        return all(
            _is_right(value, parameter, loose | self._types.get(_key(function, parameter), set()))
            for parameter, value in _passed(parameters, values)
        )


def _function_of(callee: Any) -> tuple[Any, bool]:
    """The function that takes the arguments, and whether it takes an object before them."""
    if isinstance(callee, type):
        has_init = inspect.isfunction(initializer := inspect.getattr_static(callee, "__init__"))
        return initializer if has_init else callee.__new__, True
    if inspect.ismethod(callee):
        return callee.__func__, True
    if inspect.isroutine(callee) or hasattr(callee, "__wrapped__"):
        return callee, False
    return type(callee).forward if is_network(callee) else type(callee).__call__, True


def _is_right(value: object, parameter: inspect.Parameter, seen: set[str]) -> bool:
    if value is parameter.default:
        return True
    if parameter.annotation is not parameter.empty:
        return fits(value, parameter.annotation) or _types_in(value) <= seen
    known = seen if parameter.default is parameter.empty else seen | _types_in(parameter.default)
    known = known | {kind.removesuffix("float") + "int" for kind in known if kind.endswith("float")}
    # An empty list says nothing of what a list should hold, nor does None of what else may be passed.
    telling = {kind.rpartition("/")[0] for kind in known - {"NoneType", "object"}}
    return all(kind in known or kind.rpartition("/")[0] not in telling for kind in _types_in(value))


def _types_in(value: Any, depth: int = 0) -> set[str]:
    """For `[1]`, "list" and "list/int"."""
    if inspect.isroutine(value) or isinstance(value, partial):
        return {"function"}
    name = re.sub(r"_\d+$", "", type(value).__name__)  # the copy of a test's class may be numbered
    if depth == _MOST_DEPTH or type(value) not in (list, tuple, set, frozenset, dict):
        return {name}
    items = islice(chain.from_iterable(value.items()) if type(value) is dict else value, _MOST_ITEMS)
    return {name, *(f"{name}/{kind}" for item in items for kind in _types_in(item, depth + 1))}


def _passed(
    parameters: list[inspect.Parameter], values: Mapping[str, Any]
) -> Iterator[tuple[inspect.Parameter, object]]:
    for parameter in (parameter for parameter in parameters if parameter.name in values):
        value = values[parameter.name]
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from ((parameter, item) for item in value.values())
        elif parameter.kind is parameter.VAR_POSITIONAL:
            yield from ((parameter, item) for item in value)
        else:
            yield parameter, value


def _key(function: Any, parameter: inspect.Parameter | None) -> str:
    starred = not parameter or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    name = parameter.name if parameter and not starred else "*"
    return f"{function.__module__}.{function.__qualname__}:{name}"
