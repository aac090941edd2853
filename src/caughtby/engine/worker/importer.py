"""The import route's server, which lets pytest read its settings and load its plugins before it forks."""

import gc
import os
from collections.abc import Generator

import pytest

from caughtby.engine.protocol import Site
from caughtby.engine.worker.server import Channel, serve_by_forking
from caughtby.engine.worker.watched import RecordedSession


class ImporterSession(RecordedSession):
    def __init__(self, site: Site, channel: Channel) -> None:
        super().__init__(site)
        self._channel = channel

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None]:
        with self.recorder.paused():
            self.load_recordings()
            self.properties.warm_up()
            self.recorder.take()
            gc.freeze()
            taken = serve_by_forking(self.site, self._channel, lambda: os.ftruncate(1, 0))
            if taken is None:
                self.conclude()
            self.take(*taken)
        return (yield from super().pytest_load_initial_conftests(early_config))
