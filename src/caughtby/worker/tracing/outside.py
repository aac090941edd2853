"""Notes the files and ports that this process uses, as far as Python announces them."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from os import F_OK, access, getcwd  # as they are now, before a test can replace them
from types import FrameType
from typing import Any

from caughtby.engine.messages import Site
from caughtby.project.layout import is_installed
from caughtby.worker.compat.cpython import frame_above
from caughtby.worker.plugins.failures import printable
from caughtby.worker.tracing.events import FILE_CHANGES, SPAWNS, changed_paths

_NOTED = frozenset({"os.listdir", "os.scandir", *FILE_CHANGES})
_SYSTEM = ("/dev/", "/proc/", "/sys/", os.path.dirname(os.__file__) + os.sep)
_TOOL_CACHES = frozenset({"__pycache__", ".pytest_cache"})  # tox keeps the second outside the project
_DEFAULTS = ("__defaults__", "__kwdefaults__")
_SOCKETS = frozenset({"socket.bind", "socket.connect"})
_LOOK_UP_LINES = ("tokenize", "linecache", "inspect")
_SHOW_LINES = ("traceback", "warnings", "_py_warnings", "doctest", "_pytest", "hypothesis", "caughtby")


def _is_for_showing() -> bool:
    """Call in the audit hook. Whether the file is opened for a traceback, a warning or the like."""
    frame: FrameType | None = frame_above(2)
    while frame and frame.f_code.co_name != "getframeinfo":
        module = str(frame.f_globals.get("__name__")).partition(".")[0]
        if module not in (*_LOOK_UP_LINES, "pathlib"):
            return module in _SHOW_LINES
        frame = frame.f_back
    return True


@dataclass
class Use:
    reads: set[str] = field(default_factory=set)  # outside the repository and the libraries
    writes: set[str] = field(default_factory=set)  # anywhere but in pytest's temporary folders
    port: bool = False
    spawns: bool = False


class OutsideUse:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._events: list[tuple[str, tuple[Any, ...], str]] = []
        self._has_own_port = False
        self._with_defaults_read: set[tuple[str, int]] = set()
        self.escapes: list[str] = []
        self.source_was_used = False  # it was opened, or named in a command
        self.scripts: set[str] = set()  # source files that a command named
        self.read_as_text: set[str] = set()  # source files, other than for showing their lines
        self._sources = set(site.sources)
        names = tuple({os.path.basename(path) for path in site.sources})
        noted = _NOTED | _SOCKETS | {*SPAWNS} | ({"exec"} if site.is_moved else set())

        # It calls nothing that a test could have replaced, and keeps no socket or file alive.
        def note(event: str, args: tuple[Any, ...]) -> None:
            if event in noted:
                if event == "os.mkdir" and access(args[0], F_OK):  # it will change nothing
                    return
                try:
                    folder = getcwd()
                except OSError:
                    folder = ""
                self._events.append((event, args[1:] if event in _SOCKETS else args, folder))
                if event == "open" and str(args[0]).endswith(names) and not _is_for_showing():
                    self._events.append(("read as text", args, folder))
            elif event == "object.__getattr__" and args[1] in _DEFAULTS:
                self._with_defaults_read.add((args[0].__code__.co_filename, args[0].__code__.co_firstlineno))

        sys.addaudithook(note)

    def take(self) -> Use:
        """What happened since the last call."""
        use, events, self._events = Use(), self._events, []
        for event, args, folder in events:
            with suppress(TypeError, ValueError):  # a descriptor, or an argument that the call refused
                self._interpret(use, event, args, folder)
        use.reads = self.foreign(use.reads)
        use.writes.discard(self._site.temp)  # a file with no name is made by opening its folder
        private = (*_SYSTEM, self._site.run.exchange, os.path.join(self._site.temp, "pytest-of-"))
        use.writes = {
            path for path in use.writes if not path.startswith(private) and "__pycache__" not in path
        }
        return use

    def inspected(self) -> set[tuple[str, int]]:
        """The source's functions whose defaults have been read, by file and first line."""
        path_of = cache(lambda file: self._site.relative(os.path.realpath(file)))
        places = {(path_of(file), line) for file, line in self._with_defaults_read}
        return {place for place in places if place[0] in self._sources}

    def foreign(self, paths: set[str]) -> set[str]:
        """Those that belong to neither the repository, the libraries nor this run."""
        known = (*_SYSTEM, self._site.run.path, self._site.repository + os.sep)
        real = (
            os.path.realpath(path) for path in paths if not (path.startswith(_SYSTEM) or is_installed(path))
        )
        others = (path for path in real if not (path + os.sep).startswith(known))
        return {
            printable(path)
            for path in others
            if not is_installed(path) and _TOOL_CACHES.isdisjoint(path.split(os.sep))
        }

    def _interpret(self, use: Use, event: str, args: tuple[Any, ...], folder: str) -> None:
        def absolute(path: Any) -> str:
            return printable(os.path.normpath(os.path.join(folder, os.fsdecode(path))))

        if event in SPAWNS:
            use.spawns = True
            words = set(re.findall(r"[\w.+-]+", str(args[:2])))
            self.scripts.update(path for path in self._sources if os.path.basename(path) in words)
        if event == "read as text":
            self.read_as_text |= {self._site.relative(os.path.realpath(absolute(args[0])))} & self._sources
        elif changed := changed_paths(event, args):
            is_within_open_folder = event in ("os.remove", "os.rmdir") and args[-1] not in (None, -1)
            is_no_file = event == "sqlite3.connect" and os.fsdecode(args[0]).startswith(("file:", ":"))
            use.writes.update(() if is_within_open_folder or is_no_file else map(absolute, changed))
        elif event in _SOCKETS and isinstance(args[0], tuple):
            # Tests that let the system choose a port are taken to be calling their own server.
            self._has_own_port |= event == "socket.bind" and args[0][1] == 0
            use.port |= args[0][1] != 0 if event == "socket.bind" else not self._has_own_port
        elif event in _NOTED:
            use.reads.add(path := absolute(args[0]))
            self.source_was_used |= self._site.relative(path) in self._sources
        elif event in ("exec", "subprocess.Popen"):
            self.source_was_used |= event != "exec" and any(
                name in str(args[1]) for name in self._site.project_names
            )
            if self._site.is_moved and (escape := self._escape(event, args)):
                self.escapes.append(escape)

    def _escape(self, event: str, args: tuple[Any, ...]) -> str:
        """How the source was reached in the user's own tree, where it is not mutated."""
        site = self._site
        if event == "exec":
            path = str(getattr(args[0], "co_filename", "")).removeprefix(site.root + os.sep)
            is_real = path in site.sources and path != args[0].co_filename
            return f"{path} is loaded by its absolute path" if is_real else ""
        words = [str(word) for word in args[1]] if isinstance(args[1], list | tuple) else []
        text = " ".join(words[1:])
        if {"-I", "-E"}.intersection(words[1:3]) and any(name in text for name in site.project_names):
            return f"a test runs `python {text[:60]}`, which ignores PYTHONPATH"
        return ""
