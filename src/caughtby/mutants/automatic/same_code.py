"""Whether a change compiles, and whether to code already seen, by compiling as little as can tell."""

import ast
import dis
import marshal
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import compress
from types import CodeType
from typing import Any, NamedTuple

import libcst as cst

from caughtby.mutants.automatic.places import in_pattern
from caughtby.mutants.automatic.syntax import NodeChange, Site, Tree

# These two keep the work linear. Past them a change counts as new code, so none is ever lost.
_LONGEST_EXPRESSION = 300  # characters
_WHOLE_COMPILES = 20  # for each function; a short one gets as many as fit in `_WHOLE_CHARACTERS`
_WHOLE_CHARACTERS = 200_000

_LOADS_A_CONSTANT = bytes(opcode in dis.hasconst for opcode in range(256))
_SHAPES_ITS_FUNCTION = re.compile(r"\b(yield|await|async)\b|:=")


class Finding(NamedTuple):
    broken: str = ""
    repeats: bool = False  # the original, or an earlier change


@dataclass
class _Unit:
    """A stretch of the file that compiles on its own between `before` and `after`."""

    start: int
    end: int
    before: str
    after: str
    mode: str
    compiles_left: int
    seen: set[object] = field(default_factory=set)


class Compiler:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._live_lines = set(_lines_with_code(tree.code))
        self._units: dict[Site, _Unit] = {}
        self._deleted: dict[Site, tuple[int, str]] = {}

    def examine(self, change: NodeChange) -> Finding:
        tree = self._tree
        try:
            change.text.encode(tree.file.encoding)
        except UnicodeEncodeError:
            return Finding(f"cannot be written in {tree.file.encoding}")
        if self._reaches_out(change):
            return self._compile(self._whole(change.site), change)
        expression = self._expression(change)
        finding = self._compile(expression, change) if expression else Finding(repeats=self._is_twin(change))
        repeats = finding.repeats or self._is_dead(change) or _cancels_a_not(change)
        return Finding(finding.broken, repeats)

    def _reaches_out(self, change: NodeChange) -> bool:
        """Can it alter a jump, a scope or a pattern, which only the whole function shows?"""
        tree, operator, text = self._tree, change.operator, change.text
        return (
            operator == "match"
            or (operator == "keyword" and text == "return")
            or (operator == "name" and text == "copy")
            or (operator == "argument.keyword" and "XX" in tree.source(change.site.node))
            or _SHAPES_ITS_FUNCTION.search(tree.text, change.start, change.end) is not None
            or in_pattern(change.site)
        )

    def _is_dead(self, change: NodeChange) -> bool:
        if self._tree.line(change.start) in self._live_lines:
            return False
        return self._live_lines.isdisjoint(self._tree.lines(self._tree.statement(change)))

    def _is_twin(self, change: NodeChange) -> bool:
        """In a call too long to compile, dropping either of two equal neighbours is one change."""
        if change.operator != "argument.removal" or change.text:
            return False
        tree = self._tree
        dropped = tree.item_at(change.site.node.args, change.start)
        previous = self._deleted.get(change.site)
        words = "\0".join(tree.tokens[dropped.first : dropped.last])
        self._deleted[change.site] = dropped.after, words
        return previous == (dropped.index, words)

    def _whole(self, site: Site) -> _Unit:
        """The outermost function around the site, or else its top-level statement."""
        around = list(site.lineage())[::-1]
        outer = next((each for each in around if type(each.node) is cst.FunctionDef), around[0])
        if outer not in self._units:
            start, end = self._tree.outer_span(outer)
            compiles = max(_WHOLE_COMPILES, _WHOLE_CHARACTERS // (end - start))
            self._add(outer, _Unit(start, end, "if 1:\n" if outer.parent.index else "", "", "exec", compiles))
        return self._units[outer]

    def _expression(self, change: NodeChange) -> _Unit | None:
        """The largest short expression around the change."""
        tree, site, chosen = self._tree, change.site, None
        if change.operator == "assignment":
            site = tree.site(site.node.value)
        for outer in site.lineage():
            if _is_expression(outer.node.__class__):
                start, end = tree.outer_span(outer)
                if end - start > _LONGEST_EXPRESSION or type(outer.node) is cst.Yield:
                    break
                chosen = outer
        if chosen is None:
            return None
        if chosen not in self._units:
            is_test = type(chosen.parent.node) in (cst.If, cst.While)
            before, after = ("_yes() if (", ") else _no()") if is_test else ("(", ")")
            self._add(chosen, _Unit(*tree.outer_span(chosen), before, after, "eval", len(tree.text) + 100))
        return self._units[chosen]

    def _add(self, site: Site, unit: _Unit) -> None:
        self._units[site] = unit
        try:
            unit.seen.add(_compiled(unit, self._tree.text[unit.start : unit.end]))
        except SyntaxError:  # it needs more around it, so it proves nothing
            unit.compiles_left = 0

    def _compile(self, unit: _Unit, change: NodeChange) -> Finding:
        if not unit.compiles_left:
            return Finding()
        unit.compiles_left -= 1
        text = self._tree.text
        try:
            code = _compiled(
                unit, text[unit.start : change.start] + change.text + text[change.end : unit.end]
            )
        except SyntaxError as error:
            return Finding(f"does not compile: {error.msg}")
        repeats = code in unit.seen
        unit.seen.add(code)
        return Finding(repeats=repeats)


def _cancels_a_not(change: NodeChange) -> bool:
    """`not a not in b` repeats dropping the `not` of `not a in b`. Its code differs."""
    if change.operator != "keyword" or not isinstance(change.site.node, cst.BaseCompOp):
        return False
    comparison = change.site.parent.parent
    match comparison.parent.node:
        case cst.UnaryOperation(operator=cst.Not()):
            return len(comparison.node.comparisons) == 1
    return False


@cache
def _is_expression(kind: type) -> bool:
    return issubclass(kind, cst.BaseExpression) and kind is not cst.StarredElement


def _compiled(unit: _Unit, text: str) -> object:
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if unit.mode == "eval" else 0
    return _essence(compile(unit.before + text + unit.after, "", unit.mode, flags, True, 0))


def _essence(code: CodeType) -> object:
    """What the code does, without where it stood."""
    values: Iterable[Any] = code.co_consts
    if len(code.co_consts) <= 256:  # so one byte names a constant; folding leaves unused ones behind
        loads = compress(code.co_code[1::2], code.co_code[::2].translate(_LOADS_A_CONSTANT))
        values = [code.co_consts[index] for index in loads]
    names = code.co_names, code.co_varnames, code.co_cellvars, code.co_freevars
    return code.co_code, code.co_exceptiontable, code.co_flags, names, *map(_constant, values)


def _constant(value: Any) -> object:
    """Equal only for the same constant: `==` takes 1 for 1.0 and 0.0 for -0.0, and marshal does not."""
    if type(value) is CodeType:
        return _essence(value)
    if type(value) is slice:
        return slice, _constant((value.start, value.stop, value.step))
    if type(value) is tuple:
        return tuple, *map(_constant, value)
    # Later formats hold slices, but their bytes depend on which objects happen to be shared.
    return marshal.dumps(value, 2)


def _lines_with_code(code: CodeType) -> Iterator[int | None]:
    yield from (line for _, _, line in code.co_lines())
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _lines_with_code(constant)
