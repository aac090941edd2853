"""A digest of what a test's strategies will draw, which a mutant can change through a constant."""

import enum
import functools
import hashlib
import re
import sys
import types
import typing
from collections.abc import Iterator
from typing import Any

from caughtby.worker.tracing.imports import file_of

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# What Hypothesis works out from a strategy's arguments on first use.
_DERIVED = re.compile(
    r"cached_|force_|validate_|_unwrapped$|_LazyStrategy__(representation|wrapped)|_OneOfStrategy__|label"
    r"|__condition$|_lock$"
)
_CALLABLE = types.FunctionType | types.BuiltinFunctionType | type
_KEEP_NO_SETTINGS = ("hypothesis", "builtins", "math", "None")  # the last is for methods of built-in values
_MADE_ON_DEMAND = ("__annotations__", "__annotations_cache__", "__annotate_func__", "__slotnames__")


def fingerprint(strategies: object, tree: str) -> tuple[bytes, list[object]]:
    """The digest, and the objects that the strategies hold, in an order that the digest fixes."""
    digest, held, places = hashlib.blake2b(digest_size=12), list[object](), dict[int, int]()
    pending: list[object] = [strategies]
    while pending:
        value = pending.pop()
        if not isinstance(value, int | float | str | bytes | None):
            if id(value) in places:
                digest.update(b"again %d" % places[id(value)])
                continue
            places[id(value)] = len(held)
            held.append(value)
        label, parts = _split(value, tree)
        digest.update(ascii((label, len(parts))).replace(tree, "").encode())
        pending += parts
    return digest.digest(), held


def is_self_contained(held: list[object]) -> bool:
    """Whether strategies call nothing but Hypothesis, Python's built-ins, and functions that name nothing."""
    callables = (
        value for value in held if isinstance(value, _CALLABLE) and not isinstance(value, enum.EnumType)
    )
    return all(
        str(value.__module__).partition(".")[0] in _KEEP_NO_SETTINGS
        or (isinstance(value, types.FunctionType) and not _names_in(value.__code__))
        for value in callables
    )


def _names_in(code: types.CodeType) -> list[str]:
    inner = (item for item in code.co_consts if isinstance(item, types.CodeType))
    return [*code.co_names, *(name for item in inner for name in _names_in(item))]


def _split(value: Any, tree: str) -> tuple[object, list[Any]]:
    kind = type(value)
    if kind in (list, tuple, set, frozenset):
        return kind.__name__, sorted(value, key=repr) if kind in (set, frozenset) else list(value)
    if isinstance(value, dict):
        return "dict", [*value.keys(), *value.values()]
    if kind is types.FunctionType:
        cells = [cell.cell_contents for cell in value.__closure__ or () if "empty" not in repr(cell)[-8:]]
        code = value.__code__
        # A line holds one `def`, but any number of lambdas, and all generated code starts on the same one.
        body = [code] if code.co_name == "<lambda>" or code.co_filename.startswith("<") else []
        named = [value.__annotations__, *_globals(value)] if code.co_filename.startswith(tree) else []
        parts = [*body, *cells, value.__defaults__, value.__kwdefaults__, *named]
        return (code.co_filename, code.co_firstlineno), parts
    if kind is types.CodeType:
        return (value.co_code, value.co_names, value.co_varnames), list(value.co_consts)
    if kind is types.MethodType:
        return "method", [value.__func__, value.__self__]
    if kind is functools.partial:
        return "partial", [value.func, value.args, value.keywords]
    if isinstance(value, enum.EnumType):
        return value.__name__, list(value.__members__.values())
    if isinstance(value, type):
        if not _is_own(value, tree):
            return repr(value), []
        members = [item for name, item in vars(value).items() if name not in _MADE_ON_DEMAND]
        return repr(value), [value.__annotations__, *members, *value.__bases__]
    if arguments := typing.get_args(value):
        return "generic", [typing.get_origin(value), *arguments]
    if isinstance(value, types.ModuleType):
        return value.__name__, []
    if any(base.__name__ == "SearchStrategy" for base in kind.__mro__):
        return kind.__name__, [
            item for name, item in sorted(vars(value).items()) if not _DERIVED.search(name)
        ]
    if kind is int:
        return hex(value), []
    if kind is types.BuiltinMethodType:
        return value.__qualname__, [value.__self__]
    text, data = repr(value), getattr(value, "tobytes", None)
    says_little = not isinstance(value, enum.Enum) and (" at 0x" in text or _is_own(kind, tree))
    return (_ADDRESS.sub("", text), data and data()), [object.__getstate__(value)] if says_little else []


def _is_own(kind: type, tree: str) -> bool:
    return file_of(sys.modules.get(kind.__module__)).startswith(tree)


def _globals(function: types.FunctionType) -> Iterator[object]:
    """The global values that a function names, and those that it names in a module or class."""
    names = _names_in(function.__code__)
    holders, visited = [function.__globals__], set()
    while holders:
        holder = holders.pop()
        for value in (holder[name] for name in names if name in holder):
            yield value
            if isinstance(value, types.ModuleType) and id(value) not in visited:
                visited.add(id(value))
                holders.append(vars(value))
