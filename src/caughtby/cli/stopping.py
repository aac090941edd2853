"""Turning SIGINT, SIGTERM and SIGHUP into one `KeyboardInterrupt`, raised where it can unwind cleanly."""

import signal
import sys
import time
from types import FrameType

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_HAS_TIMER = hasattr(signal, "setitimer")
_RETRY_SECONDS = 0.02
_PATIENCE_SECONDS = 5.0  # with an import, or with a clean-up that the user interrupts again


class Stopper:
    """Handles the signals from its creation until `release`.

    A finaliser or a bare `except` can swallow the exception, so a timer raises it again until it unwinds.
    """

    def __init__(self) -> None:
        self.armed = False  # whether a signal may raise; until then it is only noted
        self._first: float | None = None
        self._hook = sys.unraisablehook
        self._handlers = {number: signal.getsignal(number) for number in _SIGNALS}
        for number, handler in list(self._handlers.items()):
            if handler != signal.SIG_IGN:  # as under nohup, or in a background job
                signal.signal(number, self._on_signal)

    @property
    def requested(self) -> bool:
        return self._first is not None

    def release(self, *, exiting: bool) -> None:
        """Put the earlier handlers back; or, if the process is about to exit, let nothing disturb that."""
        if self.requested and _HAS_TIMER:
            signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in self._handlers.items():
            signal.signal(number, signal.SIG_IGN if exiting else handler or signal.SIG_DFL)
        sys.unraisablehook = self._hook

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if self._first is None:
            self._first = time.monotonic()
            sys.unraisablehook = lambda _: None
            if _HAS_TIMER:
                self._handlers[signal.SIGALRM] = signal.signal(signal.SIGALRM, self._on_signal)
                signal.setitimer(signal.ITIMER_REAL, _RETRY_SECONDS, _RETRY_SECONDS)
        overdue = time.monotonic() - self._first > _PATIENCE_SECONDS
        if _is_unwinding():
            due = overdue and number in _SIGNALS
        else:  # half an import can leave a library unusable, or make its native code print a panic
            due = overdue or not (_HAS_TIMER and _is_importing(frame))
        if due and self.armed:
            raise KeyboardInterrupt


def _is_unwinding() -> bool:
    """Whether the running code is a `finally`, `except` or `__exit__` that an interrupt has led to."""
    error, seen = sys.exception(), set()
    while error is not None and not isinstance(error, KeyboardInterrupt) and id(error) not in seen:
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return isinstance(error, KeyboardInterrupt)


def _is_importing(frame: FrameType | None) -> bool:
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None
