"""Replaces the code of the project's live functions, and puts it back."""

import gc
import marshal
import types
from collections import defaultdict
from collections.abc import Callable, Sequence

from caughtby.engine.protocol import Swap


class LiveFunctions:
    def __init__(self, tree: str, relative: Callable[[str], str]) -> None:
        self._at: dict[tuple[str, str, int], list[types.FunctionType]] = defaultdict(list)
        for value in gc.get_objects():
            if type(value) is types.FunctionType and (code := value.__code__).co_filename.startswith(tree):
                self._at[relative(code.co_filename), code.co_name, code.co_firstlineno].append(value)
        self._undo: list[tuple[types.FunctionType, str, object]] = []

    def become(self, swaps: Sequence[Swap]) -> None:
        """The original, with these swaps and no others."""
        while self._undo:
            setattr(*self._undo.pop())
        for swap in swaps:
            for function in self._at.get((swap.path, swap.name, swap.line), ()):
                for name, value in _replacements(swap, function).items():
                    self._undo.append((function, name, getattr(function, name)))
                    setattr(function, name, value)


def _replacements(swap: Swap, function: types.FunctionType) -> dict[str, object]:
    if swap.code:
        return {"__code__": _located(marshal.loads(swap.code), function.__code__.co_filename)}
    new = marshal.loads(swap.defaults)
    positional, keyword = function.__defaults__, function.__kwdefaults__
    return {
        "__defaults__": positional and tuple(new.get(index, old) for index, old in enumerate(positional)),
        "__kwdefaults__": keyword and {name: new.get(name, old) for name, old in keyword.items()},
    }


def _located(code: types.CodeType, file: str) -> types.CodeType:
    inner = tuple(_located(item, file) if type(item) is types.CodeType else item for item in code.co_consts)
    return code.replace(co_filename=file, co_consts=inner)
