"""Starts the servers of one run, talks to them, and ends them."""

import itertools
import os
import queue
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import msgspec

from caughtby.engine.messages import Ready, Report, RunFolder, ServerRequest, Site, Tried
from caughtby.model.errors import CaughtbyError
from caughtby.project import borrowing

# On macOS the system libraries crash in a forked child; Windows has no fork.
CAN_FORK = sys.platform == "linux" and hasattr(os, "fork")

# One core for each job; and a thread pool does not survive a fork.
_ONE_THREAD = ("OMP", "MKL", "OPENBLAS", "NUMEXPR", "RAYON")
_NOT_INHERITED = ("PYTHONPYCACHEPREFIX", "PYTHONINSPECT", "PYTEST_CURRENT_TEST", "PYTEST_DEBUG_TEMPROOT")
_ENDING_SECONDS = 15
_decoder = msgspec.json.Decoder(Report | Ready | Tried)


class Stopped(Exception):
    """The run is ending, so no answer will come."""


class NoAnswer(CaughtbyError):
    """A server neither answered nor gave a sign of life."""


class Connection:
    """The line to one server. Its sign of life during a job is an empty line."""

    def __init__(
        self, reader: IO[bytes], writer: IO[bytes], stopping: threading.Event, end: Callable[[], object]
    ):
        self._writer, self._stopping, self._end = writer, stopping, end
        self._lines = queue.SimpleQueue[bytes]()
        # A thread of its own, as a pipe cannot be read with a time limit on every platform.
        threading.Thread(target=self._read, args=(reader,), daemon=True).start()

    def send(self, message: object) -> None:
        with suppress(OSError):  # it has died, which the next receive reports
            self._writer.write(msgspec.json.encode(message) + b"\n")
            self._writer.flush()

    def receive(self, awaited: str, patience: float) -> Report | Ready | Tried | None:
        """None if the server has died."""
        deadline = time.monotonic() + patience
        while not self._stopping.is_set():
            try:
                line = self._lines.get(timeout=0.05)
            except queue.Empty:
                if time.monotonic() > deadline:
                    raise NoAnswer(f"Waited {patience:.0f} s in vain for {awaited}.") from None
                continue
            if line != b"\n" and not self._stopping.is_set():
                return _decoder.decode(line) if line.endswith(b"}\n") else None
            deadline = time.monotonic() + patience
        raise Stopped

    def close(self, *, politely: bool = False) -> None:
        if politely:
            self.send(None)
            with suppress(Stopped, NoAnswer):
                self.receive("a server to end", _ENDING_SECONDS)
        with suppress(OSError):
            self._writer.close()
        with suppress(OSError):
            self._end()

    def _read(self, reader: IO[bytes]) -> None:
        with suppress(OSError), reader:
            for line in reader:
                if self._stopping.is_set():  # the server sees its line close, and ends its job
                    break
                self._lines.put(line)
        self._lines.put(b"")


class Pool:
    def __init__(self, run: RunFolder, root: Path, seed: int, *, forking: bool) -> None:
        self.stopping = threading.Event()
        self._run, self._numbers, self._lock = run, itertools.count(), threading.Lock()
        self._control: socket.socket | None = None
        self._started = ExitStack()
        path = [
            os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry
        ]
        self._variables: dict[str, str | None] = {
            **dict.fromkeys(_NOT_INHERITED),
            **{f"{name}_NUM_THREADS": "1" for name in _ONE_THREAD},
            "TOKENIZERS_PARALLELISM": "false",
            "PYTHONHASHSEED": str(seed),
            "HYPOTHESIS_STORAGE_DIRECTORY": f"{run.exchange}/hypothesis",
        }
        wanted = {**os.environ, **self._variables, "PYTHONPATH": os.pathsep.join(path) or None}
        self._environment = {name: value for name, value in wanted.items() if value is not None}
        Path(run.imports).touch()
        with suppress(OSError):  # Hypothesis would take a second to work these out again
            shutil.copytree(root / ".hypothesis/unicode_data", f"{run.exchange}/hypothesis/unicode_data")
        if forking:
            self._control, theirs = socket.socketpair()
            with theirs:
                silent = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
                self._launch("zygote", str(theirs.fileno()), run.path, pass_fds=[theirs.fileno()], **silent)

    def users_variables(self) -> dict[str, str | None]:
        """What undoes our changes to the environment."""
        return {name: os.environ.get(name) for name in self._variables}

    def new_folder(self) -> str:
        return os.path.join(self._run.path, str(next(self._numbers)))

    def fork_server(self, request: ServerRequest) -> Connection:
        assert self._control
        ours, theirs = socket.socketpair()
        with self._lock, theirs, suppress(OSError):
            socket.send_fds(self._control, [b"f"], [theirs.fileno()])

        def hang_up() -> None:
            with ours:
                ours.shutdown(socket.SHUT_RDWR)

        connection = Connection(ours.makefile("rb"), ours.makefile("wb"), self.stopping, hang_up)
        connection.send(request)
        return connection

    def spawn_server(self, site: Site) -> Connection:
        process = self._launch("spawner", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdin and process.stdout
        connection = Connection(process.stdout, process.stdin, self.stopping, lambda: _end(process))
        connection.send(site)
        return connection

    def survey_is_over(self) -> None:
        """Servers that wait for its imports and its bytecode need wait no longer."""
        if not os.path.exists(self._run.bytecode):
            with suppress(OSError):  # jobs can write to the exchange, and must not change a layer
                shutil.move(os.path.join(self._run.exchange, "bytecode"), self._run.bytecode)
        with open(self._run.imports, "ab") as imports:
            imports.write(b'["","",{}]\n')

    def interrupt(self) -> None:
        """Wakes every thread that waits for a server."""
        self.stopping.set()
        if self._control:
            with suppress(OSError):
                self._control.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.interrupt()
        if self._control:
            self._control.close()
        self._started.close()

    def _launch(self, module: str, *args: str, **options: object) -> subprocess.Popen[bytes]:
        command = borrowing.command(f"caughtby.worker.servers.{module}", *args)
        # In a session of its own it gets no Ctrl-C, so it lives to clean up.
        process: subprocess.Popen[bytes] = subprocess.Popen(  # type: ignore[call-overload]
            command, cwd=self._run.path, env=self._environment, start_new_session=True, **options
        )
        self._started.callback(_end, process)
        return process


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.stdin:
        with suppress(OSError):
            process.stdin.close()
    try:
        process.wait(_ENDING_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
