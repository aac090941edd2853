"""From the names in a diff to a file inside the project."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from caughtby.mutants.named import BrokenPatch
from caughtby.mutants.named.diff import NO_FILE, FileDiff
from caughtby.project.settings import Settings

_GIT_PREFIX = re.compile(r"^[abciow]/")


def resolve_path(settings: Settings, diff: FileDiff) -> str:
    """Names may be relative to the project, a source folder or the repository around the project."""
    if diff.new_name == NO_FILE:
        raise BrokenPatch(f"It deletes {diff.old_name}. A mutant can only edit or add files: leave that out.")
    is_new = diff.old_name == NO_FILE
    names = [name for name in (diff.old_name, diff.new_name) if name != NO_FILE]
    bare = [_GIT_PREFIX.sub("", name) for name in names]
    for name in bare:
        if re.match(r"/|[A-Za-z]:|.*\0", name) or ".." in name.split("/"):
            raise _outside(name)
    if len(set(bare)) > 1 and all(map(_GIT_PREFIX.match, names)) and not bare[0].startswith(bare[1]):
        raise BrokenPatch(f"It renames {bare[0]}. A mutant can only edit or add files: leave that out.")

    paths = list(_candidates(settings, names, bare))
    if is_new:
        found = [path for path in paths if "/" in path and os.path.isdir((settings.root / path).parent)]
        path = found[0] if found and "/" in bare[0] else bare[0]
        if os.path.lexists(settings.root / path):
            raise BrokenPatch(f"It adds {path}, which exists by now. Make the patch again.")
        if any(map(os.path.isfile, (settings.root / path).parents)):
            raise BrokenPatch(f"It adds {path}, but a folder in that path is a file. Correct the path.")
        return _inside(settings, path)
    found = [path for path in paths if os.path.isfile(settings.root / path)]
    if not found:
        raise BrokenPatch(f"There is no file {bare[-1]}. Correct the path in the patch, or --source.")
    # Of spans.py.orig and spans.py, or of a learner's file and the reference, mutate the one in the source.
    return _inside(
        settings, min(found, key=lambda path: (not path.endswith(".py"), not in_source(settings, path)))
    )


def in_source(settings: Settings, path: str) -> bool:
    return any(PurePosixPath(path).is_relative_to(source) for source in settings.source)


def _candidates(settings: Settings, names: list[str], bare: list[str]) -> Iterator[str]:
    spellings = list(bare)
    if names[0] == names[-1] and len(names) == 2:  # no prefixes, so a/ is a real folder
        spellings = [names[0], bare[0]]
    elif len(tails := {name.partition("/")[2] for name in names}) == 1 and len(names) == 2:
        spellings += filter(None, tails)  # diff -ru old new
    for name in spellings:
        parts = PurePosixPath(name).parts
        yield PurePosixPath(name).as_posix()
        for depth in range(1, len(parts)):
            if parts[:depth] == settings.root.parts[-depth:]:
                yield "/".join(parts[depth:])
        for source in settings.source:
            for base in (PurePosixPath(source), *PurePosixPath(source).parents[:-1]):
                yield (base / name).as_posix()


def _inside(settings: Settings, path: str) -> str:
    root = settings.root.resolve()
    real = Path(os.path.realpath(root / path))
    if not real.is_relative_to(root) or {".git", ".caughtby"} & {
        part.lower() for part in real.relative_to(root).parts
    }:
        raise _outside(path)
    return real.relative_to(root).as_posix()


def _outside(name: str) -> BrokenPatch:
    return BrokenPatch(f"It reaches outside the project's files, to {name}. Name a file inside, as a/PATH.")
