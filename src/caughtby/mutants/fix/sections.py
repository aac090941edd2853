"""Lines up two versions of a file, statement by statement.

A diff of whole files takes a new function's lines for those of its neighbour. Here each function, method and
other statement is first paired with its counterpart. A pair also compiles on its own, which is quick.
"""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from caughtby.mutants.fix.code import Function, code_lines, first_line, is_remark, names_defined, tokens
from caughtby.mutants.fix.versions import ChangedFile


@dataclass(frozen=True, eq=False)
class Section:
    """Whole statements, with the comments above them. Either range of lines may be empty."""

    old: range
    new: range
    classes: tuple[str, ...] = ()  # those that it lies in
    old_node: ast.stmt | None = None  # if that side is one statement
    new_node: ast.stmt | None = None
    closing: str = ""  # a body for the heading of a class

    @property
    def scope(self) -> str:
        node = self.new_node or self.old_node
        own = [node.name] if isinstance(node, Function | ast.ClassDef) else []
        return ".".join([*self.classes, *own])

    def on_its_own(self, text: str) -> str:
        text += self.closing
        if not self.classes:
            return text
        return "class __around__:\n" + (text if code_lines(text.split("\n")) else " pass\n")


class _Block(NamedTuple):
    lines: range
    node: ast.stmt
    key: object  # what its counterpart shares with it


def sections_of(file: ChangedFile) -> list[Section]:
    """In order. They hold all the code of both versions."""
    old, new = file.old.tree, file.new.tree
    if old and new and not file.is_added_or_deleted:
        try:
            return list(_Aligner(file, ()).align(_blocks(old.body, 0), _blocks(new.body, 0), 0, 0))
        except RecursionError:
            pass
    return [Section(range(len(file.old.lines)), range(len(file.new.lines)))]


def _blocks(body: Sequence[ast.stmt], start: int) -> list[_Block]:
    blocks: list[_Block] = []
    for node in body:
        if blocks and first_line(node) < start:  # after a semicolon
            start = blocks.pop().lines.start
            node = ast.copy_location(ast.Expr(ast.Name(";")), node)
        end = node.end_lineno or node.lineno
        blocks.append(_Block(range(start, end), node, _key(node)))
        start = end
    return blocks


def _key(node: ast.stmt) -> object:
    if isinstance(node, ast.ImportFrom):
        return node.level, node.module
    if names := names_defined(node):
        return isinstance(node, ast.ClassDef), *names
    return "" if is_remark(node) else ast.dump(node)


class _Aligner:
    """For the statements of a module, or of one class."""

    def __init__(self, file: ChangedFile, classes: tuple[str, ...]) -> None:
        self._file, self._classes = file, classes
        self._old_at = self._new_at = 0

    def align(self, old: list[_Block], new: list[_Block], old_at: int, new_at: int) -> Iterator[Section]:
        self._old_at, self._new_at = old_at, new_at
        before, after = ([block.key for block in side] for side in (old, new))
        for tag, a, b, c, d in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
            pairs = list(zip(old[a:b], new[c:d], strict=False))
            if tag == "equal" or (b - a == d - c and all(self._correspond(*pair) for pair in pairs)):
                for pair in pairs:
                    yield from self._pair(*pair)
            else:
                yield from self._unpaired(old[a:b], new[c:d])

    def _correspond(self, old: _Block, new: _Block) -> bool:
        """Two definitions do if one is the other, renamed."""
        are_imports = all(isinstance(block.node, ast.Import | ast.ImportFrom) for block in (old, new))
        if are_imports or not (names_defined(old.node) or names_defined(new.node)):
            return True
        before = tokens(self._file.old.lines[old.lines.start : old.lines.stop])
        after = tokens(self._file.new.lines[new.lines.start : new.lines.stop])
        return type(old.node) is type(new.node) and SequenceMatcher(None, before, after).quick_ratio() > 0.6

    def _pair(self, old: _Block, new: _Block) -> Iterator[Section]:
        before, after = old.node, new.node
        if isinstance(before, ast.ClassDef) and isinstance(after, ast.ClassDef) and old.key == new.key:
            old_at, new_at = first_line(before.body[0]), first_line(after.body[0])
            indent = self._file.new.lines[new_at][: after.body[0].col_offset]
            members = _blocks(before.body, old_at), _blocks(after.body, new_at)
            # With a member that stays, no undoing can leave the class empty.
            has_anchor = {block.key for block in members[0]} & {block.key for block in members[1]}
            is_level = self._file.old.lines[old_at][: before.body[0].col_offset] == indent
            if has_anchor and is_level and indent.isspace():
                headings = range(old.lines.start, old_at), range(new.lines.start, new_at)
                yield Section(*headings, self._classes, before, after, f"{indent}pass\n")
                yield from _Aligner(self._file, (*self._classes, after.name)).align(*members, old_at, new_at)
                self._old_at, self._new_at = old.lines.stop, new.lines.stop
                return
        yield self._take([old], [new])

    def _unpaired(self, old: list[_Block], new: list[_Block]) -> Iterator[Section]:
        """A definition at either end stands alone. What lies between them takes the other side's place."""
        old_first, old_rest, old_last = _peel(old)
        new_first, new_rest, new_last = _peel(new)
        yield from (self._take([block], []) for block in old_first)
        yield from (self._take([], [block]) for block in new_first)
        if old_rest or new_rest:
            yield self._take(old_rest, new_rest)
        yield from (self._take([block], []) for block in old_last)
        yield from (self._take([], [block]) for block in new_last)

    def _take(self, old: list[_Block], new: list[_Block]) -> Section:
        before = range(self._old_at, old[-1].lines.stop if old else self._old_at)
        after = range(self._new_at, new[-1].lines.stop if new else self._new_at)
        self._old_at, self._new_at = before.stop, after.stop
        old_node, new_node = (side[0].node if len(side) == 1 else None for side in (old, new))
        return Section(before, after, self._classes, old_node, new_node)


def _peel(blocks: list[_Block]) -> tuple[list[_Block], list[_Block], list[_Block]]:
    def definitions(some: list[_Block]) -> int:
        return len(list(takewhile(lambda block: names_defined(block.node), some)))

    first = definitions(blocks)
    last = len(blocks) - definitions(blocks[first:][::-1])
    return blocks[:first], blocks[first:last], blocks[last:]
