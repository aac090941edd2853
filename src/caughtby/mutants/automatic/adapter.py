"""The only module that uses mutmut, which has no public API: written against the pinned release.

Its operators and its pragma reader run as they are. Neither reads its configuration.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import libcst as cst
from libcst.metadata import CodeRange
from mutmut.mutation import mutators, pragma_handling

from caughtby.model.errors import UsageError
from caughtby.model.mutant import SourceFile
from caughtby.mutants.automatic.difference import difference, lost_parts
from caughtby.mutants.automatic.ids import Namer
from caughtby.mutants.automatic.places import in_pattern, skipped_by_mutmut, trampolined_function
from caughtby.mutants.automatic.syntax import NodeChange, Site, Tree, reading


class Mutation(NamedTuple):
    change: NodeChange
    allowed: bool  # by the file's pragmas
    stock_name: str  # empty if stock mutmut does not make it


def stock_names(file: SourceFile) -> dict[str, str]:
    """What stock mutmut calls each of its mutants, such as `x_foo__mutmut_3`, by our id."""
    with reading(file) as tree:
        namer = Namer(tree)
        named = {namer.id_of(found.change): found.stock_name for found in mutations(tree, Pragmas(tree))}
    return {mutant_id: name for mutant_id, name in named.items() if name}


def mutations(tree: Tree, pragmas: Pragmas) -> Iterator[Mutation]:
    """mutmut's operators on every node, also where mutmut would not apply them."""
    skipped = skipped_by_mutmut(tree)
    made: Counter[Site] = Counter()
    for site in tree.sites:
        for operator, new in _mutated_nodes(site) if _operators(site.node.__class__) else ():
            allowed = pragmas.allow(site) and not pragmas.lost_in(site, new)
            name = ""
            if allowed and not skipped[site.index] and (function := trampolined_function(site)):
                made[function] += 1
                name = f"{_mangled(function)}__mutmut_{made[function]}"
            yield Mutation(tree.change(operator, site, *difference(tree, site, new)), allowed, name)


def _mangled(function: Site) -> str:
    name = function.node.name.value
    return f"xǁ{function.parent.parent.node.name.value}ǁ{name}" if function.parent.index else f"x_{name}"


def _mutated_nodes(site: Site) -> list[tuple[str, cst.CSTNode]]:
    found = []
    for name, operator in _operators(site.node.__class__):
        if name == "operator" and type(site.node) is cst.UnaryOperation and in_pattern(site):
            continue  # `case +1` is not Python
        # mutmut itself crashes on these: a mutant that libcst will not build, or a number too long to print.
        with suppress(cst.CSTValidationError, ValueError):
            for new in operator(site.node):
                found.append((name, new))
    return found


_Operator = Callable[[Any], Iterable[cst.CSTNode]]


@cache
def _operators(kind: type) -> list[tuple[str, _Operator]]:
    # mutmut offers these two every node, and they turn down all but a few kinds.
    narrowed = {
        "keyword": tuple(mutators._keyword_mapping),
        "operator": (
            cst.BinaryOperation,
            cst.UnaryOperation,
            cst.BooleanOperation,
            cst.ComparisonTarget,
            cst.AugAssign,
        ),
    }
    return [
        (name, operator)
        for accepts, name, operator in mutators.mutation_operators
        if issubclass(kind, narrowed.get(name, accepts))
    ]


class Pragmas:
    """What `# pragma: no mutate` protects."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.whole_file = False
        self._lines: set[int] = set()
        self._protected = bytearray(len(tree.sites))
        self._parts: list[int] = []  # the sites that start on a protected line
        if not tree.has_pragmas:
            return
        reader: Any = pragma_handling.PragmaVisitor(tree.file.path)
        reader.get_metadata = self._position
        try:
            for site in tree.sites:
                if visit := vars(type(reader)).get(f"visit_{type(site.node).__name__}"):
                    visit(reader, site.node)
            reader.leave_Module(tree.sites[0].node)
        except pragma_handling.PragmaParseError as error:
            raise UsageError(f"{' '.join(str(error).split())}. Correct the pragma.") from None
        self._lines = reader.no_mutate_lines | reader.ignore_node_lines
        # mutmut overlooks a `block` above the file's first statement.
        header = tree.sites[0].node.header
        self.whole_file = any(pragma_handling._parse_pragma_token(line.comment) == "block" for line in header)
        self._parts = [site.index for site in tree.sites if tree.lines(site)[0] in self._lines]

        def is_protected(site: Site) -> bool:
            if isinstance(site.node, cst.Decorator):  # mutmut never mutates one, so has no rule for it
                marked = pragma_handling._parse_pragma_token(site.node.trailing_whitespace.comment)
                return bool(marked) or tree.lines(site.parent)[0] in self._lines
            is_definition = isinstance(site.node, cst.FunctionDef | cst.ClassDef)
            return is_definition and tree.lines(site)[0] in reader.ignore_node_lines

        self._protected = tree.covered(is_protected)

    def allow(self, site: Site) -> bool:
        return not (self._protected[site.index] or (self._lines and self._tree.lines(site)[0] in self._lines))

    def touch(self, start: int, end: int) -> bool:
        return not self._lines.isdisjoint(range(self._tree.line(start), self._tree.line(end) + 1))

    def lost_in(self, site: Site, new: cst.CSTNode) -> bool:
        """Does `new` lack a part of the node that starts on a protected line?"""
        first, last = bisect_left(self._parts, site.index), bisect_left(self._parts, site.after)
        parts = (self._tree.sites[index] for index in self._parts[first:last])
        return first < last and any(lost_parts(self._tree, new, parts))

    def _position(self, _provider: object, node: cst.CSTNode) -> CodeRange:
        lines = self._tree.lines(self._tree.site(node))
        return CodeRange((lines[0], 0), (lines[-1], 0))
