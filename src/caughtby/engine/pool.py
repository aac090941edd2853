"""The controller's side of the worker processes: starting them, sending them jobs, and ending them."""

import itertools
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec

from caughtby.engine.cleanup import remove
from caughtby.engine.importing import plan_imports
from caughtby.engine.probes import ProbedFile, probe_files
from caughtby.engine.protocol import Fork, Preload, Ready, Report, Route, Site
from caughtby.engine.surroundings import pytest_root
from caughtby.engine.workspace import Workspace, copy_project
from caughtby.model.errors import UsageError
from caughtby.project.files import read_source, scratch_folder
from caughtby.project.settings import Settings

# On macOS the system libraries crash in a forked child; Windows has no fork.
CAN_FORK = sys.platform == "linux" and hasattr(os, "fork")

# One core for each worker; and a thread pool does not survive a fork.
_ONE_THREAD = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "RAYON_NUM_THREADS",
)
_NOT_INHERITED = ("PYTHONPYCACHEPREFIX", "PYTHONINSPECT", "PYTEST_CURRENT_TEST", "PYTEST_DEBUG_TEMPROOT")
_SMALL_PACKAGE = 400_000  # bytes
_decoder = msgspec.json.Decoder(Report | Ready)


class Stopped(Exception):
    """The run is ending, so no answer will come."""


class Server:
    def __init__(
        self, reader: IO[bytes], writer: IO[bytes], stopping: threading.Event, end: Callable[[], object]
    ):
        self._reader, self._writer, self._stopping, self._end = reader, writer, stopping, end
        self.primed = False

    def send(self, message: object) -> None:
        with suppress(OSError):  # it has died, which the next receive reports
            self._writer.write(msgspec.json.encode(message) + b"\n")
            self._writer.flush()

    def receive(self) -> Report | Ready | None:
        line = b"\n"
        with suppress(ConnectionError):
            while line == b"\n" and not self._stopping.is_set():
                line = self._reader.readline()
        if self._stopping.is_set():
            raise Stopped
        return _decoder.decode(line) if line.endswith(b"}\n") else None

    def close(self, *, linger: bool) -> None:
        if linger:
            self.send(None)
            with suppress(Stopped):
                self.receive()
        for stream in (self._writer, self._reader):
            with suppress(OSError):
                stream.close()
        self._end()


class Pool:
    """One run's scratch folders and zygote."""

    def __init__(self, settings: Settings, sources: list[str], *, plain_asserts: bool) -> None:
        self.stopping = threading.Event()
        self._settings, self.sources, self.plain_asserts = settings, sources, plain_asserts
        self._outer = pytest_root(settings.root)
        self._numbers = itertools.count()
        self._lock = threading.Lock()
        self._zygote: subprocess.Popen[bytes] | None = None
        self._control: socket.socket | None = None
        scratch = scratch_folder(settings.root)
        _remove_abandoned(scratch)
        self._run = tempfile.mkdtemp(prefix=f"run-{os.getpid()}-", dir=scratch.resolve())
        # Outside the project, and short, because a socket's path has to be.
        self._temp = os.path.realpath(tempfile.mkdtemp(prefix="caughtby-"))
        self.pristine = Path(self._run, "pristine")
        self.probes: Mapping[str, ProbedFile] = {}
        self.can_fork = CAN_FORK and settings.isolation != "spawn"

    def start(self, exclude: Sequence[str]) -> None:
        Path(self._run, "imports").touch()
        if self.can_fork:
            self._control, theirs = socket.socketpair()
            with theirs:
                self._zygote = self._launch(
                    "zygote",
                    *(str(theirs.fileno()), self._run, self._temp),
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                )
        copy_project(self._settings.root, self.pristine, exclude)
        self._imports = plan_imports(self._settings, self.sources, self.pristine)
        self.can_fork &= not self._imports.shadows_pytest
        files = [read_source(self.pristine, path) for path in self.sources]
        # Probes in the rest of a small package show what it does with the source on import.
        others = [path for path in self._imports.package if path not in self.sources]
        if sum((self.pristine / path).stat().st_size for path in others) < _SMALL_PACKAGE:
            for path in others:
                with suppress(UsageError):
                    files.append(read_source(self.pristine, path))
        self.probes = probe_files(files)

    def workspace(self, route: Route, *, probed: bool, detailed: bool) -> Workspace:
        settings, number = self._settings, next(self._numbers)
        folder = os.path.join(self._run, str(number))
        outer_tree = Path(folder, "in", self._outer.name)
        site = Site(
            root=str(settings.root),
            outer=str(self._outer),
            run=self._run,
            pristine=str(self.pristine),
            folder=folder,
            tree=str(outer_tree / settings.root.relative_to(self._outer)),
            outer_tree=str(outer_tree),
            temp=os.path.join(self._temp, str(number)),
            probed=probed,
            sources=tuple(path for path, probed in self.probes.items() if probed.code),
            package=self._imports.package,
            import_roots=self._imports.roots,
            editable=self._imports.editable,
            project_names=self._imports.names,
            tests=settings.tests,
            pytest_args=settings.pytest_args,
            seed=settings.seed,
            plain_asserts=self.plain_asserts and route is not Route.SPAWN,
        )
        return Workspace(site, self.probes, detailed=detailed)

    def server(self, site: Site, route: Route, preload: Preload, *, configured: bool) -> Server:
        if route is Route.SPAWN:
            process = self._launch("spawner", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            assert process.stdin and process.stdout
            server = Server(process.stdout, process.stdin, self.stopping, process.wait)
            server.send(site)
            return server
        assert self._control
        ours, theirs = socket.socketpair()
        with self._lock, theirs, suppress(OSError):
            socket.send_fds(self._control, [b"f"], [theirs.fileno()])
        server = Server(ours.makefile("rb"), ours.makefile("wb"), self.stopping, ours.close)
        server.send(Fork(site, route, configured, preload))
        return server

    def survey_is_over(self) -> None:
        with open(os.path.join(self._run, "imports"), "ab") as imports:
            imports.write(b'["","done",{}]\n')

    def interrupt(self) -> None:
        """Wakes every thread that waits for a server."""
        self.stopping.set()
        if self._control:
            with suppress(OSError):
                self._control.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.interrupt()
        if self._zygote and self._control:
            self._control.close()
            self._zygote.wait()
        remove(self._run)
        remove(self._temp)

    def _launch(self, module: str, *args: str, **options: object) -> subprocess.Popen[bytes]:
        settings = self._settings
        environment = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
        path = [
            os.path.abspath(entry) for entry in environment.pop("PYTHONPATH", "").split(os.pathsep) if entry
        ]
        environment |= dict.fromkeys(_ONE_THREAD, "1") | {
            "TOKENIZERS_PARALLELISM": "false",
            "PYTHONHASHSEED": str(settings.seed),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(scratch_folder(settings.root) / "hypothesis"),
            **({"PYTHONPATH": os.pathsep.join(path)} if path else {}),
        }
        command = [sys.executable, "-P", "-m", f"caughtby.engine.worker.{module}", *args]
        # In a session of its own it gets no Ctrl-C, so it lives to clean up.
        return subprocess.Popen(command, cwd=self._run, env=environment, start_new_session=True, **options)  # type: ignore[call-overload,no-any-return]


def _remove_abandoned(scratch: Path) -> None:
    """Folders of runs that were killed together with all their workers."""
    for folder in scratch.glob("run-*-*"):
        import psutil

        owner = folder.name.split("-")[1]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            remove(folder)
