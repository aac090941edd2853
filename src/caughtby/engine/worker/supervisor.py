"""Watches the process that runs a job, ends it when it oversteps, and reports what its journal says."""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import msgspec
import psutil

from caughtby.engine.protocol import FULL_DISK, Failed, Finished, Job, Report, Site, Sprinted, Started

TICK = 0.04
_decoder = msgspec.json.Decoder(Failed | Sprinted | Finished)
_Breach = tuple[Literal["timeout", "crash"], str]


@dataclass
class Child:
    pid: int
    wait: Callable[
        [float | None], int | None
    ]  # the exit code, or None if it is still running after this long


class Supervisor:
    def __init__(self, site: Site, heartbeat: Callable[[], None]) -> None:
        self._heartbeat = heartbeat  # raises when the controller has gone
        flags = os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self.journal = os.open(site.journal, flags)
        self._offset = 0
        self._usual: dict[str, float] = {}
        self._slowest = 0.0  # for a test that only the mutant has

    def supervise(self, child: Child, job: Job) -> Report:
        if job.usual:
            self._usual, self._slowest = job.usual, max(job.usual.values())
        lines: list[bytes] = []
        meter, breach, code = None, None, None
        try:
            while breach is None and (code := child.wait(TICK)) is None:
                self._heartbeat()
                meter = meter or _Meter(child.pid)
                if news := self._read():
                    meter.restart()
                lines += news
                breach = meter.check(job, self._usual.get(_current_test(lines), self._slowest))
        finally:
            _end_family(child, meter, running=code is None)
        lines += self._read()
        if self._offset > 1 << 20:
            os.ftruncate(self.journal, 0)
            self._offset = 0
        return _report(lines, code, breach)

    def _read(self) -> list[bytes]:
        size = os.fstat(self.journal).st_size - self._offset
        if hasattr(os, "pread"):
            data = os.pread(self.journal, size, self._offset)
        else:
            os.lseek(self.journal, self._offset, os.SEEK_SET)
            data = os.read(self.journal, size)
        whole = data[: data.rfind(b"\n") + 1]
        self._offset += len(whole)
        return whole.split(b"\n")[:-1]


def _current_test(lines: list[bytes]) -> str:
    for line in reversed(lines):
        if line.startswith(b"["):
            return msgspec.json.decode(line, type=Started).test
    return ""


def _report(lines: list[bytes], code: int | None, breach: _Breach | None) -> Report:
    try:
        events = [_decoder.decode(line) for line in lines if not line.startswith(b"[")]
    except msgspec.DecodeError:
        return Report([], None, "the worker's journal is damaged; is the disk full?")
    # A failure is logged at once, and again when it has been checked.
    failures = list({event.test: event for event in events if isinstance(event, Failed)}.values())
    sprinted = [event for event in events if isinstance(event, Sprinted)]
    end = next((event for event in events if isinstance(event, Finished)), None)
    if end:
        return Report(failures, end, sprinted=sprinted)
    if code == FULL_DISK:
        return Report([], None, "no space is left on the disk")
    how, message = breach or ("crash", _describe_exit(code or 0))
    test, started = _current_test(lines), sum(line.startswith(b"[") for line in lines)
    if all(failed.test != test for failed in failures):
        failures.append(Failed(test, how, message, started - 1, at_import=not started, fatal=True))
    return Report(failures, None, sprinted=sprinted)


def _describe_exit(code: int) -> str:
    with suppress(ValueError):
        if code < 0:
            return f"the process was ended by {signal.Signals(-code).name}"
    return f"the process exited with code {code} before pytest had finished"


class _Meter:
    """Counts work and waiting, never time on the clock, which a busy machine would stretch."""

    def __init__(self, pid: int) -> None:
        self._process = psutil.Process(pid)
        self.descendants: list[psutil.Process] = []
        self._ticks = 0
        self._spent: dict[int, float] = {}
        self.restart()

    def restart(self) -> None:
        self._cpu = self._idle = 0.0
        self._last = time.monotonic()
        self._fresh = True

    def check(self, job: Job, usual: float) -> _Breach | None:
        self._ticks += 1
        if self._ticks % 5 == 0:
            with suppress(psutil.Error):
                self.descendants = self._process.children(recursive=True)
        work, memory, runnable = 0.0, 0, False
        for process in (self._process, *self.descendants):
            with suppress(psutil.Error), process.oneshot():
                spent = sum(process.cpu_times()[:2])
                work += spent - self._spent.get(process.pid, 0)
                self._spent[process.pid] = spent
                memory = max(memory, process.memory_info().rss)
                runnable |= (
                    process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP) and os.name != "nt"
                )
        now = time.monotonic()
        if not self._fresh:  # the first reading belongs to earlier tests
            self._cpu += work
            self._idle += 0 if runnable else max(min(now - self._last, 2 * TICK) - work, 0)
        self._last, self._fresh = now, False
        limits, extra = job.limits, job.limits.factor * usual
        if limits.memory and memory > limits.memory:
            return "crash", f"the process took more than {limits.memory >> 20} MiB of memory"
        if self._cpu > limits.cpu + extra:
            return "timeout", f"still running after {limits.cpu + extra:.1f} s of CPU time"
        if self._idle > limits.idle + extra:
            return "timeout", f"still waiting after {limits.idle + extra:.1f} s"
        return None


def _end_family(child: Child, meter: _Meter | None, *, running: bool) -> None:
    if hasattr(os, "killpg"):
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
    if running:
        with suppress(OSError):
            os.kill(child.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        child.wait(None)
    for process in meter.descendants if meter else ():
        with suppress(psutil.Error):
            process.kill()
    end_orphans()


def end_orphans() -> None:
    """Kill and reap every process below this one."""
    while sys.platform == "linux":
        try:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            return
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.001)
