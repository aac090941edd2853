"""What the engine tells the user while it runs, on standard error."""

import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable

from caughtby.project.secrets import redactor

Progress = Callable[[str, int, int], None]  # stage, done, total
_MOST_OF_A_KIND = 3
_announced: set[str] = set()  # for the whole process, which may run many seeds or chapters


class Log:
    def __init__(self, *, verbose: bool) -> None:
        self.redact = redactor(os.environ)
        self._verbose, self._began = verbose, time.monotonic()
        self._lock = threading.Lock()
        self._kinds = Counter[str]()
        self._jobs, self._seconds = Counter[str](), dict[str, float]()

    def announce(self, text: str, kind: str = "") -> None:
        """Said once, whatever the verbosity. After a few of one kind, the rest are only details."""
        if text in _announced:
            return
        _announced.add(text)
        self._kinds[kind] += 1
        if not kind or self._verbose or self._kinds[kind] < _MOST_OF_A_KIND:
            self._write(f"caughtby: {text}")
        elif self._kinds[kind] == _MOST_OF_A_KIND:
            self._write(f"caughtby: {text} (--verbose shows any more of these.)")

    def detail(self, text: str) -> None:
        if self._verbose:
            self._write(f"[{time.monotonic() - self._began:7.2f}] {text}")

    def count_job(self, purpose: str, seconds: float) -> None:
        with self._lock:
            self._jobs[purpose] += 1
            self._seconds[purpose] = self._seconds.get(purpose, 0) + seconds

    def sum_up(self) -> None:
        for purpose, seconds in sorted(self._seconds.items(), key=lambda item: -item[1]):
            self.detail(f"time: {seconds:7.2f} s in {self._jobs[purpose]:5} x {purpose}")
        self.detail(f"time: {time.process_time():7.2f} s of CPU in the controller")

    def _write(self, line: str) -> None:
        over_progress = "\r\x1b[K" if sys.stderr.isatty() else ""
        # One line that starts with our own text, so that no CI system takes part of it for a command.
        text = "".join(letter if letter.isprintable() else " " for letter in self.redact(line))
        with self._lock:
            print(over_progress + text, file=sys.stderr, flush=True)
