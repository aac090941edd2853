"""Runs several mutants in one process. The reasoning is in engine/sprint.py."""

import threading
from typing import TYPE_CHECKING

import pytest

from caughtby.engine.protocol import Sprint, Sprinted

if TYPE_CHECKING:
    from caughtby.engine.worker.host import HostSession


class Sprinter:
    """A plugin that takes the place of pytest's loop."""

    def __init__(self, host: "HostSession") -> None:
        self._host = host
        self._spoilt = False
        self._killers: list[str] = []  # most recent last

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        host = self._host
        if not host.job or not host.job.sprints:
            return
        for sprint in host.job.sprints:
            result = self._try(sprint)
            host.log(result)
            if self._spoilt:
                break
        host.abandon(session)

    def _try(self, sprint: Sprint) -> Sprinted:
        host, passed = self._host, list[str]()
        host.become(sprint.swaps)
        recent = [name for name in reversed(self._killers) if name in sprint.tests][:2]
        for name in dict.fromkeys([*recent, *sprint.tests]):
            item = host.by_name[name]
            host.end.diverged = False
            if (failed := host.run_aside(item)) and not host.end.diverged:
                host.recheck(item, failed, 0, host.properties.failed_at)
            host.left_behind(item)
            self._spoilt = bool(host.watch.digest) or threading.active_count() > 1 or host.recorder.spawned
            if self._spoilt:
                return Sprinted(tuple(passed), None, host.take_trace(), (name,) * (not failed))
            if failed:
                self._killers = [*(other for other in self._killers[-8:] if other != name), name]
                self._spoilt = not failed.controlled
                proven = failed.steady and failed.controlled
                return Sprinted(tuple(passed), failed if proven else None, host.take_trace())
            passed.append(name)
        return Sprinted(tuple(passed), None, host.take_trace())
