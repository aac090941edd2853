"""Keeps verdicts between runs. A stored one stands only while nothing at all has changed."""

import os
import threading
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from caughtby.engine.cache.fingerprint import Stamps, digest_without, stamp_of, stamps_in, surroundings
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Case, Outcome
from caughtby.project.settings import Settings
from caughtby.project.store import Store, digest


class _Conditions(Struct):
    """Those under which verdicts were reached."""

    id: str
    fingerprint: str
    outputs: list[str]  # our own reports, which the fingerprint leaves out
    reads: dict[str, str]  # the stamps of files outside the repository
    tests: tuple[Case, ...]
    flaky: list[str]


class _Entry(Struct):
    conditions: str
    edits: str
    outcome: Outcome
    reached_by: list[int] | None  # positions among the tests; None for all of them


class Cache:
    def __init__(self, settings: Settings, repository: Path, store: Store, *, matrix: bool) -> None:
        self._store, self._repository, self._lock = store, repository, threading.Lock()
        chosen = settings.source, settings.tests, settings.pythonpath, settings.pytest_args, settings.writable
        manner = settings.seed, settings.isolation, settings.timeout, settings.memory
        self._key = digest(matrix, ascii((chosen, settings.exclude)), manner)
        self.stamps: Stamps | None = stamps_in(repository)
        self._surroundings = surroundings(repository) if settings.cache and self.stamps is not None else None
        self.outputs = _outputs(settings, repository)
        self.conditions = store.get(f"conditions:{self._key}", _Conditions)
        if self.conditions and not self._still_hold(self.conditions):
            self.conditions = None
        if self.conditions and self.conditions.outputs != self.outputs:
            self._save(
                replace(self.conditions, outputs=self.outputs, fingerprint=self._fingerprint(self.outputs))
            )
        self._index_tests()

    def standing(self, mutant: Mutant) -> Outcome | None:
        entry = self._store.get(f"verdict:{self._key}:{mutant.id}", _Entry) if self.conditions else None
        if not (
            entry
            and self.conditions
            and (entry.conditions, entry.edits) == (self.conditions.id, _edits(mutant))
        ):
            return None
        if any(failure.test in self.conditions.flaky for failure in entry.outcome.failures):
            return None
        tests = self._names if entry.reached_by is None else tuple(self._names[at] for at in entry.reached_by)
        return replace(entry.outcome, reached_by=tests, cached=True)

    def begin(self, tests: tuple[Case, ...]) -> bool:
        """After a survey. False if it found other tests, so that no stored verdict stands after all."""
        if self.conditions and self._names == tuple(test.id for test in tests):
            return True
        fingerprint = self._fingerprint(self.outputs)
        self._save(_Conditions(os.urandom(8).hex(), fingerprint, self.outputs, {}, tests, []))
        self._index_tests()
        return False

    def note(self, reads: Collection[str], flaky: Collection[str]) -> None:
        """What the jobs so far have read outside the repository, and the tests that proved flaky."""
        with self._lock:
            known = self.conditions
            assert known
            new = {path: stamp_of(path) for path in set(reads).difference(known.reads)}
            if new or not set(flaky).issubset(known.flaky):
                self._save(replace(known, reads=known.reads | new, flaky=sorted({*known.flaky, *flaky})))

    def keep(self, mutant: Mutant, outcome: Outcome) -> None:
        assert self.conditions
        tests = outcome.reached_by
        positions = None if len(tests) == len(self._names) else [self._positions[name] for name in tests]
        entry = _Entry(self.conditions.id, _edits(mutant), replace(outcome, reached_by=()), positions)
        self._store.put(f"verdict:{self._key}:{mutant.id}", entry)

    def _still_hold(self, stored: _Conditions) -> bool:
        is_same = bool(self._surroundings) and stored.fingerprint == self._fingerprint(stored.outputs)
        return is_same and all(stamp_of(path) == stamp for path, stamp in stored.reads.items())

    def _fingerprint(self, outputs: Iterable[str]) -> str:
        return digest(self._surroundings, digest_without(self.stamps or {}, outputs))

    def _save(self, conditions: _Conditions) -> None:
        self.conditions = conditions
        self._store.put(f"conditions:{self._key}", conditions)

    def _index_tests(self) -> None:
        self._names = tuple(test.id for test in self.conditions.tests) if self.conditions else ()
        self._positions = {name: place for place, name in enumerate(self._names)}


def _edits(mutant: Mutant) -> str:
    return digest(mutant.named, [(edit.file.path, edit.start, edit.end, edit.text) for edit in mutant.edits])


def _outputs(settings: Settings, repository: Path) -> list[str]:
    """The files in the repository that this run writes: its reports, and where its printout goes."""
    names = (settings.json, settings.html, settings.junit, settings.markdown, settings.baseline)
    paths = [(settings.root / name).resolve() for name in names if name]
    for stream in ("/proc/self/fd/1", "/proc/self/fd/2"):
        with suppress(OSError):
            paths.append(Path(os.readlink(stream)))
    return sorted(
        {path.relative_to(repository).as_posix() for path in paths if path.is_relative_to(repository)}
    )
