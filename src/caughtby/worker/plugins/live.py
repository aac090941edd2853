"""Replaces the code of the project's live functions. Nothing puts it back, so call it in a fork."""

import gc
import marshal
import os
import types
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from caughtby.engine.messages import Site, Swap


class LiveFunctions:
    def __init__(self, site: Site) -> None:
        names = {os.path.basename(path) for path in site.sources}

        @cache
        def path_of(file: str) -> str:
            """A module may be loaded through a link, or by a relative path."""
            return site.relative(os.path.realpath(file)) if os.path.basename(file) in names else ""

        self._path_of = path_of
        self._at: dict[tuple[str, str, int], set[types.FunctionType]] = defaultdict(set)
        self.look_for_new_functions()

    def look_for_new_functions(self) -> None:
        for value in gc.get_objects():
            if type(value) is types.FunctionType and (path := self._path_of(value.__code__.co_filename)):
                self._at[path, value.__code__.co_name, value.__code__.co_firstlineno].add(value)

    def swap_in(self, swaps: Iterable[Swap]) -> None:
        for swap, function in self._functions(swaps):
            if swap.code:
                function.__code__ = _located(marshal.loads(swap.code), function.__code__.co_filename)
                continue
            new, positional, keyword = (
                marshal.loads(swap.defaults),
                function.__defaults__,
                function.__kwdefaults__,
            )
            function.__defaults__ = positional and tuple(
                new.get(at, old) for at, old in enumerate(positional)
            )
            function.__kwdefaults__ = keyword and {name: new.get(name, old) for name, old in keyword.items()}

    def swap_in_originals(self, swaps: Iterable[Swap]) -> None:
        """Code that does the same, but is not equal. A test that fails on this fails on any swap."""
        for swap, function in self._functions(swaps):
            if swap.code:
                function.__code__ = _unequal(function.__code__)

    def _functions(self, swaps: Iterable[Swap]) -> Iterator[tuple[Swap, types.FunctionType]]:
        for swap in swaps:
            for function in self._at.get((swap.path, swap.name, swap.line), ()):
                yield swap, function


def _located(code: types.CodeType, file: str) -> types.CodeType:
    inner = tuple(_located(item, file) if type(item) is types.CodeType else item for item in code.co_consts)
    return code.replace(co_filename=file, co_consts=inner)


def _unequal(code: types.CodeType) -> types.CodeType:
    inner = (_unequal(item) if type(item) is types.CodeType else item for item in code.co_consts)
    return code.replace(co_consts=(*inner, None))
