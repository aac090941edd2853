"""Finds the hunks that do nothing but follow a module to its new name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from posixpath import dirname

from caughtby.mutants.fix.code import code_lines
from caughtby.mutants.fix.hunks import FixHunk
from caughtby.mutants.fix.versions import ChangedFile, module_name

_IMPORT = re.compile(r"(from|import) ")


def following_renames(files: Iterable[ChangedFile], hunks: Iterable[FixHunk]) -> set[FixHunk]:
    names = {module_name(file.old.file.path): module_name(file.path) for file in files if file.is_renamed}
    names = {new: new for new in names.values()} | names
    found = set()
    imports = defaultdict[tuple[object, ...], list[FixHunk]](list)
    for hunk in hunks if names else ():
        old, new = (_respelled(hunk.file, lines, names) for lines in (hunk.old_lines, hunk.new_lines))
        if old == new:
            found.add(hunk)
        elif not (old and new) and all(map(_IMPORT.match, old + new)):
            imports[hunk.file, hunk.section.scope, *old, *new].append(hunk)
    for first, *others in imports.values():  # sorting may have put the new import somewhere else
        if others and bool(code_lines(first.old_lines)) != bool(code_lines(others[0].old_lines)):
            found.update([first, others[0]])
    return found


def _respelled(file: ChangedFile, lines: Sequence[str], names: Mapping[str, str]) -> list[str]:
    """The code, with each renamed module under the last part of its new name."""
    has_moved = dirname(file.old.file.path) != dirname(file.path)

    def imported(path: re.Match[str]) -> str:
        return names.get(path[0].rpartition(".")[2], path[0].lstrip(".") if has_moved else path[0])

    def used(name: re.Match[str]) -> str:
        return names.get(name[0], name[0])

    return [
        re.sub(r"[\w.]+", imported, line) if _IMPORT.match(line) else re.sub(r"\w+(?=\.)", used, line)
        for line in code_lines(lines)
    ]
