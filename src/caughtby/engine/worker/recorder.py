"""Records what the code in a probed copy does: the statements it runs, and what it reads and writes."""

import builtins
import mmap
import os
import re
import sys
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from typing import Any

from caughtby.engine.protocol import HITS, Site, Trace
from caughtby.engine.worker.failures import printable

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_CHANGES_TO_FILES = ("os.mkdir", "os.remove", "os.rmdir", "os.chmod", "os.truncate", "os.utime")
_SPAWNS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty")
_IMPORTERS = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata.", "_pytest.")
# These read source and code objects only to describe them to a person.
_DESCRIBERS = (
    "doctest.",
    "traceback.",
    "warnings.",
    "logging.",
    "_pytest._code.",
    "_pytest.doctest.",
    "hypothesis.",
)
_SIGNATURE_READERS = ("inspect.", "typing.", "asyncio.", "unittest.", "_pytest.", "pluggy.", *_DESCRIBERS)
_GO_BETWEENS = (
    *("caughtby.engine.", "os.", "genericpath.", "posixpath.", "ntpath.", "pathlib.", "glob."),
    *("tokenize.", "linecache.", "inspect.", "subprocess."),
)
_TEMPORARY = re.compile(r"[/\\]tmp\w{8}")
_getcwd = os.getcwd  # tests may replace it
_realpath = cache(os.path.realpath)


class Recorder:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._tree = site.tree + os.sep
        self._sources = set(site.sources)
        self._private = (site.temp, os.path.dirname(site.run), "/proc/", "/sys/", "/dev/")
        self._libraries = tuple(prefix + os.sep for prefix in (sys.prefix, sys.base_prefix))
        with open(site.hits, "r+b") as file:
            self._table = mmap.mmap(file.fileno(), 0)
        self.marks: dict[int, int] = {}  # quicker to write to than the table, but private to this process
        self.mark_through(None)
        self._trace = Trace()
        self._written: dict[str, bool] = {}  # and whether it was there before
        self._has_own_port = False
        self.opened: set[str] = set()  # project files, whoever opened them
        self.strays: list[str] = []
        self.before_spawn: Callable[[], None] = lambda: None
        self._handlers: dict[str, Callable[..., None]] = {
            "open": self._on_open,
            "sqlite3.connect": self._on_database,
            "os.listdir": self._on_list,
            "os.scandir": self._on_list,
            "socket.bind": self._on_bind,
            "socket.connect": self._on_connect,
            **dict.fromkeys(("os.link", "os.symlink"), lambda _, path, *rest: self._on_write(path)),
            "os.rename": self._on_move,
            "shutil.rmtree": self._on_write,
            **dict.fromkeys(_CHANGES_TO_FILES, self._on_write),
            **dict.fromkeys(_SPAWNS, self._on_spawn),
        }
        self._active = self._handlers.copy()
        self._install()

    def mark_through(self, table: object | None) -> None:
        setattr(builtins, HITS, self.marks if table is None else table)

    def use_table(self) -> None:
        """Mark where other processes can see it, even after this one is killed."""
        self.mark_through(self._table)

    def follow_forks(self) -> None:
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.use_table)

    def on(self, event: str, handler: Callable[..., None]) -> None:
        self._handlers[event] = self._active[event] = handler

    def watch_introspection(self) -> None:
        self.on("object.__getattr__", self._on_getattr)

    @contextmanager
    def paused(self) -> Iterator[None]:
        was_active = bool(self._active)
        self._active.clear()
        try:
            yield
        finally:
            if was_active:
                self._active.update(self._handlers)

    @property
    def spawned(self) -> bool:
        return self._trace.spawned

    @property
    def hits(self) -> set[int]:
        """In this process, since the trace was last taken."""
        return self._trace.hits | self.marks.keys()

    def collect_hits(self) -> bool:
        """Move the marks from the table to the trace. True if there were any."""
        table, marks = self._table, self.marks
        found = bool(marks)
        while marks:
            self._trace.hits.add(marks.popitem()[0])
        first = hit = table.find(b"\1", 0)
        while hit >= 0:
            self._trace.hits.add(hit)
            table[hit] = 0
            hit = table.find(b"\1", hit + 1)
        return found or first >= 0

    def take(self) -> Trace:
        """What happened since the last call."""
        self.collect_hits()
        trace, self._trace = self._trace, Trace()
        trace.reads = set(map(printable, trace.reads))
        return trace

    def note_read(self, path: str) -> None:
        self._trace.reads.add(f"file:{path}")

    def note_module(self, file: str) -> None:
        file = self._site.real(os.path.normpath(file))
        if file.startswith(self._tree) or not file.startswith(self._private):
            self._trace.reads.add(f"module:{file.removeprefix(self._tree).replace(os.sep, '/')}")

    def files_left(self, own_folder: str = "\0") -> list[bytes]:
        """What was written or removed since the last call, other than in a test's own folder."""
        left = []
        for path, existed in self._written.items():
            by_pytest = path.startswith(f"{self._site.temp}{os.sep}pytest-of-") and (
                path.endswith(".lock") or not os.path.isfile(path)
            )
            if path.startswith(own_folder) or by_pytest or not (existed or os.path.lexists(path)):
                continue
            # A temporary file's name is random.
            state = (
                b""
                if _TEMPORARY.search(path)
                else os.fsencode(path.replace(self._tree, "").replace(self._site.temp, ""))
            )
            with suppress(OSError):
                state += b"%d " % os.lstat(path).st_mode
                state += os.fsencode(os.readlink(path)) if os.path.islink(path) else _start_of(path)
            if not (existed and os.path.isdir(path)):
                left.append(state)
        self._written.clear()
        return left

    def _install(self) -> None:
        find = self._active.get

        def audit(event: str, args: tuple[Any, ...]) -> None:
            if handler := find(event):
                with suppress(
                    TypeError, ValueError, OSError
                ):  # bad arguments are for the real call to report
                    handler(*args)

        sys.addaudithook(audit)
        # Python raises no audit event for these.
        self._note_calls(os, "stat", lambda path=None, *_: self._on_read("exists", path))
        self._note_calls(os, "access", lambda path=None, *_: self._on_read("exists", path))
        self._note_calls(
            type(os.environ), "__getitem__", lambda _, name: self._trace.reads.add(f"env:{os.fsdecode(name)}")
        )
        self._note_calls(type(os.environ), "__iter__", lambda _: self._trace.reads.add("env:*"))
        with suppress(ImportError):
            import _posixsubprocess  # how multiprocessing starts an interpreter

            self._note_calls(_posixsubprocess, "fork_exec", self._on_spawn)

    def _note_calls(self, owner: Any, name: str, note: Callable[..., None]) -> None:
        original = getattr(owner, name)

        @wraps(original)
        def noted(*args: Any, **kwargs: Any) -> Any:
            if self._active:
                with suppress(TypeError, ValueError, OSError):
                    note(*args)
            return original(*args, **kwargs)

        # A built-in function does not bind when a class holds it, so its stand-in must not either.
        stand_in = noted if isinstance(original, types.FunctionType) else staticmethod(noted)
        for supported in (
            os.supports_fd,
            os.supports_dir_fd,
            os.supports_follow_symlinks,
            os.supports_effective_ids,
        ):
            if original in supported:
                supported.add(stand_in)
        setattr(owner, name, stand_in)

    def _name(self, path: Any) -> str | None:
        """Relative for a project file, absolute for another, None for one that cannot matter."""
        full = self._site.real(_absolute(path))
        if "__pycache__" in full:
            return None
        if (full + os.sep).startswith(self._tree):
            if full.endswith(".py") and (aim := self._site.relative(_realpath(full))) in self._sources:
                return aim
            return full[len(self._tree) :].replace(os.sep, "/") or "."
        return None if full.startswith((*self._private, *self._libraries)) else full

    def _on_read(self, kind: str, path: Any) -> None:
        if (name := self._name(path)) and not _called_for((*_IMPORTERS, *_DESCRIBERS)):
            self._trace.reads.add(f"{kind}:{name}")

    def _on_list(self, path: Any) -> None:
        self._on_read("dir", path or ".")

    def _on_open(self, path: Any, _mode: object, flags: int) -> None:
        if isinstance(path, int):
            return
        if flags & _WRITING:
            self._on_write(path)
        if not flags & (os.O_WRONLY | os.O_TRUNC) and (name := self._name(path)):
            self.opened.add(name)
            if name in self._sources:
                if not _called_for(_DESCRIBERS):
                    self.note_read(name)
            elif not (name.endswith(".py") and _called_for((*_IMPORTERS, *_DESCRIBERS))):
                self.note_read(name)  # modules are accounted for as modules

    def _on_database(self, path: Any) -> None:
        if path not in (":memory:", "") and not os.fsdecode(path).startswith("file:"):
            self._on_open(path, None, os.O_RDWR)

    def _on_move(self, old: Any, new: Any, *_: object) -> None:
        self._on_write(old)
        self._on_write(new)

    def _on_write(self, path: Any, *rest: object) -> None:
        full = "" if isinstance(path, int) else _absolute(path)
        if not full or full.startswith(("/dev/", "/proc/")) or "__pycache__" in full:
            return
        if full.startswith((self._tree, self._site.temp)):
            self._trace.wrote = True
        elif self._name(full):
            self._trace.outside = True
        else:
            return
        if full not in self._written:
            self._written[full] = os.path.lexists(full)

    def _on_spawn(self, _program: object = None, command: object = (), *_: object) -> None:
        if _called_for(("ctypes.util.", "platform.")):  # they ask about the machine
            return
        if not self._trace.spawned:
            self._trace.spawned = True
            self.before_spawn()
        if self._site.editable and isinstance(command, list) and {"-I", "-E"} & set(map(str, command[1:3])):
            text = " ".join(map(str, command[1:]))
            if any(name in text for name in self._site.project_names):
                self.strays.append(f"a test runs `python {text[:60]}`, which ignores PYTHONPATH")

    def _on_bind(self, _socket: object, address: object) -> None:
        if isinstance(address, tuple):
            self._has_own_port |= address[1] == 0
            self._trace.outside |= address[1] != 0

    def _on_connect(self, _socket: object, address: object) -> None:
        # Tests that let the system choose a port are taken to be calling their own server.
        self._trace.outside |= isinstance(address, tuple) and not self._has_own_port

    def _on_getattr(self, owner: Any, name: str) -> None:
        if type(owner) is not types.FunctionType or not str(owner.__globals__.get("__file__")).startswith(
            self._tree
        ):
            return
        with self.paused():
            code = owner.__code__
            if code.co_filename.startswith(self._tree):
                place = f"{self._name(code.co_filename)}:{code.co_firstlineno}"
                if name != "__code__":
                    self._trace.reads.add(f"defaults:{place}")
                elif not f"{sys._getframe(2).f_globals.get('__name__')}.".startswith(_SIGNATURE_READERS):
                    self._trace.reads.add(f"code:{place}")


def _start_of(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read(1 << 22)


def _absolute(path: Any) -> str:
    text = os.fsdecode(path)
    return os.path.normpath(text if os.path.isabs(text) else os.path.join(_getcwd(), text))


def _called_for(modules: tuple[str, ...]) -> bool:
    """Whether the nearest caller that is more than a go-between belongs to one of these modules."""
    frame: types.FrameType | None = sys._getframe(1)
    while frame:
        name = f"{frame.f_globals.get('__name__')}."
        if name.startswith(modules):
            return True
        if not name.startswith(_GO_BETWEENS):
            return False
        frame = frame.f_back
    return False
