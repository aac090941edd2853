"""A way to act around the import of each module, whichever finder found it."""

import gc
import importlib._bootstrap
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.machinery import ModuleSpec
from typing import Any


@contextmanager
def collector_paused() -> Iterator[None]:
    """Importing a large library makes many objects and little garbage, so do not look for any."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def around_imports(around: Callable[[ModuleSpec], AbstractContextManager[object]]) -> None:
    machinery: Any = importlib._bootstrap
    load = machinery._load_unlocked

    def load_within(spec: ModuleSpec) -> object:
        with around(spec):
            return load(spec)

    # By this name, warnings and tracebacks pass over the frame, as they do over the rest of the machinery.
    load_within.__code__ = load_within.__code__.replace(co_filename=load.__code__.co_filename)
    machinery._load_unlocked = load_within
