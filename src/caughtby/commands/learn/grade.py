"""Grading a learner's own tests: they must pass on the reference, and then they face the named mutants."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from caughtby.engine.run import Engine, Progress
from caughtby.judge.tally import Tally
from caughtby.model.errors import CannotJudge, UsageError
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Verdict
from caughtby.mutants.named import course
from caughtby.mutants.named.load import load_named, select
from caughtby.project.files import read_bytes
from caughtby.project.layout import is_test_file, walk
from caughtby.project.settings import Settings
from caughtby.project.store import Store

_SUBMITTED = "submitted"
_MAX_SUBMITTED_BYTES = 100 << 20  # for each file, which may be data


class Grade(Struct, frozen=True):
    verdicts: dict[Mutant, Verdict]
    required: frozenset[Mutant]
    threshold: float

    @property
    def tally(self) -> Tally:
        return Tally(self.verdicts.values())

    @property
    def missed(self) -> list[Mutant]:
        return [mutant for mutant, verdict in self.verdicts.items() if not verdict.detected]

    @property
    def passed(self) -> bool:
        return not self.tally.below(self.threshold) and self.required.isdisjoint(self.missed)


def from_manifest(settings: Settings, mutant: Mutant) -> bool:
    return course.has_manifest((settings.root / mutant.patch).parent)


def grade(
    settings: Settings,
    submitted: Sequence[Path],
    *,
    paths: Sequence[str] = (),
    require: Sequence[str] = (),
    threshold: float | None = None,
    progress: Progress | None = None,
) -> Grade:
    """`paths` keeps the mutants of these files only. With nothing required, the threshold starts at 100."""
    mutants = [
        mutant
        for mutant in load_named(settings)
        if not mutant.ignored and (not paths or all(edit.file.path in paths for edit in mutant.edits))
    ]
    if not mutants:
        raise CannotJudge(f"There are no named mutants in {settings.mutants} to grade the tests with.")
    required = {mutant for mutant in mutants if mutant.required and from_manifest(settings, mutant)}
    required.update(select(mutants, require) if require else ())

    settings, files = _with_submission(settings, submitted)
    try:
        with Engine(
            settings, Store(settings.root, enabled=False), matrix=False, progress=progress, replaced=files
        ) as engine:
            outcomes = engine.run(mutants).outcomes
    except CannotJudge as error:
        message = str(error).replace(f"{settings.root}/", "")
        raise CannotJudge(f"Your tests must run and pass on the reference first. {message}") from None
    for id, outcome in outcomes.items():
        if not (outcome.verdict.detected or outcome.verdict.survived):
            raise CannotJudge(
                f"The mutant {id} is {outcome.verdict}, so there is no fair grade. The chapter's author can "
                "see why with `caughtby check`."
            )
    verdicts = {mutant: outcomes[mutant.id].verdict for mutant in mutants}
    return Grade(verdicts, frozenset(required), (0 if required else 100) if threshold is None else threshold)


def _with_submission(settings: Settings, submitted: Sequence[Path]) -> tuple[Settings, dict[str, bytes]]:
    """The settings and files with which the learner's tests stand in for the chapter's, with its fixtures."""
    root = settings.root
    files = {
        name: b""
        for name, entry in walk(root, settings.exclude)
        if entry.name.endswith(".py") and entry.name != "conftest.py" and is_test_file(name)
    }
    home = Path((settings.tests or ("tests",))[0].partition("::")[0])
    home = home.parent if home.suffix == ".py" else home
    if home.is_absolute() or not (root / home).resolve().is_relative_to(root):
        home = Path("tests")
    tests = []
    for path in submitted:
        if (place := (home / _SUBMITTED / path.resolve().name).as_posix()) in tests:
            raise UsageError(f"Two of the tests given are called {path.resolve().name}. Rename one.")
        tests.append(place)
        if path.is_dir():
            inside = (name for name, entry in walk(path) if entry.is_file())
            files |= {f"{place}/{name}": read_bytes(path / name, _MAX_SUBMITTED_BYTES) for name in inside}
        elif path.is_file() and path.suffix == ".py":
            files[place] = read_bytes(path)
        else:
            raise UsageError(f"{path} is no Python file or folder. Name your tests.")
    return replace(settings, tests=tuple(tests), cache=False), files
