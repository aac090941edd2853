"""Replaces the code of the project's live functions. Nothing puts it back, so call it in a fork."""

import builtins
import gc
import marshal
import os
import types
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import ModuleSpec
from weakref import WeakSet

from caughtby.engine.messages import COMPARER, HITS, Comparison, Site, Swap
from caughtby.model.mutant import SourceFile
from caughtby.worker.compat.cpython import around_imports
from caughtby.worker.plugins.recompile import recompile
from caughtby.worker.tracing.values import Comparer

_CODE: dict[type, str] = {
    types.FunctionType: "__code__",
    types.GeneratorType: "gi_code",
    types.CoroutineType: "cr_code",
    types.AsyncGeneratorType: "ag_code",
}


class LiveFunctions:
    def __init__(self, site: Site) -> None:
        names = {os.path.basename(path) for path in site.sources}

        @cache
        def path_of(file: str) -> str:
            """A module may be loaded through a link, or by a relative path."""
            return site.relative(os.path.realpath(file)) if os.path.basename(file) in names else ""

        self._path_of = path_of
        self._at: dict[tuple[str, str, int], WeakSet[types.FunctionType]] = defaultdict(WeakSet)
        self._resumable: dict[tuple[str, str, int], WeakSet[object]] = defaultdict(WeakSet)
        self._hits: dict[int, int] = {}
        self.look_for_new_functions()

    def look_for_new_functions(self) -> None:
        for value in gc.get_objects():
            # A class with a metaclass of its own may not be hashable.
            if type(kind := type(value)) is type and kind in _CODE:
                code = getattr(value, _CODE[kind])
                if path := self._path_of(code.co_filename):
                    found = self._at if kind is types.FunctionType else self._resumable
                    found[path, code.co_name, code.co_firstlineno].add(value)

    def swap_in(self, swaps: Iterable[Swap], sources: Mapping[str, SourceFile]) -> None:
        """Raises ValueError if the live functions cannot take the edits."""
        setattr(builtins, HITS, self._hits)
        by_function = defaultdict[tuple[str, tuple[int, int]], list[Swap]](list)
        for swap in swaps:
            by_function[swap.path, swap.span].append(swap)
        waiting = [edits for edits in by_function.values() if not self._swap_function(edits, sources)]

        @contextmanager
        def after_import(spec: ModuleSpec) -> Iterator[None]:
            yield
            if due := [edits for edits in waiting if edits[0].path == self._path_of(spec.origin or "")]:
                self.look_for_new_functions()
                for edits in due:
                    with suppress(ValueError):  # it then hits no probe
                        self._swap_function(edits, sources)

        if waiting:
            around_imports(after_import)

    def _swap_function(self, edits: list[Swap], sources: Mapping[str, SourceFile]) -> bool:
        """False if it is not there, as when a test imports its module."""
        path = edits[0].path
        live = {place: list(self._at[path, *place]) for swap in edits for place in swap.functions}
        for value in (value for place in live for value in self._resumable[path, *place]):
            if getattr(value, _CODE[type(value)].replace("code", "frame")):
                raise ValueError("a generator or coroutine that is under way would keep the old code")
        old = {place: functions[0].__code__ for place, functions in live.items() if functions}
        for place, code in recompile(sources[path].text, edits, old).items():
            for function in live[place]:
                function.__code__ = code
        for swap in edits:
            for function in live[swap.functions[0]] if swap.defaults else ():
                _change_defaults(function, marshal.loads(swap.defaults))
        return bool(old)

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
