"""Keeps verdicts between runs.

If nothing that the tests used has changed, the stored verdicts stand and no test process starts. Otherwise
the tests are surveyed again, and each verdict stands if its own basis is the same.
"""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from caughtby.engine.inputs import Inputs, environment
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Case, Outcome, Verdict
from caughtby.project.settings import Settings
from caughtby.project.store import Store, digest

_OUTPUTS = {
    ".json",
    ".html",
    ".xml",
    ".log",
    ".out",
    ".patch",
    ".diff",
}  # pytest collects no tests from these


class _Project(Struct):
    reads: list[str]
    stamp: str
    tests: tuple[Case, ...]
    notes: tuple[str, ...]


class Entry(Struct, omit_defaults=True):
    outcome: Outcome
    stamp: str = ""  # of the project and the edit
    reached_by: list[int] | None = None  # positions among the tests; None for all of them
    reads: list[str] = []  # what the mutant's own runs read
    read_values: str = ""
    flaky: list[str] = []
    basis: str = ""  # empty if only the stamp can vouch for it
    functions: list[str] = []
    in_order: bool = False


class Cache:
    def __init__(self, settings: Settings, store: Store, *, matrix: bool) -> None:
        self._settings, self._store = settings, store
        selection = (
            settings.source,
            settings.tests,
            settings.exclude,
            settings.pythonpath,
            settings.pytest_args,
        )
        manner = (settings.seed, settings.isolation, settings.timeout, settings.memory)
        self._key = digest(matrix, ascii(selection), manner)
        self.enabled = settings.cache
        self.environment = environment(settings.root) if settings.cache else ""
        self.inputs = Inputs(settings.root, settings.exclude)
        self.project = store.get(f"project:{self._key}", _Project)
        if self.project and self.project.stamp != self._stamp(self.project.reads, self.project.tests):
            self.project = None
        self._positions: dict[str, int] = {}
        self._names = tuple(test.id for test in self.project.tests) if self.project else ()

    def renew(
        self, copy: Path, reads: Iterable[str], tests: tuple[Case, ...], notes: tuple[str, ...]
    ) -> None:
        """From here on, values come from the copy that the tests ran in, which cannot change under us."""
        self.inputs, reads = Inputs(copy), sorted(set(reads))
        self.project = _Project(reads, self._stamp(reads, tests), tests, notes)
        self._names = tuple(test.id for test in tests)
        self._positions = {name: index for index, name in enumerate(self._names)}
        self._store.put(f"project:{self._key}", self.project)

    def find(self, mutant: Mutant) -> Entry | None:
        entry = self._store.get(f"verdict:{self._key}:{mutant.id}", Entry)
        return entry if entry and entry.read_values == self.inputs.of(entry.reads) else None

    def standing(self, mutant: Mutant, entry: Entry) -> Outcome | None:
        """The entry's outcome, if neither the project nor the mutant has changed."""
        if not self.project or entry.stamp != self._stamp_of(mutant):
            return None
        tests = (
            self._names if entry.reached_by is None else tuple(map(self._names.__getitem__, entry.reached_by))
        )
        return replace(entry.outcome, reached_by=tests, cached=True)

    def keep(self, mutant: Mutant, entry: Entry) -> None:
        if entry.outcome.verdict is Verdict.UNDECIDED:
            return
        tests = entry.outcome.reached_by
        stored = replace(
            entry,
            outcome=replace(entry.outcome, reached_by=(), cached=False),
            stamp=self._stamp_of(mutant),
            reached_by=None if len(tests) == len(self._names) else [self._positions[name] for name in tests],
            read_values=self.inputs.of(entry.reads),
        )
        self._store.put(f"verdict:{self._key}:{mutant.id}", stored)

    def _stamp_of(self, mutant: Mutant) -> str:
        assert self.project
        edits = [
            (edit.file.path, self.inputs.value(f"file:{edit.file.path}"), edit.start, edit.end, edit.text)
            for edit in mutant.edits
        ]
        return digest(self.project.stamp, edits, mutant.named)

    def _stamp(self, reads: list[str], tests: tuple[Case, ...]) -> str:
        settings = self._settings
        ignored = _OUTPUTS - {PurePosixPath(test.path).suffix for test in tests}
        ours = {
            settings.json,
            settings.html,
            settings.junit,
            settings.markdown,
            settings.baseline,
            settings.accepted,
        }
        names = [
            path
            for path, entry in self.inputs.listing.items()
            if not entry.is_dir() and PurePosixPath(path).suffix not in ignored and path not in ours
        ]
        code = [f"file:{path}" for path in names if path.endswith(".py")]
        return digest(
            self.environment, ascii(names), self.inputs.of([*code, *reads]), [test.id for test in tests]
        )
