"""CPython's private names."""

import importlib._bootstrap
import re
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec
from typing import Any

_machinery: Any = importlib._bootstrap

frame_above = sys._getframe  # as it is now, before a test can replace it


def mismatches() -> list[str]:
    needed = [(_machinery, "_load_unlocked"), (threading, "_shutdown"), (re, "_cache")]
    return [f"{module.__name__}.{name}" for module, name in needed if not hasattr(module, name)]


def around_imports(around: Callable[[ModuleSpec], AbstractContextManager[object]]) -> None:
    """Act around the import of each module, whichever finder found it."""
    load = _machinery._load_unlocked

    def load_within(spec: ModuleSpec) -> object:
        with around(spec):
            return load(spec)

    # By this name, warnings and tracebacks pass over the frame, as they do over the rest of the machinery.
    load_within.__code__ = load_within.__code__.replace(co_filename=load.__code__.co_filename)
    _machinery._load_unlocked = load_within


def wait_for_threads() -> None:
    """As Python does before it exits."""
    threading._shutdown()  # type: ignore[attr-defined]


def compiled_patterns() -> set[tuple[str, int]]:
    """The text and flags of the regexes in the cache of `re`."""
    keys = list(re._cache)  # type: ignore[attr-defined]
    return {(pattern, int(flags)) for kind, pattern, flags in keys if kind is str and pattern.isascii()}
