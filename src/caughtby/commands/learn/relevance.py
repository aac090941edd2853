"""Making sure that tests which pass have run the learner's files, and not some other copy of them."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from caughtby.commands.learn.attempt import stubs_in
from caughtby.commands.learn.exercise import stub_texts
from caughtby.engine.custom_run import CustomRun
from caughtby.engine.run import Engine
from caughtby.model.errors import CannotJudge, UsageError
from caughtby.model.mutant import Edit, SourceFile
from caughtby.mutants.named.course import named_functions
from caughtby.mutants.named.edits import NOT_PYTHON, parse
from caughtby.project.files import read_source
from caughtby.project.layout import walk
from caughtby.project.settings import Settings

_TRIPWIRE = "\nraise RuntimeError('this file was imported')\n"
_REMEDY = "Correct --source or --pythonpath, so that the tests import the files that you write"


def require_tested(
    engine: Engine, settings: Settings, files: Sequence[SourceFile], work: Sequence[Edit], *, all_tests: bool
) -> None:
    """Raise `CannotJudge` if the tests, which pass on `work`, would pass whatever a file of it held.

    A learner who runs only some tests, as `all_tests` tells, may leave the other files for later.
    """
    yours = {edit.file.path: edit for edit in work}

    def passes(*edits: Edit) -> bool:
        changed = yours | {edit.file.path: edit for edit in edits}
        custom_run = CustomRun(edits=tuple(changed.values()), args=("-x",))
        return engine.run_custom([custom_run], "Checking that the tests run your code")[0].status == 0

    def is_imported(file: SourceFile) -> bool:
        edit = yours.get(file.path) or _rewritten(file, file.text)
        return not passes(replace(edit, text=edit.text + _TRIPWIRE))

    for file in files:
        if (copies := list(_copies(settings, file))) and not is_imported(file):
            for copy in copies:
                if Path(copy.path).is_absolute() or is_imported(copy):
                    raise CannotJudge(
                        f"The tests never import your {file.path}: they find {copy.path} in its place. "
                        f"{_REMEDY}."
                    )

    stubbed = [_rewritten(file, text) for file, text in stub_texts(settings, files).items()]
    stubbed = [edit for edit in stubbed if _unwritten(edit)]
    if stubbed and passes(*stubbed):
        raise CannotJudge(
            f"The tests pass even with nothing but stubs in {_paths(stubbed)}, so they do not run your code. "
            f"{_REMEDY}, or choose other --tests."
        )
    untouched = [edit for edit in stubbed if _unwritten(edit) <= _unwritten(yours[edit.file.path])]
    if untouched and all_tests:
        raise CannotJudge(
            f"The tests pass with every stub of {_paths(untouched)} unwritten, so they do not run that code. "
            f"{_REMEDY}, or name just those files with --only."
        )


def _rewritten(file: SourceFile, text: str) -> Edit:
    return Edit(file, 0, len(file.text), text)


def _paths(edits: Sequence[Edit]) -> str:
    return ", ".join(edit.file.path for edit in edits)


def _unwritten(edit: Edit) -> set[str]:
    """The stubs in an edited file, but for functions that raise NotImplementedError in the reference too."""
    return set(stubs_in([edit]).values()) - set(stubs_in([_rewritten(edit.file, edit.file.text)]).values())


def _copies(settings: Settings, file: SourceFile) -> Iterator[SourceFile]:
    """Files of the same name that have a function in common with it: in the project, then installed."""
    parts = PurePosixPath(file.path).parts
    paths = [path for path, entry in walk(settings.root, settings.exclude) if entry.name == parts[-1]]
    installed = (Path(entry, *parts[start:]).resolve() for entry in sys.path for start in range(len(parts)))
    paths += [str(path) for path in installed if path.is_file() and not _is_own(path, settings.root, paths)]
    for path in paths:
        with suppress(UsageError, *NOT_PYTHON):
            if path != file.path and _functions(copy := read_source(settings.root, path)) & _functions(file):
                yield copy


def _is_own(path: Path, root: Path, own: Sequence[str]) -> bool:
    return path.is_relative_to(root) and path.relative_to(root).as_posix() in own


def _functions(file: SourceFile) -> set[str]:
    return {name for name, _ in named_functions(parse(file.text).body)}
