"""Running chapters side by side: starting their tests is work for one core, and often most of the time."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from multiprocessing.connection import Connection

from msgspec import Struct
from msgspec.structs import replace

from caughtby.commands.check import check, seeds_of
from caughtby.commands.gather import Progress
from caughtby.judge.chapters import not_run
from caughtby.judge.evidence import Evidence, Scope
from caughtby.model.errors import CannotJudge, CaughtbyError, UsageError
from caughtby.model.mutant import Mutant
from caughtby.project.settings import Settings

# These two are used in the worker processes only.
_stopping, _working = threading.Event(), threading.Lock()


class ChapterJob(Struct, frozen=True):
    settings: Settings
    mutants: Sequence[Mutant]


def run_all(
    jobs: Mapping[str, ChapterJob], cores: int, progress: Progress
) -> dict[str, Evidence | CaughtbyError]:
    at_once = min(cores, len(jobs))
    if at_once < 2:
        return {name: _run(job, cores, _labelled(progress, name)) for name, job in jobs.items()}
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    with lifeline, ProcessPoolExecutor(at_once, context, _start_worker, (lifeline,)) as workers, held:
        # Workers inherit the block, or Ctrl-C would give a traceback from each one that is still starting.
        _block_interrupts(True)
        try:
            futures = {name: workers.submit(_work, job, cores // at_once) for name, job in jobs.items()}
        finally:
            _block_interrupts(False)
        while running := wait(futures.values(), 0.2).not_done:
            progress("Checking chapters", len(futures) - len(running), len(futures))
        return {name: future.result() for name, future in futures.items()}


def _block_interrupts(blocked: bool) -> None:
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_BLOCK if blocked else signal.SIG_UNBLOCK, [signal.SIGINT])


def _labelled(progress: Progress, name: str) -> Progress:
    return lambda stage, done, total: progress(f"{name}: {stage}", done, total)


def _run(job: ChapterJob, cores: int, progress: Progress) -> Evidence | CaughtbyError:
    if not any(mutant.edits for mutant in job.mutants):
        return not_run(Scope(command="check", seeds=seeds_of(job.settings)), job.mutants, "")
    alone = replace(job.settings, jobs=cores, shard="", since="")
    try:
        return check(alone, progress=progress, load=lambda _: list(job.mutants)).evidence
    except (CannotJudge, UsageError) as error:
        return error


def _start_worker(lifeline: Connection) -> None:
    """However the main process lets go of its end of the pipe, the worker tidies up and ends."""

    def end_with_it() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        _stopping.set()
        with _working:
            os._exit(0)

    signal.signal(signal.SIGINT, lambda *_: None)  # unlike SIG_IGN, the tests do not inherit this
    _block_interrupts(False)
    threading.Thread(target=end_with_it, daemon=True).start()


def _work(job: ChapterJob, cores: int) -> Evidence | CaughtbyError:
    def stop_if_told(*_: object) -> None:
        if _stopping.is_set():
            raise KeyboardInterrupt

    with _working:
        stop_if_told()
        return _run(job, cores, stop_if_told)
