"""State that belongs to the process, not to any object of the project."""

import builtins
import gc
import locale
import logging
import os
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

# Settings that the standard library keeps in C, by module. They count only once they differ from the default.
_SETTINGS: dict[str, tuple[Callable[[Any], object], object]] = {
    "decimal": (
        lambda module: (module.getcontext().prec, module.getcontext().rounding),
        (28, "ROUND_HALF_EVEN"),
    ),
    "csv": (lambda module: (module.field_size_limit(), len(module.list_dialects())), (131072, 3)),
    "socket": (lambda module: module.getdefaulttimeout(), None),
    "numpy": (lambda module: tuple(module.geterr().values()), ("warn", "warn", "ignore", "warn")),
    "torch": (
        lambda module: (str(module.get_default_dtype()), module.is_grad_enabled()),
        ("torch.float32", True),
    ),
}


def process_state(tree: str) -> dict[str, object]:
    try:
        folder = os.getcwd()
    except OSError:
        folder = ""
    state: dict[str, object] = {
        "variables": dict(getattr(os.environ, "_data", os.environ)),
        "folder": folder,
        "import path": list(sys.path),
        "interpreter": (sys.getrecursionlimit(), sys.getswitchinterval(), gc.isenabled(), gc.get_threshold()),
        "threads": _threads_in(tree) if threading.active_count() > 1 else 0,
        "locale": locale.setlocale(locale.LC_ALL),
        "logging": (logging.root.level, logging.root.manager.disable),
    }
    for name, logger in list(logging.root.manager.loggerDict.items()):
        if isinstance(logger, logging.Logger) and any(settings := logger_state(logger)):
            state[f"logger {name}"] = settings
    for name, (read, default) in _SETTINGS.items():
        with suppress(Exception):  # half imported, or replaced by a mock
            if (module := sys.modules.get(name)) and (value := read(module)) != default:
                state[name] = value
    return state


def _threads_in(tree: str) -> int:
    """The other threads that are in the project's code, or are waiting to call it."""
    stacks, count = sys._current_frames(), 0
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and thread.ident in stacks:
            files = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(stacks[thread.ident])]
            calls = filter(callable, list(vars(thread).values()))
            files += (str(getattr(call, "__globals__", {}).get("__file__")) for call in calls)
            count += any(file.startswith(tree) for file in files)
    return count


def logger_state(logger: logging.Logger) -> tuple[int, ...]:
    own = logger.handlers and [
        handler for handler in logger.handlers if type(handler).__module__ != "_pytest.logging"
    ]
    return logger.level, logger.disabled, not logger.propagate, len(own), len(logger.filters)


class Additions:
    """Names that tests add to namespaces which are too busy to be watched whole."""

    def __init__(self, *namespaces: dict[Any, Any]) -> None:
        self._namespaces = [(names, set(names)) for names in (vars(builtins), vars(sys), *namespaces)]
        self.found: dict[object, object] = {}

    def refresh(self) -> None:
        found = {
            f"{index} {key}": names[key]
            for index, (names, before) in enumerate(self._namespaces)
            if len(names) > len(before)
            for key in sorted(names.keys() - before, key=str)
            if not str(key).startswith(("_", "last_"))
        }
        self.found.clear()
        self.found.update(found)
