"""Measures what a process and its descendants use."""

from contextlib import suppress
from time import monotonic

import psutil

TICK = 0.04  # seconds between readings
_BUSY = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


class Meter:
    """Counts work and waiting apart. Time spent queueing for a core is neither, so load stretches nothing."""

    def __init__(self, pid: int) -> None:
        self._process = psutil.Process(pid)
        self.descendants: list[psutil.Process] = []
        self.memory = self.written = 0  # bytes
        self._readings = 0
        self._spent: dict[int, float] = {}
        self.restart()

    def restart(self) -> None:
        """Count seconds from the next reading on."""
        self.cpu = self.idle = self.elapsed = 0.0
        self._last: float | None = None

    def read(self) -> None:
        self._readings += 1
        if self._readings % 5 == 0:  # finding them means reading all of /proc
            with suppress(psutil.Error):
                self.descendants = self._process.children(recursive=True)
        work, is_busy = 0.0, False
        self.memory = self.written = 0
        for process in (self._process, *self.descendants):
            with suppress(psutil.Error), process.oneshot():
                spent = sum(process.cpu_times()[:2])
                work += spent - self._spent.get(process.pid, 0)
                self._spent[process.pid] = spent
                self.memory = max(self.memory, process.memory_info().rss)
                is_busy |= process.status() in _BUSY and not psutil.WINDOWS
                self.written += bytes_written(process)
        now = monotonic()
        if self._last is not None:
            passed = min(now - self._last, 2 * TICK)  # any longer, and this process was held up itself
            self.cpu += work
            self.idle += 0 if is_busy else max(passed - work, 0)
            self.elapsed += passed
        self._last = now


def bytes_written(process: psutil.Process) -> int:
    """0 where the system does not count them. The holes of a sparse file are not written."""
    if not hasattr(process, "io_counters"):
        return 0
    counters = process.io_counters()
    return int(getattr(counters, "write_chars", counters.write_bytes))
