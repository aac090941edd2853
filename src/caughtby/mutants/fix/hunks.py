"""Cuts a file's change into hunks. Each changes the code, and compiles when it alone is undone."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from caughtby.mutants.fix.code import Function, are_same, code_lines, essence, first_line, is_remark, tree_of
from caughtby.mutants.fix.sections import Section
from caughtby.mutants.fix.versions import ChangedFile

_MOST_PARTNERS_TRIED = 8


class Span(NamedTuple):
    """The lines from `start` to `end` took the place of those from `old_start` to `old_end`."""

    start: int
    end: int
    old_start: int
    old_end: int

    @property
    def new(self) -> range:
        return range(self.start, self.end)

    @property
    def old(self) -> range:
        return range(self.old_start, self.old_end)


Splice = tuple[Span, str]  # the text to put in place of the span's new lines


@dataclass(frozen=True, eq=False)
class FixHunk:
    file: ChangedFile
    section: Section
    spans: tuple[Span, ...]  # more than one if they compile only together

    @property
    def old_lines(self) -> list[str]:
        return [self.file.old.lines[at] for span in self.spans for at in span.old]

    @property
    def new_lines(self) -> list[str]:
        return [self.file.new.lines[at] for span in self.spans for at in span.new]

    @property
    def line(self) -> int:
        """The number of its first line of code, or of the line where code was taken out."""
        lines = self.file.new.lines
        with_code = (at for at in self.spans[0].new if code_lines([lines[at]]))
        return next(with_code, max(min(self.spans[0].start, len(lines) - 1), 0)) + 1

    def undone(self) -> list[Splice]:
        return [(span, self.file.old.text(span.old)) for span in self.spans]

    def section_with(self, splices: Iterable[Splice]) -> str:
        return self.section.on_its_own(spliced(self.file.new.lines, splices, self.section.new))

    def changes_code(self, but_for: Container[str] = ()) -> bool:
        """Other than by defining these names, or ceasing to."""
        today, undone = self.section_with([]), self.section_with(self.undone())
        old, new = (getattr(node, "name", "") for node in (self.section.old_node, self.section.new_node))
        keep = new if new == old else ""
        return not are_same(essence(today, but_for, keep), essence(undone, but_for, keep))


def spliced(lines: Sequence[str], splices: Iterable[Splice], within: range | None = None) -> str:
    within = range(len(lines)) if within is None else within
    pieces, done = list[str](), within.start
    for span, text in sorted(splices):
        pieces += [*lines[done : span.start], text]
        done = span.end
    return "".join([*pieces, *lines[done : within.stop]])


def hunks_in(file: ChangedFile, section: Section) -> list[FixHunk]:
    """Changes to comments, docstrings and layout are left out."""
    if file.old.text(section.old) == file.new.text(section.new):
        return []
    whole = FixHunk(file, section, (_span(section.old, section.new),))
    if not whole.changes_code():
        return []
    today = essence(whole.section_with([]))
    if not (today and tree_of(whole.section_with(whole.undone()))):
        return [whole]

    pending = [span for old, new in _parts(section) for span in _differences(file, old, new)]
    hunks: list[FixHunk] = []
    while pending:
        for spans in _groups(pending):
            hunk = FixHunk(file, section, tuple(spans))
            if undone := essence(hunk.section_with(hunk.undone())):
                break
        else:
            return [whole]
        pending = [span for span in pending if span not in spans]
        if not are_same(today, undone):
            hunks.append(hunk)
    return hunks or [whole]


def same_lines(file: ChangedFile, section: Section) -> Iterator[tuple[int, int]]:
    """The old and the new index of each line that stayed."""
    for old, new, size in _matcher(file, section.old, section.new).get_matching_blocks():
        yield from ((section.old.start + old + at, section.new.start + new + at) for at in range(size))


def _span(old: range, new: range) -> Span:
    return Span(new.start, new.stop, old.start, old.stop)


def _parts(section: Section) -> list[tuple[range, range]]:
    """A function's signature, docstring and body, so that a new parameter can stay when its use is undone."""
    sides = []
    for node, lines in ((section.old_node, section.old), (section.new_node, section.new)):
        if not isinstance(node, Function):
            return [(section.old, section.new)]
        opening = node.body[0]
        has_docstring = is_remark(opening) and len(node.body) > 1
        cuts = lines.start, first_line(opening), first_line(node.body[has_docstring]), lines.stop
        sides.append([range(*ends) for ends in pairwise(cuts)])
    return list(zip(*sides, strict=True))


def _matcher(file: ChangedFile, old: range, new: range) -> SequenceMatcher[str]:
    return SequenceMatcher(None, file.old.lines[old.start : old.stop], file.new.lines[new.start : new.stop])


def _differences(file: ChangedFile, old: range, new: range) -> list[Span]:
    """Only a line of code parts two of them: a block that is indented anew keeps its blank lines."""
    spans: list[Span] = []
    for tag, a, b, c, d in _matcher(file, old, new).get_opcodes():
        if tag != "equal":
            span = Span(new.start + c, new.start + d, old.start + a, old.start + b)
            if spans and not code_lines(file.new.lines[spans[-1].end : span.start]):
                span = spans.pop()._replace(end=span.end, old_end=span.old_end)
            spans.append(span)
    return spans


def _groups(spans: Sequence[Span]) -> Iterator[Sequence[Span]]:
    """The first alone, then with one other, such as a closing bracket, then with all up to some other."""
    yield spans[:1]
    yield from ([spans[0], other] for other in spans[1 : 1 + _MOST_PARTNERS_TRIED])
    yield from (spans[:count] for count in range(3, len(spans) + 1))
