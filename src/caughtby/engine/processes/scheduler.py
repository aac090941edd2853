"""Hands tasks to the workers, each in a thread, while the main thread shows progress and takes interrupts."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import Any

from caughtby.engine.processes.worker import Setup, Worker

Task = Callable[[Worker], object]
_MOST_JOBS_PER_CORE = 4


class Scheduler:
    def __init__(self, setup: Setup, jobs: int) -> None:
        self._setup, self._pool = setup, setup.pool
        self.workers = [Worker(setup) for _ in range(jobs)]
        self._threads = ThreadPoolExecutor(_MOST_JOBS_PER_CORE * jobs + 1)
        self.in_background = self._threads.submit
        self._waiting = deque[Task]()
        self._unfinished = 0
        self._changed = threading.Condition()

    def fill_idle_time(self, working: float, asleep: float) -> None:
        """Adds workers if the tests leave the cores idle. The figures are seconds of one run of them."""
        wanted = int(len(self.workers) * min((working + asleep) / working, _MOST_JOBS_PER_CORE))
        if wanted > len(self.workers):
            self._setup.log.detail(f"{wanted} jobs at once, as the tests leave the cores idle")
            self.workers += [Worker(self._setup) for _ in range(wanted - len(self.workers))]

    def add(self, task: Task) -> None:
        """It goes first, as it follows up on work that was begun."""
        with self._changed:
            self._waiting.appendleft(task)
            self._unfinished += 1
            self._changed.notify()

    def run(self, tasks: Iterable[Task], show_progress: Callable[[], None]) -> None:
        """Until these are done, and all that they add."""
        self._waiting.extend(tasks)
        self._unfinished = len(self._waiting)
        self.wait([self.in_background(self._work, worker) for worker in self.workers], show_progress)

    def wait(self, futures: list[Future[Any]], show_progress: Callable[[], None]) -> None:
        try:
            running = set(futures)
            while running:
                show_progress()
                finished, running = wait(running, 0.1, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
        except BaseException:
            self._pool.interrupt()
            raise

    def close(self) -> None:
        """When all is well, the servers get to end their sessions first."""
        if not self._pool.stopping.is_set():
            wait([self.in_background(worker.close) for worker in self.workers])
        self._pool.interrupt()
        self._threads.shutdown(cancel_futures=True)
        for worker in self.workers:
            worker.close()

    def _work(self, worker: Worker) -> None:
        while task := self._next_task():
            task(worker)
            with self._changed:
                self._unfinished -= 1
                if not self._unfinished:
                    self._changed.notify_all()

    def _next_task(self) -> Task | None:
        with self._changed:
            while self._unfinished and not self._pool.stopping.is_set():
                if self._waiting:
                    return self._waiting.popleft()
                self._changed.wait(0.1)
        return None
