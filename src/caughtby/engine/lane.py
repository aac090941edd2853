"""One job at a time, by any route, each in a copy of the project that is put back afterwards."""

import os
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

import msgspec

from caughtby.engine.pool import Pool, Server
from caughtby.engine.protocol import Job, Preload, Ready, Report, Route, Trace
from caughtby.engine.snapshot import Snapshot
from caughtby.engine.workspace import Workspace
from caughtby.model.mutant import Edit

MAX_OUTPUT = 20_000


class RouteUnavailable(Exception):
    """This route cannot stand in for a fresh pytest here."""


@dataclass
class Habits:
    """What the survey showed of the tests, for all lanes."""

    tolerate_probes: bool = True
    has_plugins: bool = True
    usual: dict[str, float] = field(default_factory=dict)  # seconds
    startup: dict[Route, float] = field(default_factory=dict)
    reads: set[str] | None = None  # as in Trace; None if unknown
    outsiders: set[str] = field(default_factory=set)  # they use a port or file that only one process can have
    outside: threading.Lock = field(default_factory=threading.Lock)


@dataclass
class _Station:
    workspace: Workspace
    server: Server | None = None
    ready: Ready | None = None
    set_up_files: bool = False  # collection wrote files, so restoring the copy means collecting again
    snapshot: Snapshot | None = None  # of the files, as the next job should find them


class Lane:
    def __init__(self, pool: Pool, habits: Habits, *, surveying: bool = False) -> None:
        self._pool, self._habits, self._surveying = pool, habits, surveying
        self._stations: dict[tuple[Route, bool], _Station] = {}
        self.output = ""  # of the last verbose job

    def open(self, route: Route, *, configured: bool = False) -> _Station:
        """Start a route's server, without waiting for it."""
        if (route, configured) not in self._stations:
            probed = self._surveying or (route is not Route.SPAWN and self._habits.tolerate_probes)
            workspace = self._pool.workspace(route, probed=probed, detailed=self._surveying)
            self._stations[route, configured] = _Station(workspace)
        station = self._stations[route, configured]
        if station.server is None:
            preload: Preload = "" if self._surveying else "collected" if route is Route.SWAP else "done"
            station.server = self._pool.server(station.workspace.site, route, preload, configured=configured)
        return station

    def host(self) -> Ready:
        station = self.open(Route.SWAP)
        if station.ready is None:
            assert station.server
            answer = station.server.receive()
            station.ready = (
                answer if isinstance(answer, Ready) else Ready((), "the tests could not be collected twice")
            )
            station.set_up_files = station.workspace.changed()
        return station.ready

    def run(self, route: Route, job: Job, edits: Sequence[Edit] = ()) -> Report:
        if route is Route.SWAP and (refusal := self.host().refusal):
            raise RouteUnavailable(refusal)
        habits = self._habits
        same_settings = not (job.args or job.verbose) and all(
            edit.file.path.endswith(".py") for edit in edits
        )
        configurable = route is Route.IMPORT and habits.tolerate_probes and not habits.has_plugins
        station = self.open(route, configured=configurable and same_settings and not self._surveying)
        server, workspace = station.server, station.workspace
        assert server
        if not server.primed:
            usual = self._habits.usual | {"": self._habits.startup.get(route, 0)}
            job, server.primed = msgspec.structs.replace(job, usual=usual), True
        outsiders = self._habits.outsiders
        exclusive = outsiders and (job.tests is None or not outsiders.isdisjoint(job.tests))
        snapshot = station.snapshot = station.snapshot or Snapshot(workspace.site, habits.reads)
        prepared = workspace.fully_probed() if job.trace_each else workspace.edited(edits)
        with self._habits.outside if exclusive else nullcontext(), prepared:
            server.send(job)
            report = server.receive()
        if not isinstance(report, Report):
            self._shut(station)
            workspace.restore()
            return Report([], None, "a worker process died")
        self.output = ""
        if job.verbose or not report.end or report.end.status > 1:
            self.output = _tail(workspace.site.output).replace(workspace.site.tree, workspace.site.root)
        trace = report.end.trace if report.end else None
        # A process that was killed could not say what it ran, but its marks are still in the table.
        report.trace = trace or (Trace(workspace.take_hits()) if workspace.site.probed else None)
        report.littered = snapshot.is_outdated()
        dirty = not trace or trace.wrote or trace.spawned or report.littered
        undone = station.ready and station.ready.single_use and not (job.stop_at_first and report.failures)
        if undone or (dirty and station.set_up_files):
            self._shut(station)
        if dirty or undone:
            workspace.restore()
        if report.littered:
            station.snapshot = None
        return report

    def close(self) -> None:
        """It can be used again, with new copies."""
        for station in self._stations.values():
            self._shut(station)
        self._stations.clear()

    def _shut(self, station: _Station) -> None:
        if station.server:
            # A host ends its session on the way out, and the project's hooks may touch the copy.
            station.server.close(linger=station.ready is not None and station.ready.single_use)
        station.server = station.ready = station.snapshot = None


def _tail(path: str) -> str:
    try:
        with open(path, "rb") as file:
            file.seek(max(os.path.getsize(path) - MAX_OUTPUT, 0))
            return file.read().decode(errors="replace").strip()
    except OSError:
        return ""
