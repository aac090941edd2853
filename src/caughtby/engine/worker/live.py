"""Replaces the code of the project's live functions, and puts it back."""

import gc
import marshal
import os
import sys
import types
from collections import defaultdict
from functools import cache
from typing import Any

from caughtby.engine.protocol import Change, Site, Swap
from caughtby.engine.worker.watch import namespace_of, project_path


class LiveFunctions:
    def __init__(self, site: Site) -> None:
        tree = site.tree + os.sep

        @cache
        def path_of(file: str) -> str:
            """A module may be loaded through a link, or by a relative path."""
            is_library = os.path.isabs(file) and not file.startswith(site.folder)
            return "" if is_library else site.relative(os.path.realpath(file))

        self._at: dict[tuple[str, str, int], list[types.FunctionType]] = defaultdict(list)
        for value in gc.get_objects():
            if type(value) is types.FunctionType and (path := path_of((code := value.__code__).co_filename)):
                self._at[path, code.co_name, code.co_firstlineno].append(value)
        self._undo: list[tuple[types.FunctionType, str, object]] = []
        self._saved: list[tuple[dict[str, Any], dict[str, Any]]] = []
        modules = list(sys.modules.values())
        self._namespaces = {project_path(module, tree): namespace_of(module) for module in modules}

    def signs_of_the_original(self, change: Change) -> set[int]:
        """Probes that run only if the change missed a function. New code has none."""
        return {
            swap.entry
            for swap in change.swaps
            if swap.code or (swap.path, swap.name, swap.line) not in self._at
        }

    def become(self, change: Change | None) -> None:
        """The original, with this change and no other. Raises whatever importing the mutant would."""
        while self._undo:
            setattr(*self._undo.pop())
        while self._saved:
            _refill(*self._saved.pop())
        if change is None:
            return
        for swap in change.swaps:
            for function in self._at.get((swap.path, swap.name, swap.line), ()):
                for name, value in _replacements(swap, function).items():
                    self._undo.append((function, name, getattr(function, name)))
                    setattr(function, name, value)
        for redo in change.redos:
            names = self._namespaces[redo.path]
            before = dict(names)
            self._saved.append((names, before))
            for name in redo.hidden:
                names.pop(name, None)
            exec(_located(marshal.loads(redo.code), names["__file__"]), names)
            _refill(names, before | names)


def _refill(names: dict[str, Any], contents: dict[str, Any]) -> None:
    names.clear()
    names.update(contents)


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
