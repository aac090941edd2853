"""A learner's files: handing them out, reading them back, and comparing them with the reference."""

import ast
import glob
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import unified_diff
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from caughtby.model.errors import CaughtbyError, Exit, UsageError
from caughtby.model.mutant import Edit, SourceFile
from caughtby.mutants.named import course
from caughtby.mutants.named.diff import split_lines
from caughtby.mutants.named.edits import NOT_PYTHON, parse
from caughtby.project.files import read_source, write_atomically
from caughtby.project.layout import is_test_file, walk
from caughtby.project.settings import Settings
lazy from caughtby.commands.learn.stubs import names_used, stub


class DoesNotCompile(CaughtbyError):
    exit_code = Exit.GATE_FAILED


def exercise_files(settings: Settings, only: Sequence[str] = ()) -> list[SourceFile]:
    """The reference of each file that is the learner's to write. The rest of the source is lent."""
    files = [read_source(settings.root, path) for path in settings.source_files()]
    chapter = re.escape(PurePosixPath(settings.mutants).name)
    own_marker = re.compile(rf"(?im)^[ \t]*#[ \t]*SOLUTION-BEGIN[ \t:]+{chapter}(?!\S)")
    units = course.unit_paths(settings)
    files = (
        [file for file in files if own_marker.search(file.text)]
        or [file for file in files if file.path in units]
        or [file for file in files if course.SOLUTION_MARKER.search(file.text)]
        or files
    )
    if not files:
        raise UsageError(f"There is no Python file in {', '.join(settings.source)}. Correct --source.")
    chosen = set()
    for name in only:
        tail = "/" + PurePosixPath(name.strip().replace("\\", "/")).as_posix().lower()
        found = [file.path for file in files if f"/{file.path}".lower().endswith(tail)]
        if len(found) != 1:
            paths = found or [file.path for file in files]
            raise UsageError(f"--only {name} must name one file of the chapter: {', '.join(paths)}.")
        chosen.update(found)
    return [file for file in files if file.path in chosen or not only]


def apart_from(settings: Settings, folder: Path) -> Settings:
    """The learner's folder may lie in the project, but is no part of its source or its tests."""
    place, root = folder.resolve(), settings.root.resolve()
    homes = [(settings.root / path).resolve() for path in settings.source if path != "."]
    if place == root or any(map(place.is_relative_to, homes)):
        raise UsageError(f"{folder} holds the reference itself. Name a folder of your own, such as work.")
    if place.exists() and not place.is_dir():
        raise UsageError(f"{folder} is a file. Name the folder for your work.")
    if not place.is_relative_to(root):
        return settings
    inside = place.relative_to(root).as_posix()
    ignored = (*settings.pytest_args, f"--ignore={inside}")
    return replace(settings, exclude=(*settings.exclude, glob.escape(inside)), pytest_args=ignored)


def start(settings: Settings, files: Sequence[SourceFile], folder: Path) -> dict[Path, bool]:
    """Each of the learner's files, and whether it is new. One that exists is never touched."""
    contents = {folder / file.path: file.encode(text) for file, text in stub_texts(settings, files).items()}
    new = {path: not os.path.lexists(path) for path in contents}
    for path, content in contents.items():
        if new[path]:
            write_atomically(path, content)
    return new


def stub_texts(settings: Settings, files: Sequence[SourceFile]) -> dict[SourceFile, str]:
    """Each file as it is handed out."""
    used = _names_used_outside(settings, {file.path for file in files})
    for file in files:
        try:
            parse(file.text)
        except NOT_PYTHON as error:
            raise UsageError(f"The reference {file.path} does not compile: {error}. Correct it.") from None
    return {file: stub(file, used) for file in files}


def _names_used_outside(settings: Settings, paths: set[str]) -> set[str]:
    """What tests and lent files ask of the learner's files, and what these import from each other."""
    used: set[str] = set()
    tests = tuple(test.partition("::")[0] for test in settings.tests)
    others = (
        path
        for path, _ in walk(settings.root, settings.exclude)
        if path.endswith(".py")
        and (any(map(PurePosixPath(path).is_relative_to, tests)) if tests else is_test_file(path))
    )
    for path in {*settings.source_files(), *others}:
        with suppress(UsageError, *NOT_PYTHON):
            tree = parse(read_source(settings.root, path).text)
            imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
            used.update(*map(names_used, imports if path in paths else [tree]))
    return used


def read_work(settings: Settings, files: Sequence[SourceFile], folder: Path) -> tuple[Edit, ...]:
    """The learner's files as edits to the project, with any modules that they added beside them."""
    if missing := [file.path for file in files if not (folder / file.path).is_file()]:
        raise UsageError(
            f"{folder} has no {', '.join(missing)}. Run `caughtby learn start {shlex.quote(str(folder))}`, "
            "or name the files that you work on with --only."
        )
    packages = {PurePosixPath(file.path).parent for file in files}
    added = [
        SourceFile(path, "")
        for path, entry in walk(folder)
        if path.endswith(".py")
        and entry.is_file()
        and not is_test_file(path)
        and any(map(PurePosixPath(path).is_relative_to, packages))
        and not os.path.lexists(settings.root / path)
    ]
    edits = []
    for file in (*files, *added):
        work = read_source(folder, file.path)
        try:
            parse(work.text)
        except NOT_PYTHON as error:
            why = f"line {error.lineno}: {error.msg}" if isinstance(error, SyntaxError) else error
            if file.text:  # a module that nothing imports may be a mere draft
                raise DoesNotCompile(f"{folder / file.path} does not compile ({why}). Correct it.") from None
        edits.append(Edit(SourceFile(file.path, file.text, work.encoding), 0, len(file.text), work.text))
    return tuple(edits)


def diff(work: Sequence[Edit], folder: Path) -> Iterator[str]:
    """The lines of a unified diff from the learner's code to the reference."""
    for edit in work:
        yours, reference = (
            [line.removesuffix("\n") for line in split_lines(course.SOLUTION_MARKER.sub("", text))]
            for text in (edit.mutated, edit.file.text)
        )
        path = edit.file.path
        yield from unified_diff(yours, reference, (folder / path).as_posix(), path, lineterm="")
