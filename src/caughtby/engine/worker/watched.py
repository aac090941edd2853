"""Sessions in a probed copy, which follow what the tests run, read and leave behind."""

from collections.abc import Generator
from contextlib import AbstractContextManager, nullcontext, suppress
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

import msgspec
import pytest

from caughtby.engine.protocol import SHARED, Job, Recordings, Site
from caughtby.engine.worker.chance import Generators
from caughtby.engine.worker.loading import around_imports
from caughtby.engine.worker.recorder import Recorder
from caughtby.engine.worker.session import Session
from caughtby.engine.worker.watch import Watch


class RecordedSession(Session):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.recorder = Recorder(site)
        self.recordings = Recordings()

    def load_recordings(self) -> None:
        with suppress(OSError):
            self.recordings = msgspec.msgpack.decode(Path(self.site.recordings).read_bytes(), type=Recordings)
        self.properties.recordings, self.steady = self.recordings.examples, self.recordings.steady

    def take(self, job: Job, journal: int) -> None:
        super().take(job, journal)
        self.recorder.follow_forks()
        if not job.survey:
            around_imports(self._noting)
        if job.may_die:
            self.recorder.use_table()

    def _noting(self, spec: ModuleSpec) -> AbstractContextManager[None]:
        if spec.origin and spec.has_location:
            self.recorder.note_module(spec.origin)
        return nullcontext()

    def complete(self) -> None:
        self.end.trace = self.recorder.take()


class WatchedSession(RecordedSession):
    watch: Watch

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.generators = Generators()
        self._own_folder = "\0"
        self.fixtures: set[str] = set()  # the scopes of the wide fixtures that the current test uses

    def collected(self, session: pytest.Session) -> None:
        with self.recorder.paused():
            self._files = {item: self.site.relative(item.path) for item in session.items}
            holders: list[dict[Any, Any]] = [
                vars(session.config),
                vars(session),
                session.config.stash._storage,
            ]
            self.watch = Watch(self.site.tree, self.recordings.private, *holders)
            self.cover_parameters(session.items)
            held = [
                item for names in holders for key, item in names.items() if _may_be_the_projects(key, item)
            ]
            self.watch.cover(SHARED, held)
            self.recorder.files_left()

    def cover_parameters(self, items: list[pytest.Item]) -> None:
        for item in items:
            if hasattr(item, "callspec"):
                self.watch.cover(self._files[item], item.callspec.params.values())

    def left_behind(self, item: pytest.Item) -> tuple[set[str], set[str], bool]:
        """The scopes that a test could see, those it changed, and whether it filled a functools cache."""
        with self.recorder.paused():
            sees = self.watch.visible_from([self._files[item], *self.fixtures])
            changes = self.watch.changes(sees, self.recorder.files_left(self._own_folder))
        return sees | self.fixtures, *changes

    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        used = getattr(getattr(item, "_request", None), "_fixture_defs", {})
        self.fixtures = {
            scope_of(fixture)
            for name, fixture in used.items()
            # Autouse fixtures fill this for every test, but only doctests read it.
            if fixture.scope != "function"
            and not (name == "doctest_namespace" and isinstance(item, pytest.Function))
        }
        self._own_folder = str((getattr(item, "funcargs", None) or {}).get("tmp_path", "\0"))

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, object, object]:
        if fixturedef.scope == "function":
            return (yield)
        self.widening(fixturedef, begun=False)
        try:
            value = yield
        finally:
            self.widening(fixturedef, begun=True)
        with self.recorder.paused():
            self.watch.cover(scope_of(fixturedef), [value])
        return value

    def widening(self, fixture: pytest.FixtureDef[Any], *, begun: bool) -> None:
        """Called before and after the set-up of a fixture that outlives its test."""

    def pytest_fixture_post_finalizer(self, fixturedef: pytest.FixtureDef[Any]) -> None:
        if fixturedef.scope != "function":
            self.watch.drop(scope_of(fixturedef))


def _may_be_the_projects(key: object, value: object) -> bool:
    return type(value) in (dict, list, set) and not str(key).startswith("_") and key not in ("items", "args")


def scope_of(fixture: pytest.FixtureDef[Any]) -> str:
    return f"fixture {fixture.argname} of {fixture.baseid}"
