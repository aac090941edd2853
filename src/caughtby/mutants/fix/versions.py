"""The source files that a fix changed, each as it was and as it became."""

import ast
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from caughtby.model.mutant import SourceFile
from caughtby.mutants.fix.code import tree_of
from caughtby.mutants.named.diff import split_lines
from caughtby.mutants.named.worktree import decoded
from caughtby.project import git, layout
from caughtby.project.files import read_source
from caughtby.project.settings import Settings

_Reader = Callable[[], bytes | None]


class Version:
    """A file at one time. Every line ends with a line break."""

    def __init__(self, file: SourceFile, *, exists: bool = True) -> None:
        self.file, self.exists = file, exists
        self.lines = [line.removesuffix("\n") + "\n" for line in split_lines(file.text)]

    @cached_property
    def tree(self) -> ast.Module | None:
        return tree_of(self.file.text)

    def text(self, lines: range) -> str:
        return "".join(self.lines[lines.start : lines.stop])


class ChangedFile:
    """One that was renamed has another path in each version."""

    def __init__(self, old: SourceFile | None, new: SourceFile | None) -> None:
        known = new or old
        assert known
        absent = Version(replace(known, text=""), exists=False)
        self.old, self.new = Version(old) if old else absent, Version(new) if new else absent
        self.path = known.path

    @property
    def is_renamed(self) -> bool:
        return self.old.file.path != self.path

    @property
    def is_added_or_deleted(self) -> bool:
        return not (self.old.exists and self.new.exists)


def changed_since(settings: Settings, commit: str) -> tuple[list[ChangedFile], list[str]]:
    """From a commit to the working tree. Also gives the changed paths that are not Python source."""
    earlier = git.earlier_contents(settings.root, commit)
    today = set(settings.source_files())
    gone = _source_among(settings, [path for path in earlier if not os.path.lexists(settings.root / path)])
    old = _decode({path: read for path, read in earlier.items() if path in today or path in gone})
    new = {path: read_source(settings.root, path) for path in earlier if path in today}
    return pair_up(old, new), sorted(earlier.keys() - today - gone)


def changed_by(settings: Settings, parent: str, commit: str) -> tuple[list[ChangedFile], list[str]]:
    """The same, from one commit to another."""
    paths = git.changed_between(settings.root, parent, commit)
    source = _source_among(settings, paths)
    old, new = (
        _decode({path: partial(git.content_at, settings.root, each, path) for path in source})
        for each in (parent, commit)
    )
    return pair_up(old, new), sorted(set(paths) - source)


def pair_up(old: Mapping[str, SourceFile], new: Mapping[str, SourceFile]) -> list[ChangedFile]:
    """Git finds no rename to a file that is untracked, so this goes by the lines that two files share."""
    added = {path: _distinct_lines(new[path]) for path in sorted(new.keys() - old.keys())}
    deleted = {path: _distinct_lines(old[path]) for path in sorted(old.keys() - new.keys())}
    likely = [
        (-shared, before, after)
        for before, lines in deleted.items()
        for after, others in added.items()
        if (shared := len(lines & others) / max(len(lines), len(others), 1)) >= 0.5
    ]
    origins: dict[str, str] = {}
    for _, before, after in sorted(likely):
        if before in deleted and after not in origins:
            origins[after] = before
            del deleted[before]
    files = [
        ChangedFile(old.get(origins.get(path, path)), new.get(path)) for path in sorted({*new, *deleted})
    ]
    return [f for f in files if f.is_renamed or f.is_added_or_deleted or f.old.lines != f.new.lines]


def module_name(path: str) -> str:
    """The last part of it."""
    file = PurePosixPath(path)
    return file.parent.name if file.stem == "__init__" else file.stem


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def words_in_tests(settings: Settings) -> set[str]:
    """Any of them may be a name that a test imports, calls or patches."""
    words: set[str] = set()
    for path in _test_files(settings):
        words |= words_in((settings.root / path).read_bytes().decode(errors="replace"))
    return words


def is_test(settings: Settings, path: str) -> bool:
    """Or a helper or data file that lies among the tests."""
    file = PurePosixPath(path)
    is_named = any(file.is_relative_to(entry) for entry in settings.tests)
    return is_named or layout.is_test_file(path) or not {"test", "tests"}.isdisjoint(file.parts)


def _test_files(settings: Settings) -> Iterator[str]:
    source = set(settings.source_files())
    for path, entry in layout.walk(settings.root):
        if path.endswith(".py") and path not in source and is_test(settings, path) and entry.is_file():
            yield path


def _distinct_lines(file: SourceFile) -> set[str]:
    return {line.strip() for line in split_lines(file.text)} - {""}


def _decode(readers: Mapping[str, _Reader]) -> dict[str, SourceFile]:
    return {path: decoded(path, data) for path, read in readers.items() if (data := read()) is not None}


def _source_among(settings: Settings, paths: Collection[str]) -> set[str]:
    """These need not exist any more, so the rules are applied to empty files in their place."""
    with TemporaryDirectory() as folder:
        for path in (Path(folder, path) for path in paths if path.endswith(".py")):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        inside = (entry for entry in settings.source if not os.path.isabs(entry))
        present = tuple(entry for entry in inside if Path(folder, entry).exists())
        return set(replace(settings, root=Path(folder), source=present).source_files())
