"""Reads annotations, even those that only a type checker could, and tells whether a value fits one."""

import builtins
import collections.abc
import inspect
import io
import numbers
import sys
import typing
from annotationlib import ForwardRef
from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import islice
from typing import Annotated, Any, Literal, TypeAliasType, TypeVar, Union, get_args, get_origin

from caughtby.worker.compat.inspection import signature

STREAMS = (typing.IO, typing.TextIO, typing.BinaryIO)
_MOST_ITEMS = 300
_NUMBERS: dict[type, type] = {int: numbers.Integral, float: numbers.Real, complex: numbers.Complex}


class _Missing(type):
    """A class of which only the name is known."""

    def __getattr__(cls, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return _standard(name)

    def __getitem__(cls, _: object) -> _Missing:
        return cls


def _standard(name: str) -> object:
    homes = (vars(home) for home in (builtins, collections.abc, typing))
    return next((home[name] for home in homes if name in home), None) or _Missing(name, (), {})


class _Names(dict[str, object]):
    """What a function's annotations can see. A missing name may be a class elsewhere in its package."""

    def __init__(self, function: Any) -> None:
        super().__init__({parameter.__name__: Any for parameter in getattr(function, "__type_params__", ())})
        self._module: str = getattr(function, "__module__", None) or ""

    def __missing__(self, name: str) -> object:
        if hasattr(module := sys.modules.get(self._module), name):
            return getattr(module, name)
        package = self._module.partition(".")[0]
        near = [module for other, module in list(sys.modules.items()) if other.partition(".")[0] == package]
        found = (getattr(module, "__dict__", {}).get(name) for module in near)
        return next((kind for kind in found if isinstance(kind, type)), None) or _standard(name)


@lru_cache(maxsize=1024)
def parameters_of(function: Any, *, bound: bool) -> list[inspect.Parameter]:
    """With their annotations evaluated. `bound` leaves out the first."""
    parameters = list(signature(function, follow_wrapped=False).parameters.values())
    del parameters[: bound and bool(parameters) and parameters[0].kind != inspect.Parameter.VAR_POSITIONAL]
    names = _Names(function)
    return [p.replace(annotation=_evaluated(p.annotation, names)) for p in parameters]


def _evaluated(annotation: object, names: _Names) -> object:
    if not isinstance(annotation, str):
        return annotation
    try:
        value = eval(annotation, {}, names)
    except Exception:
        return _Missing(annotation, (), {})
    return _evaluated(value, names) if value != annotation else Any


def alternatives(hint: Any) -> list[Any]:
    """The members of a union, with aliases and wrappers seen through."""
    origin = get_origin(hint) or hint
    if origin is Union:
        return [plain for member in get_args(hint) for plain in alternatives(member)]
    if origin is Annotated:
        return alternatives(get_args(hint)[0])
    if isinstance(origin, TypeAliasType):
        try:
            return alternatives(origin.__value__)
        except NameError:
            return [_Missing(origin.__name__, (), {})]
    if isinstance(hint, TypeVar):
        limits = hint.__constraints__ or [hint.__bound__ or Any]
        return [plain for limit in limits for plain in alternatives(limit)]
    if isinstance(hint, typing.NewType):
        return alternatives(hint.__supertype__)
    if isinstance(hint, str | ForwardRef):
        return [_standard(hint if isinstance(hint, str) else hint.__forward_arg__)]
    return [type(None) if hint is None else hint]


def fits(value: object, hint: Any) -> bool:
    return any(_fits(value, plain) for plain in alternatives(hint))


def _fits(value: Any, hint: Any) -> bool:
    kind, args = get_origin(hint) or hint, get_args(hint)
    if kind is Literal:
        return any(type(value) is type(choice) and value == choice for choice in args)
    if isinstance(kind, _Missing):
        return any(base.__name__ == kind.__name__ for base in type(value).__mro__)
    if kind is Any or not isinstance(kind, type):
        return True
    if kind in _NUMBERS:
        return isinstance(value, _NUMBERS[kind]) and not isinstance(value, bool)
    if kind in STREAMS:
        return isinstance(value, io.IOBase)
    if typing.is_protocol(kind):
        return all(hasattr(value, name) for name in typing.get_protocol_members(kind))
    if typing.is_typeddict(kind):
        return isinstance(value, dict)
    return isinstance(value, kind) and (not args or _items_fit(value, kind, args))


def _items_fit(value: Any, kind: type, args: tuple[Any, ...]) -> bool:
    if kind is type:
        bases = [base for base in alternatives(args[0]) if isinstance(base, type) and base is not Any]
        return not bases or any(base.__name__ == other.__name__ for base in bases for other in value.__mro__)
    if not isinstance(value, Collection) or kind.__module__.partition(".")[0] not in sys.stdlib_module_names:
        return True
    if isinstance(value, str | bytes):  # a sequence to a type checker, but seldom what was meant
        return False
    if kind is tuple and args[-1] is not ...:
        return len(value) == len(args) and all(map(fits, value, args, strict=True))
    if isinstance(value, Mapping) and len(args) == 2:
        return all(fits(key, args[0]) and fits(item, args[1]) for key, item in value.items())
    return all(fits(item, args[0]) for item in islice(value, _MOST_ITEMS))
