"""One job at a time, by any route, on servers that are started when they are first needed."""

import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from caughtby.engine.log import Log
from caughtby.engine.messages import (
    AnyJob,
    CustomJob,
    Failed,
    ForkPoint,
    OneTestJob,
    Ready,
    Report,
    Route,
    ServerRequest,
    Site,
    Tried,
    View,
)
from caughtby.engine.processes.pool import Connection, NoAnswer, Pool, Stopped


class RouteFailed(Exception):
    """The route gave no answer that a verdict could rest on. The message says why."""


@dataclass
class Setup:
    """What all workers share. The survey fills some of it in."""

    pool: Pool
    log: Log
    site: Site  # each server gets a folder of its own in it
    patience: float  # seconds that a server may be silent
    has_plugins: bool = True
    exclusive: Collection[str] = ()  # tests that use a port or file which only one job can have
    turn: threading.Lock = field(default_factory=threading.Lock)
    reads: set[str] = field(default_factory=set)  # files outside the repository, by any job


class Worker:
    def __init__(self, setup: Setup, *, surveying: bool = False, probed: bool = False) -> None:
        self._setup, self._surveying, self._probed = setup, surveying, probed
        self._servers: dict[tuple[ForkPoint | None, View], Connection] = {}
        self._ready: set[Connection] = set()

    def start(self, fork_at: ForkPoint | None, view: View | None = None) -> Connection:
        """Without waiting for it. With no fork point, it is the server of the spawn route."""
        setup = self._setup
        key = fork_at, view or setup.site.view
        if key not in self._servers:
            site = replace(setup.site, folder=setup.pool.new_folder(), view=key[1], probed=self._probed)
            self._servers[key] = (
                setup.pool.fork_server(ServerRequest(site, fork_at, preload=not self._surveying))
                if fork_at
                else setup.pool.spawn_server(site)
            )
        return self._servers[key]

    def run(
        self,
        route: Route,
        job: AnyJob,
        purpose: str,
        view: View | None = None,
        on_tried: Callable[[Tried], None] = lambda _: None,
    ) -> Report:
        """Raises RouteFailed unless the report is about the tests."""
        setup, started = self._setup, time.monotonic()
        server = self._ready_server(self._fork_point(route, job), view)
        is_exclusive = job.test in setup.exclusive if isinstance(job, OneTestJob) else bool(setup.exclusive)
        with setup.turn if is_exclusive else nullcontext():
            server.send(job)
            awaited = f"a worker to finish its job ({purpose})"
            while isinstance(report := server.receive(awaited, setup.patience), Tried):
                self._hide_secrets([report.ending.failed, report.control.failed])
                on_tried(report)
        if not isinstance(report, Report) or report.last:
            self._stop(server)
        setup.log.count_job(f"{purpose} ({route})", time.monotonic() - started)
        if not isinstance(report, Report):
            raise RouteFailed(f"a worker process died{f': {report.refusal}' if report else ''}")
        report.output, report.trouble = setup.log.redact(report.output), setup.log.redact(report.trouble)
        self._hide_secrets(report.failures)
        if report.trouble:
            raise RouteFailed(report.trouble)
        if report.end and report.end.diverged and job.replay != "none":
            return self.run(route, replace(job, replay="none"), purpose, view, on_tried)
        setup.reads.update(report.end.reads if report.end else ())
        return report

    def require(self, route: Route) -> None:
        """Raises RouteFailed if the route's server cannot start."""
        self._ready_server(self._fork_point(route, None), None)

    def close(self) -> None:
        """It can be used again, with new servers."""
        for (fork_at, _), server in list(self._servers.items()):
            # One that has collected the tests ends its session, as the project's hooks may tidy up then.
            self._stop(server, politely=fork_at == "collected")

    def _fork_point(self, route: Route, job: AnyJob | None) -> ForkPoint | None:
        if route is not Route.IMPORT:
            return "collected" if route is Route.SWAP else None
        same_settings = (
            job and not isinstance(job, CustomJob) and all(path.endswith(".py") for path in job.edits)
        )
        return "configured" if same_settings and not (self._setup.has_plugins or self._surveying) else "start"

    def _ready_server(self, fork_at: ForkPoint | None, view: View | None) -> Connection:
        server = self.start(fork_at, view)
        if server not in self._ready:
            try:
                task = "collect the tests" if fork_at == "collected" else "start"
                answer = server.receive(f"a worker to {task}", self._setup.patience)
            except NoAnswer as error:
                answer = Ready(str(error).removesuffix("."))
            if not isinstance(answer, Ready) or answer.refusal:
                self._stop(server)
                raise RouteFailed(
                    answer.refusal if isinstance(answer, Ready) else "a worker died as it started"
                )
            self._ready.add(server)
        return server

    def _stop(self, server: Connection, *, politely: bool = False) -> None:
        self._servers = {key: other for key, other in self._servers.items() if other is not server}
        if politely and server not in self._ready:
            with suppress(Stopped, NoAnswer):
                server.receive("a worker to collect the tests", self._setup.patience)
        self._ready.discard(server)
        server.close(politely=politely)

    def _hide_secrets(self, failures: Iterable[Failed | None]) -> None:
        redact = self._setup.log.redact
        for failed in filter(None, failures):
            failed.test, failed.message = redact(failed.test), redact(failed.message)
