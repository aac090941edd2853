"""Grading a learner's own tests: they must pass on the reference, and then they face the named mutants."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from caughtby.engine.runner import Engine, Progress
from caughtby.engine.workspace import copy_project
from caughtby.judge.tally import Tally
from caughtby.model.errors import CannotJudge, UsageError
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Verdict
from caughtby.mutants.named import course
from caughtby.mutants.named.load import load_named, select
from caughtby.project.layout import is_test_file, walk
from caughtby.project.settings import Settings
from caughtby.project.store import Store

_SUBMITTED = "submitted"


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

    with tempfile.TemporaryDirectory(prefix="caughtby-grade-") as scratch:
        copy = _with_submission(settings, submitted, Path(scratch).resolve() / settings.root.name)
        try:
            with Engine(copy, Store(copy.root, enabled=False), matrix=False, progress=progress) as engine:
                outcomes = engine.run(mutants).outcomes
        except CannotJudge as error:
            message = str(error).replace(f"{copy.root}/", "")
            raise CannotJudge(f"Your tests must run and pass on the reference first. {message}") from None
    for id, outcome in outcomes.items():
        if not (outcome.verdict.detected or outcome.verdict.survived):
            raise CannotJudge(
                f"The mutant {id} is {outcome.verdict}, so there is no fair grade. The chapter's author can "
                "see why with `caughtby check`."
            )
    verdicts = {mutant: outcomes[mutant.id].verdict for mutant in mutants}
    return Grade(verdicts, frozenset(required), (0 if required else 100) if threshold is None else threshold)


def _with_submission(settings: Settings, submitted: Sequence[Path], root: Path) -> Settings:
    """A copy of the project in which the learner's tests stand in for the chapter's, with its fixtures."""
    copy_project(settings.root, root, settings.exclude)
    for name, entry in list(walk(root)):
        if entry.name.endswith(".py") and entry.name != "conftest.py" and is_test_file(name):
            (root / name).unlink()
    home = Path((settings.tests or ("tests",))[0].partition("::")[0])
    home = home.parent if home.suffix == ".py" else home
    if home.is_absolute() or not (root / home).resolve().is_relative_to(root):
        home = Path("tests")
    target = root / home / _SUBMITTED
    target.mkdir(parents=True, exist_ok=True)
    tests = []
    for path in submitted:
        tests.append(copied := target / path.resolve().name)
        if copied.exists():
            raise UsageError(f"Two of the tests given are called {copied.name}. Rename one.")
        if path.is_dir():
            copy_project(path.resolve(), copied)
        elif path.is_file() and path.suffix == ".py":
            shutil.copyfile(path, copied)
        else:
            raise UsageError(f"{path} is no Python file or folder. Name your tests.")
    return replace(
        settings, root=root, tests=tuple(test.relative_to(root).as_posix() for test in tests), cache=False
    )
