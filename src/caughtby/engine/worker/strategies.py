"""A digest of what a test's strategies will draw, which a mutant can change through a constant."""

import enum
import hashlib
import re
import sys
import types
from collections.abc import Iterator
from typing import Any

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# What Hypothesis works out from a strategy's arguments on first use.
_DERIVED = re.compile(
    r"cached_|force_|validate_|representation|wrapped_strategy|element_strategies|in_branches|label|condition$|_lock"
)


def fingerprint(strategies: dict[str, Any], tree: str) -> tuple[bytes, list[object]]:
    """The digest, and the objects that the strategies hold, in an order that the digest fixes."""
    digest, seen = hashlib.blake2b(digest_size=12), dict[int, object]()
    pending: list[object] = [strategies]
    while pending:
        value = pending.pop()
        if not isinstance(value, int | float | str | bytes | None):
            if id(value) in seen:
                continue
            seen[id(value)] = value
        label, parts = _split(value, tree)
        digest.update(ascii((label, len(parts))).replace(tree, "").encode())
        pending += parts
    return digest.digest(), list(seen.values())


def _split(value: Any, tree: str) -> tuple[object, list[Any]]:
    kind = type(value)
    if kind in (list, tuple, set, frozenset):
        return kind.__name__, sorted(value, key=repr) if kind in (set, frozenset) else list(value)
    if isinstance(value, dict):
        return "dict", [*value.keys(), *value.values()]
    if kind is types.FunctionType:
        cells = [cell.cell_contents for cell in value.__closure__ or () if "empty" not in repr(cell)[-8:]]
        code = value.__code__
        place = (
            code.co_filename,
            code.co_firstlineno,
            list(code.co_positions()) if code.co_name == "<lambda>" else 0,
        )
        named = _globals(value) if code.co_filename.startswith(tree) else ()
        return place, [*cells, value.__defaults__, value.__kwdefaults__, *named]
    if isinstance(value, enum.EnumType):
        return value.__name__, list(value.__members__.values())
    if isinstance(value, type):
        own = str(getattr(sys.modules.get(value.__module__), "__file__", "")).startswith(tree)
        plain = (item for name, item in vars(value).items() if not name.startswith("_") or name == "__init__")
        return repr(value), [getattr(value, "__annotations__", None), *plain] if own else []
    if isinstance(value, types.ModuleType):
        return value.__name__, []
    if any(base.__name__ == "SearchStrategy" for base in kind.__mro__):
        return kind.__name__, [
            item for name, item in sorted(vars(value).items()) if not _DERIVED.search(name)
        ]
    if kind is int:
        return hex(value), []
    state = getattr(value, "tobytes", None)
    held = (
        [] if isinstance(value, enum.Enum) else [getattr(value, "__dict__", None)] * (" at 0x" in repr(value))
    )
    return (_ADDRESS.sub("", repr(value)), state and state()), held


def _globals(function: types.FunctionType) -> Iterator[object]:
    """The global values that a function names, and those that it names in a module or class."""
    codes, names = [function.__code__], list[str]()
    while codes:
        code = codes.pop()
        names += code.co_names
        codes += (inner for inner in code.co_consts if isinstance(inner, types.CodeType))
    holders, visited = [function.__globals__], set()
    while holders:
        holder = holders.pop()
        for value in (holder[name] for name in names if name in holder):
            yield value
            if isinstance(value, types.ModuleType) and id(value) not in visited:
                visited.add(id(value))
                holders.append(vars(value))
