"""Runs the suite in order, and forks at the first test that reaches each mutant.

Up to there a run with the mutant would have gone the same way, so the fork finishes that very run.
"""

import signal
from collections.abc import Callable, Container, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import msgspec
import pytest

from caughtby.engine.messages import ConfirmJob, Failed, Started, Tried
from caughtby.worker.compat.pytest import tear_down_fixture
from caughtby.worker.plugins.session import Session
from caughtby.worker.servers.forking import in_fork

_decoder = msgspec.msgpack.Decoder(Failed | None)


class Confirm:
    def __init__(self, session: Session, job: ConfirmJob) -> None:
        self._session, self._job = session, job
        self._fixtures: list[tuple[pytest.FixtureDef[Any], object]] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        session, items = self._session, self._session.pytest_session.items
        self._place = {session.names[item]: place for place, item in enumerate(items)}
        session.find([candidate.test for waiting in self._job.candidates.values() for candidate in waiting])
        waiting = set(session.find(list(self._job.candidates)))
        for item, following in zip_longest(items, items[1:]):
            if item in waiting:
                waiting.remove(item)
                session.journal.log(self._try_mutants(session.names[item]))
            if not waiting:
                break
            if failed := session.run_test(item, following):
                session.fail(failed)
                break
        session.finish_early()

    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any], request: object) -> None:
        if fixturedef.scope != "function":
            self._fixtures.append((fixturedef, request))

    def _try_mutants(self, first: str) -> Tried:
        live, candidates = self._session.live, self._job.candidates[first]
        assert live
        live.look_for_new_functions()
        failures = [
            self._in_fork(partial(live.swap_in, candidate.swaps), first, candidate.test, None)
            for candidate in candidates
        ]
        if not (catchers := {failed.test for failed in failures if failed}):
            return Tried(first, failures, "")
        swaps = [swap for candidate in candidates for swap in candidate.swaps]
        last, died = max(catchers, key=self._place.__getitem__), Failed(first, "crash", "")
        control = self._in_fork(partial(live.swap_in_originals, swaps), first, last, died, catchers)
        return Tried(first, failures, control.test if control else "")

    def _in_fork(
        self,
        swap: Callable[[], None],
        first: str,
        last: str,
        if_unclear: Failed | None,
        catchers: Container[str] = (),
    ) -> Failed | None:
        """The first failure from one test to another."""
        session = self._session

        def attempt() -> bytes:
            session.journal.take_over()
            self._fixtures.clear()
            swap()
            failed = self._run(
                session.pytest_session.items[self._place[first] : self._place[last] + 1], catchers
            )
            for fixture, request in reversed(self._fixtures):  # the others belong to the parent process
                tear_down_fixture(fixture, request)
            is_clear = not (session.end.trouble or session.properties.diverged)
            return msgspec.msgpack.encode(failed if is_clear else if_unclear)

        session.journal.log(Started(first))
        return _decoder.decode(answer) if (answer := in_fork(attempt)) else if_unclear

    def _run(self, items: Sequence[pytest.Item], catchers: Container[str]) -> Failed | None:
        session, limits = self._session, self._job.fork_limits
        for item, following in zip_longest(items, items[1:]):
            name = session.names[item]
            # A property test on the way matters only for the state that it leaves.
            session.properties.is_brief = bool(following) and name not in catchers
            signal.setitimer(
                signal.ITIMER_PROF, limits.cpu + limits.factor * session.suite.seconds.get(name, 0)
            )
            if failed := session.run_test(item, following or item.parent):
                return failed
        return None
