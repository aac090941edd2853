"""Runs several mutants in one process. The reasoning is in engine/sprint.py."""

import threading
from typing import TYPE_CHECKING

import pytest

from caughtby.engine.protocol import Sprint, Sprinted, Started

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
        host.log(Started(""))
        failed = host.become(sprint.change)
        recent = [name for name in reversed(self._killers) if name in sprint.tests][:2]
        for name in dict.fromkeys([*recent, *sprint.tests]) if not failed else ():
            item, host.end.diverged = host.by_name[name], False
            if (failed := host.run_aside(item)) and not host.end.diverged:
                host.recheck(item, failed, 0, host.properties.examples.failed_at)
            if failed or not self._left_clean([] if sprint.change.redos else [name]):
                break
            passed.append(name)
        host.become(None)
        ran = [*passed * bool(sprint.change.redos), *([failed.test] if failed and failed.test else [])]
        self._spoilt |= not self._left_clean(ran) or bool(failed and not failed.controlled)
        if failed:
            self._killers = [*(other for other in self._killers[-8:] if other != failed.test), failed.test]
        proven = failed if failed and failed.steady and not self._spoilt else None
        unfit = tuple(name for name in sprint.tests if name == host.current and self._spoilt and not failed)
        return Sprinted(tuple(passed), proven, host.take_trace(), unfit)

    def _left_clean(self, tests: list[str]) -> bool:
        host = self._host
        for name in tests:
            host.left_behind(host.by_name[name])
        self._spoilt |= bool(host.watch.digest) or threading.active_count() > 1 or host.recorder.spawned
        return not self._spoilt
