"""The server of the swap and import routes, which forks a process for each job."""

import gc
import os
import random
import signal
import types
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from select import poll as _poll
from time import monotonic

from caughtby.engine.messages import AnyJob
from caughtby.worker.servers.process import die_with_parent
from caughtby.worker.servers.server import Server
from caughtby.worker.servers.sharing import rewinder
from caughtby.worker.servers.supervisor import Child

_os = types.SimpleNamespace(**vars(os))  # as it is now, before gevent or a test can replace its functions


def fork_for_jobs(server: Server, warm_up: Callable[[], None]) -> AnyJob | None:
    """Returns a job in each child, and None in the server once it is dismissed."""

    def settle() -> None:
        warm_up()
        gc.freeze()  # a collection would touch, and so copy, every page in every child

    folder = os.getcwd()  # each job finds it anew, as the last one may have removed it
    server.workspace.keep_changes()
    rewind = rewinder()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # so that it can be waited for
    with suppress(ConnectionError):
        for job in server.jobs(settle):
            if (pid := _os.fork()) == 0:
                os.setpgid(0, 0)
                die_with_parent()
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                server.channel.close()
                server.confine()
                os.chdir(folder)
                return job
            if not server.report_on(job, Child(pid, partial(_wait, pid))):
                break
            rewind()
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    os.chdir(folder)
    return None


def in_fork(
    work: Callable[[], bytes], progress: Callable[[], int], patience: Callable[[int], float]
) -> bytes:
    """The line that `work` returns in a copy of this process, which draws random numbers as this one would.

    Empty if the copy dies, or if `progress` stays at one value for longer than that value's `patience`.
    """
    state, (incoming, outgoing) = random.getstate(), _os.pipe()
    if (pid := _os.fork()) == 0:
        try:
            _os.setpgid(0, 0)
            random.setstate(state)
            _os.write(outgoing, work() + b"\n")
        finally:
            _os._exit(0)
    _os.close(outgoing)
    answer, pipe = b"", _poll()
    pipe.register(incoming)
    while not answer.endswith(b"\n"):  # a process that a test left may keep the pipe open
        before = progress()
        if pipe.poll(1000 * patience(before)):
            if not (piece := _os.read(incoming, 1 << 16)):
                break
            answer += piece
        elif progress() == before:
            break
    _os.close(incoming)
    for end, what in ((_os.killpg, signal.SIGKILL), (_os.kill, signal.SIGKILL), (_os.waitpid, 0)):
        with suppress(OSError):  # it has no group yet, or the project ignores SIGCHLD
            end(pid, what)
    return answer if answer.endswith(b"\n") else b""


def _wait(pid: int, seconds: float) -> int | None:
    deadline = monotonic() + seconds
    while True:
        ended, status = _os.waitpid(pid, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        if (left := deadline - monotonic()) <= 0:
            return None
        signal.sigtimedwait([signal.SIGCHLD], left)
