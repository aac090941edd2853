"""The patches in the mutants folder, as `Mutant`s."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from msgspec.structs import asdict, replace

from caughtby.model.errors import UsageError
from caughtby.model.mutant import Edit, Mutant, SourceFile
from caughtby.mutants.named import BrokenPatch, course
from caughtby.mutants.named.anchor import Target
from caughtby.mutants.named.diff import NO_FILE, FileDiff, Hunk, parse_diff, split_patch
from caughtby.mutants.named.edits import edit_between, require_mutant
from caughtby.mutants.named.headers import parse_headers
from caughtby.mutants.named.paths import resolve_path
from caughtby.project.files import read_source, read_text
from caughtby.project.layout import require_utf8_name, walk
from caughtby.project.settings import Settings

MAX_PATCH_BYTES = 250_000
SUFFIXES = (".patch", ".diff")


def load_named(settings: Settings) -> list[Mutant]:
    reader = PatchReader(settings)
    mutants = course.with_manifests(
        settings, [reader.read(*patch) for patch in patch_files(settings).items()]
    )
    return sorted(
        course.with_comment_claims(settings, mutants) if mutants else (), key=lambda mutant: mutant.id
    )


def patch_files(settings: Settings) -> dict[str, Path]:
    """By id, in order."""
    folder = settings.root / settings.mutants
    if folder.is_file():
        raise UsageError(f"{folder} is a file. Give --mutants the folder that holds the patches.")
    paths = [
        path
        for path, entry in (walk(folder) if folder.is_dir() else ())
        if path.lower().endswith(SUFFIXES) and not entry.name.startswith(".") and not entry.is_dir()
    ]
    for path in paths:
        require_utf8_name(folder / path)
    ids = [path.rpartition(".")[0] for path in paths]
    for id, count in Counter(ids).items():
        if count > 1:
            raise UsageError(f"Two patches in {folder} have the id {id}. Rename or remove one.")
    return {id: folder / path for id, path in sorted(zip(ids, paths, strict=True))}


class PatchReader:
    """Reads each source file once, however many patches change it."""

    def __init__(
        self, settings: Settings, apply: Callable[[Target, Sequence[Hunk]], str] = Target.apply
    ) -> None:
        self._settings = settings
        self._apply = apply
        self._target = cache(lambda path, hidden: Target(read_source(settings.root, path), hidden))

    def read(self, id: str, file: Path) -> Mutant:
        root = self._settings.root
        shown = file.relative_to(root) if file.is_relative_to(root) else file
        mutant = Mutant(id=id, edits=(), patch=shown.as_posix())
        try:
            above, diff = split_patch(read_text(file, MAX_PATCH_BYTES))
            mutant = replace(mutant, **asdict(parse_headers(above)))
            diffs, below = parse_diff(diff)
            mutant = replace(mutant, **asdict(parse_headers(f"{above}\n{below}")))
            in_course = course.has_manifest(file.parent)
            if in_course and (name := course.foreign_file(diffs)):
                return replace(mutant, ignored=f"{course.NOT_RUN} ({name})")
            return replace(mutant, edits=self._edits(diffs, course.SOLUTION_MARKER if in_course else None))
        except (BrokenPatch, UsageError) as error:
            return replace(mutant, broken=str(error))

    def _edits(self, diffs: Sequence[FileDiff], hidden: re.Pattern[str] | None) -> tuple[Edit, ...]:
        originals: dict[str, SourceFile] = {}
        texts: dict[str, str] = {}
        for diff in diffs:
            path = resolve_path(self._settings, diff)
            if path in texts:  # a series of commits
                target = Target(replace(originals[path], text=texts[path]), hidden)
            elif diff.old_name == NO_FILE:
                target = Target(SourceFile(path, ""))
            else:
                target = self._target(path, hidden)
            originals.setdefault(path, target.file)
            texts[path] = self._apply(target, diff.hunks)
        edits = tuple(
            edit_between(originals[path], text)
            for path, text in texts.items()
            if text != originals[path].text or not os.path.exists(self._settings.root / path)
        )
        require_mutant(edits)
        return edits


def select(mutants: Sequence[Mutant], names: Sequence[str]) -> list[Mutant]:
    """The mutants that these names pick, in their own order; all of them if there are no names."""
    chosen = {_pick(mutants, name) for name in names}
    return [mutant for mutant in mutants if not names or mutant.id in chosen]


def starting_with(mutants: Sequence[Mutant], given: str) -> list[str]:
    """The ids that fit a name best."""
    name = given.strip().replace("\\", "/").removeprefix("./")
    low = name.lower()
    tests: list[Callable[[Mutant, list[str]], bool]] = [
        lambda mutant, _: name in (mutant.id, mutant.patch),
        lambda mutant, spellings: low in spellings or f"/{mutant.patch.lower()}".endswith(f"/{low}"),
        # s1 means s1-name before it means s10-name.
        lambda _, spellings: any(s.startswith(low) and not s[len(low)].isalnum() for s in spellings),
        lambda _, spellings: any(s.startswith(low) for s in spellings),
    ]
    for test in tests if name else ():
        if found := [m.id for m in mutants if test(m, [m.id.lower(), m.id.lower().rpartition("/")[2]])]:
            return found
    return []


def _pick(mutants: Sequence[Mutant], given: str) -> str:
    if len(found := starting_with(mutants, given)) == 1:
        return found[0]
    if found:
        more = f" and {len(found) - 8} more" if len(found) > 8 else ""
        raise UsageError(f"{given!r} could be {', '.join(found[:8])}{more}. Give more of the name.")
    close = get_close_matches(given.strip(), [mutant.id for mutant in mutants], cutoff=0.5)
    remedy = f"Did you mean {' or '.join(close)}?" if close else "`caughtby check` lists the named ones."
    raise UsageError(f"There is no mutant {given!r}. {remedy}")
