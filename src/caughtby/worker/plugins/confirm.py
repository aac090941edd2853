"""Tries tests on their mutants at their own places in the suite, after all the tests before them."""

from collections.abc import Callable
from itertools import zip_longest
from typing import Any

import msgspec
import pytest

from caughtby.engine.messages import ConfirmJob, Failed, Started, Tried
from caughtby.worker.compat.pytest import tear_down_fixture
from caughtby.worker.plugins.session import Session
from caughtby.worker.servers.forking import in_fork

_decoder = msgspec.msgpack.Decoder(Failed | bool)


class Confirm:
    """Each try is a fork, so that it leaves nothing in this process."""

    def __init__(self, session: Session, job: ConfirmJob) -> None:
        self._session, self._mutants = session, job.mutants
        self._fixtures: list[tuple[pytest.FixtureDef[Any], object]] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        session = self._session
        waiting, items = set(session.find(list(self._mutants))), session.pytest_session.items
        for item, following in zip_longest(items, items[1:]):
            if item in waiting:
                waiting.remove(item)
                session.journal.log(self._try_mutants(item))
            if not waiting:
                break
            if failed := session.run_test(item, following):
                session.fail(failed)
                break
        session.finish_early()

    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any], request: object) -> None:
        if fixturedef.scope != "function":
            self._fixtures.append((fixturedef, request))

    def _try_mutants(self, item: pytest.Item) -> Tried:
        name, live = self._session.names[item], self._session.live
        assert live
        mutants = self._mutants[name]
        swaps = [swap for mutant in mutants for swap in mutant]
        live.look_for(swaps)
        endings = [self._in_fork(item, lambda: live.swap_in(mutant)) for mutant in mutants]  # noqa: B023
        control = self._in_fork(item, lambda: live.swap_in_originals(swaps))
        return Tried(
            name, [ending if isinstance(ending, Failed) else None for ending in endings], control is True
        )

    def _in_fork(self, item: pytest.Item, prepare: Callable[[], None]) -> Failed | bool:
        """The failure, or whether the test clearly passed."""
        session = self._session

        def attempt() -> bytes:
            session.journal.take_over()
            self._fixtures.clear()
            prepare()
            failed = session.run_test(item, item.parent)
            for fixture, request in reversed(self._fixtures):  # the others belong to the parent process
                tear_down_fixture(fixture, request)
            is_clear = not (session.end.trouble or session.properties.diverged)
            return msgspec.msgpack.encode(is_clear and (failed or True))

        session.journal.log(Started(session.names[item]))
        answer = in_fork(attempt)
        return _decoder.decode(answer) if answer else False
