"""Picks automatic mutants by what a user types: an id or a part of one, a path, lines, or a function."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from caughtby.model.errors import UsageError
from caughtby.model.mutant import Mutant
from caughtby.mutants.automatic.ids import path_of, scope_of

_LINES = re.compile(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?")
_MOST_LISTED = 8


def choose(mutants: Sequence[Mutant], names: Sequence[str], root: Path) -> list[Mutant]:
    """All that any name picks, in their own order; all of them if there are no names."""
    chosen = {mutant.id for name in names for mutant in _picked_by(mutants, name, root)}
    return [mutant for mutant in mutants if not names or mutant.id in chosen]


def choose_one(mutants: Sequence[Mutant], name: str, root: Path) -> Mutant:
    return _only(_picked_by(mutants, name, root), name)


def _picked_by(mutants: Sequence[Mutant], given: str, root: Path) -> list[Mutant]:
    name = given.strip().replace("\\", "/")
    found = name and (
        [mutant for mutant in mutants if mutant.id == name]
        or _in_files(mutants, name, root)
        or _on_lines(mutants, name, root)
        or _in_functions(mutants, name, root)
    )
    if found:
        return found
    part = name.removeprefix("./").lower()
    if containing := [mutant for mutant in mutants if part and part in mutant.id.lower()]:
        return [_only(containing, given)]
    raise UsageError(
        f"There is no mutant {given!r}. Give an id or a part of one, a source file, FILE:LINE or a function. "
        "`caughtby score --list` shows the automatic mutants."
    )


def _in_files(mutants: Sequence[Mutant], name: str, root: Path) -> list[Mutant]:
    """A file or folder as seen from here or from the project's root, or else the end of one file's path."""
    paths = {path_of(mutant.id) for mutant in mutants}
    for wanted in (Path(name).resolve(), Path(os.path.normpath(root / name))):
        prefix = f"{wanted.as_posix()}/".lower()
        if inside := {path for path in paths if f"{(root / path).as_posix()}/".lower().startswith(prefix)}:
            break
    else:
        inside = {path for path in paths if path.lower().endswith(f"/{name.lower()}")}
        if len(inside) > 1:
            raise UsageError(f"{name!r} could be {', '.join(sorted(inside))}. Give more of the path.")
    return [mutant for mutant in mutants if path_of(mutant.id) in inside]


def _on_lines(mutants: Sequence[Mutant], name: str, root: Path) -> list[Mutant]:
    if not (match := _LINES.fullmatch(name)):
        return []
    first, last = sorted((int(match[2]), int(match[3] or match[2])))
    return [
        mutant
        for mutant in _in_files(mutants, match[1], root)
        for edit in mutant.edits
        if edit.line <= last and edit.line + edit.file.text.count("\n", edit.start, edit.end) >= first
    ]


def _in_functions(mutants: Sequence[Mutant], name: str, root: Path) -> list[Mutant]:
    """`sign`, `Signer.sign` or `Signer`, after `FILE:` if need be."""
    file, _, function = name.rpartition(":")
    among = _in_files(mutants, file, root) if file else mutants
    return [mutant for mutant in among if f".{function.lower()}." in f".{scope_of(mutant.id).lower()}."]


def _only(found: Sequence[Mutant], name: str) -> Mutant:
    if len(found) == 1:
        return found[0]
    lines = [f"  {mutant.id}  {mutant.title}" for mutant in found[:_MOST_LISTED]]
    if len(found) > _MOST_LISTED:
        lines.append(f"  and {len(found) - _MOST_LISTED} more")
    raise UsageError(
        "\n".join([f"{name!r} could be {len(found)} mutants. Give the end of one's id.", *lines])
    )
