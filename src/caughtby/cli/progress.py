"""Progress on standard error: one line that rewrites itself on a terminal, an occasional one in a log."""

import shutil
import sys
import time


class ProgressLine:
    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._started = self._shown = time.monotonic()
        self._stages: dict[str, tuple[float, int]] = {}  # when each began, and how much was done by then

    def __enter__(self) -> ProgressLine:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def __call__(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        began, before = self._stages.setdefault(stage, (now, done))
        if now - self._shown < (0.1 if self._live else 10) and not (self._live and done == 0):
            return
        self._shown = now
        filled = 20 * done // max(total, 1)
        bar = f" [{'#' * filled}{'.' * (20 - filled)}] {done}/{total}" if total else ""
        line = f"{stage}{bar}, {now - self._started:.0f} s"
        if before < done < total and now - began >= 2:
            left = (total - done) * (now - began) / (done - before)
            line += f", about {left / 60:.0f} min left" if left > 100 else f", about {left:.0f} s left"
        if self._live:
            line = f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}"
        print(line, end="" if self._live else "\n", file=sys.stderr, flush=True)
