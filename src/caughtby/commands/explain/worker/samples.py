"""Makes up values of an annotated type, as source, for variations to start from."""

import collections.abc
import enum
import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, Literal, get_args, get_origin, is_protocol

from caughtby.commands.explain.worker.hints import STREAMS, alternatives, parameters_of
from caughtby.commands.explain.worker.project import Project
from caughtby.commands.explain.worker.spelling import Speller

_MOST = 6  # for one parameter
_MOST_DEPTH = 3
_PLAIN: dict[object, str] = {bool: "True", int: "3", float: "0.5", str: "'a'", bytes: "b'a'"}
_DISPLAYS = {list: "[{0}, {1}]", tuple: "({0}, {1})", set: "{{{0}, {1}}}", frozenset: "frozenset([{0}, {1}])"}


class Samples:
    def __init__(self, project: Project, speller: Speller) -> None:
        self._project, self._speller = project, speller
        self._made: dict[str, list[str]] = {}

    def of(self, parameter: inspect.Parameter) -> list[str]:
        """None is left out. Where the annotation says nothing, a number has to do."""
        if (key := repr(parameter.annotation)) not in self._made:
            self._made[key] = self._any(parameter.annotation, 0)[:_MOST] or ["1"]
        return self._made[key]

    def _any(self, hint: Any, depth: int) -> list[str]:
        found: list[str] = []
        for plain in alternatives(hint) if depth <= _MOST_DEPTH else ():
            with suppress(Exception):  # keep what an odd class gave before it raised
                found.extend(islice(self._plain(plain, depth + 1), _MOST))
        return list(dict.fromkeys(found))

    def _first(self, hint: Any, depth: int) -> str:
        return next(iter(self._any(hint, depth)), "1")

    def _plain(self, hint: Any, depth: int) -> Iterator[str]:
        kind, args, spell = get_origin(hint) or hint, get_args(hint), self._speller.spell
        if kind in _PLAIN:
            yield _PLAIN[kind]
        elif kind is Literal:
            yield from map(spell, args)
        elif kind in STREAMS:
            yield from (f"{self._speller.module('io')}.{name}()" for name in ("StringIO", "BytesIO"))
        elif kind is collections.abc.Callable:
            yield f"(lambda *args: {next(iter(self._any(args[-1], depth) if args else ()), 'args')})"
        elif kind is type:
            yield from (spell(sub) for base in alternatives(args[0]) for sub in self._family(base))
        elif issubclass(kind, enum.Enum):
            yield from map(spell, kind)
        elif issubclass(kind, os.PathLike):
            yield "tmp_path / 'a'"
        elif self._project.home(kind):
            yield from (self._instance(sub, depth) for sub in self._family(kind))
        elif kind is getattr(sys.modules.get("torch"), "Tensor", None):
            torch = self._speller.module("torch")
            yield f"{torch}.normal(0.0, 1.0, (2, 3), dtype={torch}.float32)"
            yield f"{torch}.tensor([[1, 2, 3]], dtype={torch}.int64)"
        elif kind is getattr(sys.modules.get("numpy"), "ndarray", None):
            yield f"{self._speller.module('numpy')}.array([1, 2, 3])"
        elif kind is not object:
            yield from self._container(kind, args, depth)

    def _container(self, kind: type, args: tuple[Any, ...], depth: int) -> Iterator[str]:
        items = [self._first(arg, depth) for arg in args if arg is not ...]
        if kind is tuple and args and args[-1] is not ...:
            yield f"({', '.join(items)},)"
        elif display := next((text for plain, text in _DISPLAYS.items() if issubclass(plain, kind)), ""):
            first = items[0] if items else "3"
            yield display.format(first, first.replace("'a'", "'b'").replace("3", "4"))
        elif issubclass(dict, kind):
            yield "{{{}: {}}}".format(*items or ("'a'", "1"))

    def _family(self, kind: type) -> Iterator[type]:
        """The class and its subclasses, as far as they are the project's and can be made."""
        home = self._project.home(kind)
        if home and not self._project.is_test(home):
            if not inspect.isabstract(kind) and not is_protocol(kind):
                yield kind
            subclasses: list[type] = type.__subclasses__(kind)
            for sub in subclasses:
                yield from self._family(sub)

    def _instance(self, kind: type, depth: int) -> str:
        needed = [p for p in parameters_of(kind, bound=False) if is_required(p)]
        arguments = (
            f"{p.name}=" * (p.kind is p.KEYWORD_ONLY) + self._first(p.annotation, depth) for p in needed
        )
        return f"{self._speller.spell(kind)}({', '.join(arguments)})"


def is_required(parameter: inspect.Parameter) -> bool:
    starred = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return parameter.default is parameter.empty and not starred
