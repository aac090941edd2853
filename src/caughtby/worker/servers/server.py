"""The loop that every route shares: take a job, prepare its files, supervise its process, and report."""

import errno
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BufferedReader, FileIO
from pathlib import Path

import msgspec

from caughtby.engine.messages import (
    AnyJob,
    BareJob,
    CustomJob,
    Ready,
    Report,
    Route,
    Site,
    Suite,
    SurveyJob,
)
from caughtby.worker.files.copy import CopyWorkspace
from caughtby.worker.files.edits import files_for
from caughtby.worker.files.overlay import MountedCopyWorkspace, OverlayWorkspace
from caughtby.worker.files.workspace import Workspace
from caughtby.worker.servers import process
from caughtby.worker.servers.supervisor import Child, Supervisor

MAX_OUTPUT = 20_000
_ROOM_TO_SPARE = 1 << 30
_decoder = msgspec.json.Decoder(AnyJob | None)


class Channel:
    """A server's line to the controller."""

    def __init__(self, incoming: int, outgoing: int) -> None:
        self._descriptors = {incoming, outgoing}
        self._reader = BufferedReader(FileIO(incoming, "r", closefd=False))
        self._writer = FileIO(outgoing, "w", closefd=False)

    def read_line(self) -> bytes:
        return self._reader.readline()

    def jobs(self) -> Iterator[AnyJob]:
        with suppress(ConnectionError):
            while (line := self.read_line()).endswith(b"\n") and (job := _decoder.decode(line)):
                yield job

    def send(self, message: Report | Ready) -> None:
        self.write(msgspec.json.encode(message) + b"\n")

    def write(self, lines: bytes) -> None:
        """Raises ConnectionError once the controller has gone."""
        data = memoryview(lines)
        while data:
            data = data[self._writer.write(data) :]

    def close(self) -> None:
        for descriptor in self._descriptors:
            os.close(descriptor)


def workspace_for(site: Site) -> Workspace:
    if site.view.overlay:
        return MountedCopyWorkspace(site) if site.view.copy_of else OverlayWorkspace(site)
    return CopyWorkspace(site) if site.view.copy_of else Workspace(site)


class Server:
    def __init__(self, site: Site, route: Route, channel: Channel) -> None:
        self.site, self.channel, self._route = site, channel, route
        self.suite = Suite()
        self._usual = {"": 0.0}
        process.dump_no_core()
        self.workspace = workspace_for(site)
        self.workspace.open()
        self.supervisor = Supervisor(site.journal, channel.write)

    def jobs(self, on_survey: Callable[[], None] = lambda: None) -> Iterator[AnyJob]:
        """Each comes with its files in place. `on_survey` is called once the survey's findings are here."""
        process.adopt_orphans()
        self.channel.send(Ready())
        for job in self.channel.jobs():
            if not self.suite.seconds and os.path.exists(self.site.run.suite):
                self.suite = msgspec.msgpack.decode(Path(self.site.run.suite).read_bytes(), type=Suite)
                self._usual = self.suite.seconds | {"": self.suite.startup_seconds[self._route]}
                on_survey()
            self.workspace.prepare(*files_for(self.site, job))
            yield job

    def confine(self) -> None:
        """Call in the job's process."""
        self.workspace.confine(self.suite.open_folders if self.suite.seconds else None)

    def report_on(self, job: AnyJob, child: Child) -> bool:
        """Waits for the job. False if no other can follow."""
        report = self.supervisor.supervise(child, job, self._usual)
        if isinstance(job, CustomJob | BareJob) or not report.end or report.end.status > 1:
            report.output = _tail(self.site.output).replace(self.site.top, self.site.repository)
        if isinstance(job, SurveyJob):
            self.workspace.keep_bytecode()
        if self._ran_out_of_space(report):
            report.trouble = "no space is left on the disk"
        report.last = not self.workspace.undo_job()
        self.channel.send(report)
        return not report.last

    def _ran_out_of_space(self, report: Report) -> bool:
        """With room to spare, it was a test that imitated a full disk."""
        said = " ".join(failed.message for failed in report.failures)
        if f"[Errno {errno.ENOSPC}]" in said:
            return shutil.disk_usage(self.site.run.path).free < _ROOM_TO_SPARE
        return f"[Errno {errno.EDQUOT}]" in said


def _tail(path: str) -> str:
    try:
        with open(path, "rb") as file:
            file.seek(max(os.path.getsize(path) - MAX_OUTPUT, 0))
            return file.read().decode(errors="replace").strip()
    except OSError:
        return ""
