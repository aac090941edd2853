"""Watches the process that runs a job, ends it when it oversteps, and reports what its journal says."""

import os
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from os import waitpid  # as it is now, before gevent can replace it
from time import monotonic, sleep
from typing import Literal

import msgspec
import psutil

from caughtby.engine.messages import (
    FULL_DISK,
    BareJob,
    Failed,
    Finished,
    Job,
    Limits,
    PlainJob,
    Report,
    Started,
)
from caughtby.worker.servers.meter import TICK, Meter

_DYING_SECONDS = 10  # a process that is stuck in the kernel outlasts any signal
_SLOWEST_MACHINE = 100  # times the limits, for one that is always busy and never works
_WORKING = "still running after"
_TRIED = b'{"type":"Tried"'
_decoder = msgspec.json.Decoder(Failed | Finished)
_Breach = tuple[Literal["timeout", "crash"], str]


@dataclass
class Child:
    pid: int
    wait: Callable[[float], int | None]  # the exit code, or None if it is still running after this long


class Supervisor:
    def __init__(self, journal: str, pass_on: Callable[[bytes], None]) -> None:
        self._pass_on = pass_on  # to the controller; raises when that has gone
        flags = os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self.journal = os.open(journal, flags)
        self._offset = 0

    def supervise(self, child: Child, job: Job, usual: Mapping[str, float]) -> Report:
        """`usual` has the seconds of each test, and those of the start-up under ""."""
        lines: list[bytes] = []
        meter, breach, code, peak = None, None, None, 0
        try:
            while breach is None and (code := child.wait(TICK)) is None:
                self._pass_on(b"\n")  # a sign of life
                meter = meter or Meter(child.pid)
                if news := self._read():
                    meter.restart()
                    lines = self._without_old_news(lines + news)
                meter.read()
                peak, test = max(peak, meter.memory), _current_test(lines)
                breach = _breach(meter, job.limits, usual[test] if test in usual else max(usual.values()))
        finally:
            _end_family(child, meter, running=code is None)
        lines = self._without_old_news(lines + self._read())
        if self._offset > 1 << 20:
            os.ftruncate(self.journal, 0)
            self._offset = 0
        report = _report(lines, code, breach, job)
        if report.end and (survey := report.end.survey):
            survey.peak_memory = max(survey.peak_memory, peak)
        return report

    def _without_old_news(self, lines: list[bytes]) -> list[bytes]:
        """Passes trials on, and drops all but the last start of a test."""
        if tried := [line + b"\n" for line in lines if line.startswith(_TRIED)]:
            self._pass_on(b"".join(tried))
        last_start = next((line for line in reversed(lines) if line.startswith(b"[")), None)
        events = [line for line in lines if not line.startswith((b"[", _TRIED))]
        return [*events, last_start] if last_start else events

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


def _breach(meter: Meter, limits: Limits, usual: float) -> _Breach | None:
    cpu, idle = limits.cpu + limits.factor * usual, limits.idle + limits.factor * usual
    if limits.memory and meter.memory > limits.memory:
        return "crash", f"the process took more than {limits.memory >> 20} MiB of memory"
    if limits.written and meter.written > limits.written:
        return "crash", f"the process wrote more than {limits.written >> 20} MiB"
    if meter.cpu > cpu:
        return "timeout", f"{_WORKING} {cpu:.1f} s of CPU time"
    if meter.idle > idle or meter.elapsed > _SLOWEST_MACHINE * (cpu + idle):
        return "timeout", f"still waiting after {idle:.1f} s"
    return None


def _current_test(lines: list[bytes]) -> str:
    for line in reversed(lines):
        if line.startswith(b"["):
            return msgspec.json.decode(line, type=Started).test
    return ""


def _report(lines: list[bytes], code: int | None, breach: _Breach | None, job: Job) -> Report:
    try:
        events = [_decoder.decode(line) for line in lines if not line.startswith(b"[")]
    except msgspec.DecodeError:
        return Report(trouble="the worker's journal is damaged; is the disk full?")
    # A failure is logged at once, and again when it has been repeated.
    failures = list({event.test: event for event in events if isinstance(event, Failed)}.values())
    if end := next((event for event in events if isinstance(event, Finished)), None):
        return Report(failures, end, end.trouble)
    if code == FULL_DISK:
        return Report(trouble="no space is left on the disk")
    test, has_started = _current_test(lines), any(line.startswith(b"[") for line in lines)
    ends_by_exiting = isinstance(job, BareJob) or (isinstance(job, PlainJob) and (has_started or code))
    if ends_by_exiting and code is not None and not test:
        return Report(failures, Finished(code))
    how, message = breach or ("crash", _describe_exit(code or 0))
    if all(failed.test != test for failed in failures):
        is_sure = message.startswith(_WORKING)  # a wait can be a rare deadlock, but work is not by chance
        failures.append(Failed(test, how, message, is_sure, at_import=not has_started, fatal=True))
    return Report(failures)


def _describe_exit(code: int) -> str:
    with suppress(ValueError):
        if code < 0:
            return f"the process was ended by {signal.Signals(-code).name}"
    return f"the process exited with code {code} before pytest had finished"


def _end_family(child: Child, meter: Meter | None, *, running: bool) -> None:
    if hasattr(os, "killpg"):
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
    if running:
        with suppress(OSError):
            os.kill(child.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        child.wait(_DYING_SECONDS)
    for process in meter.descendants if meter else ():
        with suppress(psutil.Error):
            process.kill()
    end_orphans()


def end_orphans() -> None:
    """Kill and reap every process below this one."""
    deadline = monotonic() + _DYING_SECONDS
    while sys.platform == "linux" and monotonic() < deadline:
        try:
            if waitpid(-1, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            return
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
        sleep(0.001)
