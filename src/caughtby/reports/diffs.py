"""Where a mutant lies and what it changes, at a cost that does not grow with the size of its file."""

import re
from bisect import bisect_right
from typing import NamedTuple
lazy from difflib import SequenceMatcher

from caughtby.judge.result import home_of
from caughtby.model.mutant import Edit, Mutant, SourceFile


class Hunk(NamedTuple):
    path: str
    line: int  # of the first change
    lines: list[str]  # each starts with "-", "+" or " "


class Differ:
    """Remembers where each file's lines start, so use one for a whole report."""

    def __init__(self) -> None:
        self._starts: dict[SourceFile, list[int]] = {}

    def position(self, file: SourceFile, offset: int) -> tuple[int, int]:
        """Line and column, both from 1."""
        starts = self._line_starts(file)
        line = bisect_right(starts, offset)
        return line, offset - starts[line - 1] + 1

    def hunks(self, mutant: Mutant, context: int = 0) -> list[Hunk]:
        return [hunk for edit in mutant.edits for hunk in self._hunks(edit, context)]

    def _line_starts(self, file: SourceFile) -> list[int]:
        if file not in self._starts:
            self._starts[file] = [0, *(match.end() for match in re.finditer("\n", file.text))]
        return self._starts[file]

    def _hunks(self, edit: Edit, context: int) -> list[Hunk]:
        text, starts = edit.file.text, self._line_starts(edit.file)
        first = max(bisect_right(starts, edit.start) - 1 - context, 0)
        after = bisect_right(starts, edit.end) + context
        begin, end = starts[first], starts[after] if after < len(starts) else len(text)
        old = _lines(text[begin:end])
        new = _lines(text[begin : edit.start] + edit.text + text[edit.end : end])
        if len(old) == len(new) == 1:  # most automatic mutants
            return [Hunk(edit.file.path, first + 1, [f"-{old[0]}", f"+{new[0]}"])]

        hunks = []
        for group in SequenceMatcher(None, old, new).get_grouped_opcodes(context):
            lines: list[str] = []
            for tag, old_start, old_end, new_start, new_end in group:
                lines += [f"{' ' if tag == 'equal' else '-'}{line}" for line in old[old_start:old_end]]
                lines += [f"+{line}" for line in new[new_start:new_end] if tag != "equal"]
            changed = next(start for tag, start, *_ in group if tag != "equal")
            hunks.append(Hunk(edit.file.path, first + changed + 1, lines))
        return hunks


def place(mutant: Mutant, hunks: list[Hunk]) -> tuple[str, int]:
    return (hunks[0].path, hunks[0].line) if hunks else (home_of(mutant), 1)


def diff_lines(hunks: list[Hunk]) -> list[str]:
    """The hunks without their common indent. Each but the first says where it is."""
    lines: list[str] = []
    for hunk in hunks:
        if lines:
            lines.append(f"@ {hunk.path}:{hunk.line}")
        bodies = [line[1:] for line in hunk.lines if line[1:].strip()]
        indent = min((len(body) - len(body.lstrip()) for body in bodies), default=0)
        lines += [f"{line[0]} {line[1 + indent :]}".rstrip() or " " for line in hunk.lines]
    return lines


def _lines(text: str) -> list[str]:
    """Not splitlines(), which also breaks at form feeds and U+2028."""
    return text.removesuffix("\n").split("\n") if text else []
