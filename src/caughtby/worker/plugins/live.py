"""Replaces the code of the project's live functions. Nothing puts it back, so call it in a fork."""

import builtins
import gc
import marshal
import os
import types
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from weakref import WeakSet

from caughtby.engine.messages import COMPARER, HITS, Comparison, Site, Swap
from caughtby.model.mutant import SourceFile
from caughtby.worker.plugins.recompile import recompile
from caughtby.worker.tracing.values import Comparer


class LiveFunctions:
    def __init__(self, site: Site) -> None:
        names = {os.path.basename(path) for path in site.sources}

        @cache
        def path_of(file: str) -> str:
            """A module may be loaded through a link, or by a relative path."""
            return site.relative(os.path.realpath(file)) if os.path.basename(file) in names else ""

        self._path_of = path_of
        self._at: dict[tuple[str, str, int], WeakSet[types.FunctionType]] = defaultdict(WeakSet)
        self._hits: dict[int, int] = {}
        self.look_for_new_functions()

    def look_for_new_functions(self) -> None:
        for value in gc.get_objects():
            if type(value) is types.FunctionType and (path := self._path_of(value.__code__.co_filename)):
                self._at[path, value.__code__.co_name, value.__code__.co_firstlineno].add(value)

    def swap_in(self, swaps: Iterable[Swap], sources: Mapping[str, SourceFile]) -> None:
        """Raises ValueError if the live functions cannot take the edits."""
        setattr(builtins, HITS, self._hits)
        by_function = defaultdict[tuple[str, tuple[int, int]], list[Swap]](list)
        for swap in swaps:
            by_function[swap.path, swap.span].append(swap)
        for (path, _), edits in by_function.items():
            live = {key: list(self._at[path, *key]) for swap in edits for key in swap.functions}
            old = {key: functions[0].__code__ for key, functions in live.items() if functions}
            for key, code in recompile(sources[path].text, edits, old).items():
                for function in live[key]:
                    function.__code__ = code
            for swap in edits:
                for function in live[swap.functions[0]] if swap.defaults else ():
                    _change_defaults(function, marshal.loads(swap.defaults))

    def compare(self, comparisons: Sequence[Comparison]) -> None:
        setattr(builtins, COMPARER, Comparer(comparisons, self._hits))

    def take_hits(self) -> list[int]:
        """The probes of the swapped statements that have run since the last call."""
        hits = list(self._hits)
        self._hits.clear()
        return hits


def _change_defaults(function: types.FunctionType, new: Mapping[int | str, object]) -> None:
    positional, keyword = function.__defaults__, function.__kwdefaults__
    function.__defaults__ = positional and tuple(new.get(at, old) for at, old in enumerate(positional))
    function.__kwdefaults__ = keyword and {name: new.get(name, old) for name, old in keyword.items()}
