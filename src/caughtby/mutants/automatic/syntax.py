"""A source file's syntax tree, with the place of every node, found in one pass."""

import ast
import io
import sys
import tokenize
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import accumulate, pairwise
from types import CodeType
from typing import Any, NamedTuple

import libcst as cst
from libcst import ConcatenatedString, SimpleWhitespace
from libcst._nodes.internal import CodegenState

from caughtby.model.errors import UsageError
from caughtby.model.mutant import SourceFile

MAX_DEPTH = 500  # libcst's parser overflows the C stack some way above this


class Site:
    """A node, and where it stands as token numbers.

    `first:last` is the node proper; `outer_first:outer_last` adds its parentheses, spaces and comments.
    """

    __slots__ = ("after", "first", "index", "last", "node", "outer_first", "outer_last", "parent")
    node: Any
    parent: Site  # the root is its own parent
    index: int  # in `Tree.sites`, where the node's descendants follow it up to `after`
    after: int
    first: int
    last: int
    outer_first: int
    outer_last: int

    def lineage(self) -> Iterator[Site]:
        """This site and those around it, from the inside out, without the root."""
        site = self
        while site.index:
            yield site
            site = site.parent


class NodeChange(NamedTuple):
    """Put `text` in place of the characters `start:end`, which lie in the node at `site`."""

    operator: str
    site: Site
    start: int
    end: int
    text: str


class Layout(CodegenState):
    """The tokens and sites of a node. libcst's own position metadata takes many times as long."""

    def __init__(self, node: cst.CSTNode, indent: str = "    ", *, with_spaces: bool = False) -> None:
        super().__init__(default_indent=indent, default_newline="\n")
        self.sites: list[Site] = []
        self.site_by_id: dict[int, Site] = {}
        self._with_spaces = with_spaces
        self._open: list[Site] = []
        self._marks: list[tuple[Site, int, cst.CSTNode | None, cst.CSTNode | None]] = []
        node._codegen(self)

    def site(self, node: object) -> Site:
        return self.site_by_id[id(node)]

    def before_codegen(self, node: cst.CSTNode) -> None:
        if type(node) is SimpleWhitespace and not self._with_spaces:
            return  # half of all nodes, and only pragmas depend on them
        site = self.site_by_id[id(node)] = Site()
        site.node = node
        site.parent = parent = self._open[-1] if self._open else site
        # libcst nests adjacent strings, thousands deep if need be: hang them all from the outermost.
        if type(parent.node) is ConcatenatedString and type(parent.parent.node) is ConcatenatedString:
            site.parent = parent.parent
        site.index = len(self.sites)
        site.first = site.outer_first = len(self.tokens)
        site.last = -1
        self.sites.append(site)
        self._open.append(site)

    def after_codegen(self, node: cst.CSTNode) -> None:
        if self._open[-1].node is not node:
            return
        site = self._open.pop()
        site.after = len(self.sites)
        site.outer_last = len(self.tokens)
        if site.last < 0:
            site.last = site.outer_last

    def pop_trailing_newline(self) -> None:
        """Keep it, since sites already count it."""

    def record_syntactic_position(
        self, node: cst.CSTNode, *, start_node: cst.CSTNode | None = None, end_node: cst.CSTNode | None = None
    ) -> Any:
        self._marks.append((self.site_by_id[id(node)], len(self.tokens), start_node, end_node))
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, error: object, *_: object) -> None:
        site, first, start_node, end_node = self._marks.pop()
        if error is None:
            site.first = self.site(start_node).first if start_node else first
            site.last = self.site(end_node).last if end_node else len(self.tokens)


class Tree(Layout):
    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.text = file.text
        self.code = _compile(file)
        module = parse_module(file)
        self.has_pragmas = "no mutate" in file.text
        super().__init__(module, module.default_indent, with_spaces=self.has_pragmas)
        self.offsets = _offsets(self.tokens, file.text)
        self._line_starts = list(accumulate((len(line) + 1 for line in file.text.split("\n")), initial=0))

    def span(self, site: Site) -> tuple[int, int]:
        return self.offsets[site.first], self.offsets[site.last]

    def outer_span(self, site: Site) -> tuple[int, int]:
        return self.offsets[site.outer_first], self.offsets[site.outer_last]

    def source(self, node: cst.CSTNode) -> str:
        """The text of an expression, with its parentheses."""
        start, end = self.outer_span(self.site(node))
        return self.text[start:end]

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def lines(self, site: Site) -> range:
        start, end = self.span(site)
        return range(self.line(start), self.line(end) + 1)

    def item_at(self, items: Sequence[cst.CSTNode], offset: int) -> Site:
        """The first of the items that ends after the offset."""
        return self.site(items[bisect_right(items, offset, key=lambda item: self.span(self.site(item))[1])])

    def statement(self, change: NodeChange) -> Site:
        """The innermost statement or clause that holds the change."""
        site = change.site
        if change.operator == "match":
            return self.item_at(site.node.cases, change.start)
        return next(outer for outer in site.lineage() if _is_statement(outer.node.__class__))

    def words(self, statement: Site) -> list[str]:
        """A statement's tokens without its layout, its comments or the statements under it."""
        node = statement.node
        body = node.cases[0] if isinstance(node, cst.Match) else getattr(node, "body", None)
        return _words(self.tokens[statement.first : self.site(body).outer_first if body else statement.last])

    def replaced_words(self, change: NodeChange) -> list[str]:
        first, last = bisect_left(self.offsets, change.start), bisect_left(self.offsets, change.end)
        return _words(self.tokens[first:last])

    def scope(self, site: Site) -> str:
        around = [outer.node for outer in site.lineage()]
        names = [node.name.value for node in around if type(node) in (cst.FunctionDef, cst.ClassDef)]
        return ".".join(reversed(names)) or "module"

    def covered(self, picks: Callable[[Site], bool]) -> bytearray:
        """By site index: is it in a node that `picks` chose? Nodes inside a chosen one are not offered."""
        covered = bytearray(len(self.sites))
        resume = 0
        for site in self.sites:
            if site.index >= resume and picks(site):
                resume = site.after
                covered[site.index : resume] = b"\1" * (resume - site.index)
        return covered

    def change(self, operator: str, site: Site, span: tuple[int, int], text: str) -> NodeChange:
        """A change that does not run into the word before or after it."""
        start, end = span
        before, after = self.text[start - 1 : start], self.text[end : end + 1]
        if _is_word(before) and _is_word(text[:1] or after):
            text = f" {text}"
        if _is_word(text[-1:]) and _is_word(after):
            text = f"{text} "
        return NodeChange(operator, site, start, end, text)


@contextmanager
def reading(file: SourceFile) -> Iterator[Tree]:
    """The file's tree, with room to recurse through it and with the compiler's warnings silenced."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + 10 * MAX_DEPTH)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield Tree(file)
    except RecursionError:
        raise UsageError(
            f"{file.path} nests code more than {MAX_DEPTH} levels deep. "
            "Split the longest expression or elif chain, or exclude the file."
        ) from None
    finally:
        sys.setrecursionlimit(limit)


def parse_module(file: SourceFile) -> cst.Module:
    """The tree of a file that Python accepts. libcst, which mutmut parses with, may still not."""
    try:
        return cst.parse_module(file.text)
    except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError) as error:
        line = _adjacent_templates(file.text) if isinstance(error, cst.CSTLogicError) else None
        why = f"line {line} has t-strings side by side; put + between them." if line else str(error)
        raise UsageError(
            f"mutmut's parser cannot read {file.path}: {' '.join(why.split())[:300]} "
            "Reword that code or exclude the file."
        ) from None


def _adjacent_templates(text: str) -> int | None:
    """The line of the first `t"a" t"b"`, of which libcst says only "Logic error!"."""
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    code = (token for token in tokens if token.type not in (tokenize.NL, tokenize.COMMENT))
    for one, other in pairwise(code):
        if (tokenize.tok_name[one.type], tokenize.tok_name[other.type]) == ("TSTRING_END", "TSTRING_START"):
            return one.start[0]
    return None


def last_name(node: object) -> str:
    """`c` for `c`, `a.b.c`, `c[T]` and `c()`; empty for any other expression."""
    if isinstance(node, cst.Name):
        return node.value
    if isinstance(node, cst.Attribute):
        return node.attr.value
    if isinstance(node, cst.Subscript):
        return last_name(node.value)
    return last_name(node.func) if isinstance(node, cst.Call) else ""


def is_name(node: object, *names: str) -> bool:
    return isinstance(node, cst.Name) and node.value in names


@cache
def _is_statement(kind: type) -> bool:
    clauses = cst.Decorator | cst.MatchCase | cst.ExceptHandler | cst.ExceptStarHandler
    return issubclass(kind, cst.BaseSmallStatement | cst.BaseCompoundStatement | clauses)


def _words(tokens: list[str]) -> list[str]:
    """Commas count as layout, since formatters add and remove the last one."""
    return [token for token in tokens if token.strip(" \t\f\n\\,") and token[0] != "#"]


def _is_word(character: str) -> bool:
    return character.isalnum() or character == "_"


def _compile(file: SourceFile) -> CodeType:
    try:
        _check_depth(ast.parse(file.text, file.path), 0)
        return compile(file.text, file.path, "exec", dont_inherit=True, optimize=0)
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None)
        raise UsageError(
            f"{file.path}{f':{line}' if line else ''} is not valid Python: {getattr(error, 'msg', error)}. "
            "Correct it or exclude the file."
        ) from None
    except MemoryError:  # how Python's parser reports that its stack is full
        raise RecursionError from None


def _check_depth(node: ast.AST, depth: int) -> None:
    depth += len(node.values) if type(node) is ast.BoolOp else 1  # libcst nests `a or b or c`
    if depth > MAX_DEPTH:
        raise RecursionError
    if type(node) not in (ast.Name, ast.Constant):
        for child in ast.iter_child_nodes(node):
            _check_depth(child, depth)


def _offsets(tokens: list[str], text: str) -> list[int]:
    """Where each token starts, and then where the last one ends."""
    if "".join(tokens) == text:
        return list(accumulate(map(len, tokens), initial=0))
    # libcst adds a last newline, and loses or adds a few rare spaces: go by the tokens that are not blank.
    offsets, position = [], 0
    for token in tokens:
        found = position if text.startswith(token, position) else -1
        if found < 0 and token.strip(" \t\f\n\\"):
            found = text.find(token, position)
        offsets.append(max(found, position))
        if found >= 0:
            position = found + len(token)
    return [*offsets, len(text)]
