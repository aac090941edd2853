"""Waiting for a server, by a clock that moves only when the test says so."""

import io
import queue
import threading
from types import SimpleNamespace

import pytest

from caughtby.engine.messages import Ready
from caughtby.engine.processes import pool

READY, HEARTBEAT, SILENCE = b'{"type":"Ready"}\n', b"\n", None


def connect(sent=b"", stopping=None):
    return pool.Connection(io.BytesIO(sent), io.BytesIO(), stopping or threading.Event(), lambda: None)


@pytest.fixture
def scripted(monkeypatch):
    """A connection to a server that does one of these things each second."""

    def make(*events):
        clock, pending = [0], iter(events)

        def get(timeout):
            clock[0] += 1
            if (line := next(pending)) is SILENCE:
                raise queue.Empty
            return line

        monkeypatch.setattr(pool, "time", SimpleNamespace(monotonic=lambda: clock[0]))
        connection = connect()
        connection._lines = SimpleNamespace(get=get, put=lambda _: None)
        return connection

    return make


@pytest.mark.parametrize("before", [[], [SILENCE, HEARTBEAT]])
def test_a_silent_server_ends_in_an_error_that_says_what_was_awaited(scripted, before):
    with pytest.raises(pool.NoAnswer, match="Waited 3 s in vain for the survey"):
        scripted(*before, *[SILENCE] * 4, READY).receive("the survey", 3)


def test_each_heartbeat_extends_the_wait(scripted):
    assert scripted(*[SILENCE, SILENCE, SILENCE, HEARTBEAT] * 3, READY).receive("a job", 3) == Ready()


@pytest.mark.parametrize("last_words", [b"", HEARTBEAT, READY[:-1], READY[:5]])
def test_answers_come_in_order_until_the_server_dies(last_words):
    connection = connect(HEARTBEAT + READY + b'{"type":"Ready","refusal":"no"}\n' + last_words)
    assert [connection.receive("a job", 600) for _ in range(3)] == [Ready(), Ready("no"), None]


def test_nothing_is_awaited_once_the_run_is_stopping():
    (stopping := threading.Event()).set()
    with pytest.raises(pool.Stopped):
        connect(READY, stopping).receive("a job", 600)
