"""Spreads work over the lanes, while the main thread shows progress and takes interrupts."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, TypeVar

from caughtby.engine.lane import Habits, Lane
from caughtby.engine.pool import Pool

T = TypeVar("T")
Progress = Callable[[str, int, int], None]  # stage, done, total


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def take_each(shared: deque[T]) -> Iterator[T]:
    """Until it is empty; other threads may take from it too."""
    with suppress(IndexError):
        while True:
            yield shared.popleft()


class Crew:
    def __init__(self, pool: Pool, habits: Habits, jobs: int, progress: Progress) -> None:
        self._pool, self._habits, self._jobs, self._progress = pool, habits, jobs or cores(), progress
        self._lanes: list[Lane] = []
        self._threads = ThreadPoolExecutor(self._jobs + 1)
        self.submit = self._threads.submit

    def close(self) -> None:
        """When all is well the hosts get to end their sessions first."""
        if self._pool.stopping.is_set():
            self._threads.shutdown(cancel_futures=True)
        self.restart()
        self._pool.interrupt()
        self._threads.shutdown(cancel_futures=True)

    def restart(self) -> None:
        for lane in self._lanes:
            lane.close()

    def lanes(self, wanted: int) -> list[Lane]:
        while len(self._lanes) < min(wanted, self._jobs):
            self._lanes.append(Lane(self._pool, self._habits))
        return self._lanes[:wanted]

    def spread(
        self,
        stage: str,
        items: Sequence[T],
        work: Callable[[Lane, list[T]], Iterator[object]],
        batch: int = 1,
    ) -> None:
        """`work` gets neighbouring items together, and yields once for each that it finishes."""
        waiting, done, lock = deque(items), list[object](), threading.Lock()
        lanes = self.lanes(len(items))

        def drain(lane: Lane) -> None:
            while not self._pool.stopping.is_set():
                with lock:  # batches shrink towards the end, so that the lanes finish together
                    size = min(batch, 1 + len(waiting) // (4 * len(lanes)), len(waiting))
                    taken = [waiting.popleft() for _ in range(size)]
                if not taken:
                    return
                done.extend(work(lane, taken))

        self.wait([self.submit(drain, lane) for lane in lanes], stage, lambda: len(done), len(items))

    def wait(
        self, futures: list[Future[Any]], stage: str, done: Callable[[], int] = int, total: int = 0
    ) -> None:
        try:
            running = set(futures)
            while running:
                self._progress(stage, done(), total)
                finished, running = wait(running, 0.1, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
        except BaseException:
            self._pool.interrupt()
            raise
