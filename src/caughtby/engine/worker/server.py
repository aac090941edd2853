"""The loop that every route shares: take a job, run it in a new process, report."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from io import BufferedReader, FileIO

import msgspec

from caughtby.engine.protocol import Job, Ready, Report, Site
from caughtby.engine.worker.process import adopt_orphans, die_with_parent
from caughtby.engine.worker.supervisor import Child, Supervisor

_decoder = msgspec.json.Decoder(Job | None)


class Channel:
    """A server's line to the controller."""

    def __init__(self, incoming: int, outgoing: int) -> None:
        self._descriptors = {incoming, outgoing}
        self._reader = BufferedReader(FileIO(incoming, "r", closefd=False))
        self._writer = FileIO(outgoing, "w", closefd=False)

    def read_line(self) -> bytes:
        return self._reader.readline()

    def jobs(self) -> Iterator[Job]:
        while (line := self.read_line()).endswith(b"\n") and (job := _decoder.decode(line)):
            yield job

    def send(self, message: Report | Ready) -> None:
        data = memoryview(msgspec.json.encode(message) + b"\n")
        while data:
            data = data[self._writer.write(data) :]

    def heartbeat(self) -> None:
        """Lets the controller notice an interrupt, and raises ConnectionError here once it has gone."""
        self._writer.write(b"\n")

    def is_open(self) -> bool:
        try:
            self.heartbeat()
        except ConnectionError:
            return False
        return True

    def close(self) -> None:
        for descriptor in self._descriptors:
            os.close(descriptor)


def serve_by_forking(site: Site, channel: Channel, tidy: Callable[[], None]) -> tuple[Job, int] | None:
    """Returns a job and its journal in each child, and None in the server once it is dismissed."""
    adopt_orphans()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # so that it can be waited for
    supervisor = Supervisor(site, channel.heartbeat)
    with suppress(ConnectionError):
        for job in channel.jobs():
            if (pid := os.fork()) == 0:
                os.setpgid(0, 0)
                die_with_parent()
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                channel.close()
                return job, supervisor.journal
            channel.send(supervisor.supervise(Child(pid, partial(_wait, pid)), job))
            tidy()
    return None


def _wait(pid: int, seconds: float | None) -> int | None:
    if seconds is not None:
        signal.sigtimedwait([signal.SIGCHLD], seconds)
    ended, status = os.waitpid(pid, 0 if seconds is None else os.WNOHANG)
    if ended:
        signal.sigtimedwait([signal.SIGCHLD], 0)  # or it would wake the next wait
    return os.waitstatus_to_exitcode(status) if ended else None
