"""The pytest plugin that carries out an order: to record the tests' calls, or to search."""

import os
from collections.abc import Generator
from pathlib import Path

import msgspec
import pytest

from caughtby.commands.explain.records import RecordOrder, SearchOrder
from caughtby.project.files import write_atomically
from caughtby.worker.command_plugin import accept_request, add_request_option


def pytest_addoption(parser: pytest.Parser) -> None:
    add_request_option(parser)


def pytest_configure(config: pytest.Config) -> None:
    order = accept_request(config.getoption("caughtby_request"), RecordOrder | SearchOrder)
    tree = str(config.invocation_params.dir) + os.sep
    config.pluginmanager.register(
        _Recording(order, tree) if isinstance(order, RecordOrder) else _Searching(order, tree)
    )


class _Recording:
    def __init__(self, order: RecordOrder, tree: str) -> None:
        from caughtby.commands.explain.worker.watching import Watcher

        self._answer, self._watcher = Path(order.answer), Watcher(order, tree)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, object, object]:
        with self._watcher.watching(is_test=False):  # a test module may make objects as it is imported
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, object, object]:
        with self._watcher.watching(is_test=True):
            return (yield)

    def pytest_sessionfinish(self) -> None:
        write_atomically(self._answer, msgspec.json.encode(self._watcher.recording()))


class _Searching:
    def __init__(self, order: SearchOrder, tree: str) -> None:
        self._order, self._tree = order, tree

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> bool:
        """In place of collecting, so that the twins fork from a process that has run next to nothing."""
        from caughtby.commands.explain.worker.search import Searcher

        Searcher(self._order, self._tree).run()
        return True
