"""Collects the tests once, then forks for each job and swaps the mutant into the live functions."""

import gc
import re
import sys
import warnings
from contextlib import nullcontext, suppress
from typing import Any

import pytest
from _pytest.warnings import catch_warnings_for_item
from msgspec.structs import replace

from caughtby.engine.protocol import Change, Failed, Ready, Site, Trace
from caughtby.engine.worker.chance import Drift
from caughtby.engine.worker.failures import describe
from caughtby.engine.worker.live import LiveFunctions
from caughtby.engine.worker.preload import Follower
from caughtby.engine.worker.server import Channel, serve_by_forking
from caughtby.engine.worker.sharing import Resources, rewinder
from caughtby.engine.worker.sprinter import Sprinter
from caughtby.engine.worker.watched import WatchedSession


class HostSession(WatchedSession):
    def __init__(self, site: Site, channel: Channel, follower: Follower) -> None:
        super().__init__(site)
        self._channel, self._follower = channel, follower
        self._earlier = Trace()
        self._has_wide_fixtures = False
        self.change: Change | None = None
        self._resources = Resources()

    def collected(self, session: pytest.Session) -> None:
        self.recorder.take()
        with self.recorder.paused():
            self._follower.follow(self.site, "done", self._channel.is_open)
            refusal = self._reason_not_to_fork()
            self.properties.warm_up()
            self.load_recordings()
            with warnings.catch_warnings(action="ignore"):
                for pattern, flags in self.recordings.patterns:
                    re.compile(pattern, flags)
            self._drift = Drift(self.generators, self.recordings.generators)
            self._order = list(self.by_name)
            self._places = {name: place for place, name in enumerate(self._order)}
            luck = self.generators.repeatable(self.generators.read())
            super().collected(session)
            self._live = LiveFunctions(self.site)
            single_use = self._has_closing_hooks(session.config)
            rewind = rewinder()
            gc.freeze()  # a collection would touch, and so copy, every page in every child
            self._channel.send(Ready(tuple(self.names.values()), refusal, single_use))
            taken = None if refusal else serve_by_forking(self.site, self._channel, rewind)
            if taken is None:
                return
            self.take(*taken)
            if taken[0].tests is None:
                self.generators.restore(luck)  # a fork seeds `random` anew
        if (change := taken[0].change) and (failed := self.become(change)):
            self.fail(failed)
            self.abandon(session)
        if change and change.redos:
            with self.recorder.paused():
                self.watch.accept_changes()
        for path in taken[0].reimport:
            self._reimport(session, path)

    def pytest_configure(self, config: pytest.Config) -> None:
        self._config = config
        config.pluginmanager.register(Sprinter(self))

    def become(self, change: Change | None) -> Failed | None:
        """A failure means that importing the mutant raises."""
        self.change, self.mutated = change, change.paths if change else ()
        try:
            with (
                catch_warnings_for_item(self._config, self._config.hook, "collect", None)
                if change and change.redos
                else nullcontext()
            ):
                self._live.become(change)
        except BaseException as error:
            failed = describe("", error, "", self.site.tree, self.mutated)
            failed.steady = failed.controlled = failed.at_import = True
            return replace(failed, how="crash")
        return None

    def passes_unmutated(self, item: pytest.Item, example: int) -> bool:
        change = self.change
        self.become(None)
        self.properties.only = slice(max(example, 0), example + 1)
        passes = not self.run_aside(item)
        self.properties.only = None
        return not self.become(change) and passes

    def take_trace(self) -> Trace:
        """For one of several mutants; the job's own trace still tells what needs cleaning up."""
        trace = self.recorder.take()
        self._earlier.wrote |= trace.wrote or trace.spawned
        return trace

    def starting(self, item: pytest.Item) -> None:
        if self.job and self.job.trace_each:
            self.properties.only = slice(1)
        if self.job and self.job.tests is not None:
            self._drift.begin(self._places[self.names[item]])

    def widening(self, fixture: pytest.FixtureDef[Any], *, begun: bool) -> None:
        self._has_wide_fixtures |= not getattr(fixture.func, "__module__", "").startswith("_pytest.")

    def _reimport(self, session: pytest.Session, path: str) -> None:
        """The test file ran the mutated code when it was imported, so its tests have to be made again."""
        old = [item for item, file in self._files.items() if file == path]
        for name in self.watch.forget_module(path):
            del sys.modules[name]
        nodes = dict.fromkeys(item.getparent(pytest.Module) for item in old)
        made = (type(node).from_parent(node.parent, path=node.path) for node in nodes if node and node.parent)
        new = [item for node in made for item in session.genitems(node)]
        session.config.hook.pytest_collection_modifyitems(session=session, config=session.config, items=new)
        self.end.reshaped |= sorted(map(self._name_of, new)) != sorted(self.names.pop(item) for item in old)
        if session.testsfailed or self.end.reshaped:
            self.end.reshaped = True
            if session.testsfailed:
                self.fail(
                    replace(self._describe("", "collection failed"), how="crash", steady=True, at_import=True)
                )
            self.conclude()
        self.names |= {item: self._name_of(item) for item in new}
        self.by_name |= {self.names[item]: item for item in new}
        self._files |= dict.fromkeys(new, path)
        with self.recorder.paused():
            self.watch.cover_modules()
            self.cover_parameters(new)

    def ran(self, item: pytest.Item) -> None:
        if self.job and self.job.trace_each:
            self.end.reached[self.names[item]] = self.take_trace().hits
            return
        if self.change and self._live.signs_of_the_original(self.change) & self.recorder.marks.keys():
            self.end.bypassed = True
        self.left_behind(item)
        if self.job and self.job.tests is not None:
            place = self._places[self.names[item]]
            # A wide fixture may draw too, and at another point than in the whole suite.
            follow = self.job.follow_draws and not self._has_wide_fixtures
            self._drift.end(place, follow=follow, is_last=item is item.session.items[-1])
            if self._drift.astray:
                self._run_next(item, self._order[place + 1])

    def _run_next(self, item: pytest.Item, name: str) -> None:
        session, successor = item.session, self.by_name[name]
        if successor not in session.items:
            session._setupstate.teardown_exact(successor)
            session.items.insert(session.items.index(item) + 1, successor)
            self.end.added.append(name)

    def abandon(self, session: pytest.Session) -> None:
        super().abandon(session)
        with suppress(BaseException):
            session._setupstate.teardown_exact(None)  # fixtures may hold things outside this process
        self.conclude()

    def complete(self) -> None:
        self.end.state = self.watch.digest + self._drift.lost
        super().complete()
        assert self.end.trace
        self.end.trace.update(self._earlier)

    def _reason_not_to_fork(self) -> str:
        if self.recorder.take().hits:
            return "a library runs the project's code when it is imported"
        return self._resources.reason_not_to_fork()

    def _has_closing_hooks(self, config: pytest.Config) -> bool:
        hooks = [
            *config.hook.pytest_sessionfinish.get_hookimpls(),
            *config.hook.pytest_unconfigure.get_hookimpls(),
        ]
        codes = (getattr(hook.function, "__code__", None) for hook in hooks)
        return any(code and code.co_filename.startswith(self.site.outer_tree) for code in codes)
