"""Stops pytest at the point from which a server forks its jobs."""

import random
import re
import warnings
from collections.abc import Generator

import pytest

from caughtby.engine.messages import AnyJob, Ready, Route, ServerRequest
from caughtby.worker.plugins.jobs import plugin_for, run_job
from caughtby.worker.plugins.live import LiveFunctions
from caughtby.worker.plugins.session import Session
from caughtby.worker.servers import process
from caughtby.worker.servers.forking import fork_for_jobs
from caughtby.worker.servers.server import Channel, Server
from caughtby.worker.servers.sharing import Resources


def serve(request: ServerRequest, channel: Channel) -> None:
    site = request.site
    server = Server(site, Route.SWAP if request.fork_at == "collected" else Route.IMPORT, channel)
    process.enter(site)
    if request.fork_at == "start":
        if job := fork_for_jobs(server, lambda: None):
            run_job(site, job, server.suite)
        return
    session = Session(site)
    if request.fork_at == "configured":
        session.run(_AfterSettings(session, server))
    session.run(_AfterCollection(session, server))


def _warm_up(session: Session, server: Server) -> None:
    """Do once what each fork would otherwise do for itself."""
    session.suite = server.suite
    session.properties.warm_up()
    with warnings.catch_warnings(action="ignore"):
        for pattern, flags in server.suite.patterns:
            re.compile(pattern, flags)


class _AfterSettings:
    """Pytest has read its settings and loaded its plugins, but no conftest file."""

    def __init__(self, session: Session, server: Server) -> None:
        self._session, self._server = session, server

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None]:
        session = self._session
        job = fork_for_jobs(self._server, lambda: _warm_up(session, self._server))
        if job is None:
            session.conclude()
        early_config.pluginmanager.register(plugin_for(session, job))
        return (yield)


class _AfterCollection:
    """Pytest has collected the tests, but run none."""

    def __init__(self, session: Session, server: Server) -> None:
        self._session, self._server = session, server
        self._resources = Resources()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, object, object]:
        result = yield
        if job := self._serve(session):
            session.config.pluginmanager.register(plugin_for(self._session, job))
        else:
            session.items = []  # it is dismissed, and ends its session as usual
        return result

    def _serve(self, pytest_session: pytest.Session) -> AnyJob | None:
        refusal = (shared := self._resources.new_and_shared()) and f"importing the project {shared}"
        if pytest_session.testsfailed:
            refusal = f"a second collection fails with {self._session.error!r}"
        if refusal:
            self._server.channel.send(Ready(refusal))
            return None
        self._session.live, state = LiveFunctions(self._session.site), random.getstate()
        job = fork_for_jobs(self._server, self._after_survey)
        self._session.changeable = self._server.workspace.changeable()
        random.setstate(state)  # the project may have seeded it, and a fork seeds it anew
        return job

    def _after_survey(self) -> None:
        _warm_up(self._session, self._server)
        self._session.name_tests()
