"""Numbers the statements of a file, and compiles it so that each one marks a table when it runs.

The probed code goes in as ordinary cached bytecode. So the source text and line numbers stay as they are,
and threads and subprocesses are followed with no tracer.
"""

import ast
import threading
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from types import CodeType
from typing import Any, Literal

from caughtby.engine.messages import HITS
from caughtby.model.mutant import SourceFile

Function = ast.FunctionDef | ast.AsyncFunctionDef

_OPEN_TABLE = f"""
import builtins, mmap, os
try:
    file = os.open(table, os.O_RDWR)
    builtins.{HITS} = mmap.mmap(file, 0)
    os.close(file)
except OSError:
    builtins.{HITS} = {{}}
"""
# It runs first in each module, but does something only in the first one that a process imports.
_PROLOGUE = f"""
try: {HITS}
except NameError: exec({{code!r}}, dict(__name__="caughtby", table={{table!r}}))
"""
_compiling = threading.RLock()


@contextmanager
def compiling(action: Literal["ignore", "error"]) -> Iterator[None]:
    """Says what to do with the compiler's warnings. All threads share the filters, so they take turns."""
    with _compiling, warnings.catch_warnings(action=action):
        yield


@dataclass(slots=True)
class Statement:
    """A statement, or the body of a lambda."""

    start: int  # offsets in the text; decorators included
    end: int
    probe: int
    parent: Statement | None
    node: ast.stmt | ast.Lambda
    entry: Statement | None = None  # for a function: the first statement after its docstring

    def ancestry(self) -> list[Statement]:
        """From the top-level statement down to this one."""
        return [*self.parent.ancestry(), self] if self.parent else [self]


class ProbedFile:
    """`first` numbers the probe at the top."""

    def __init__(self, file: SourceFile, first: int, table: str) -> None:
        self.file, self.first, self.after, self._table = file, first, first + 1, table
        self._lines = file.text.split("\n")
        self.line_starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self.statements: list[Statement] = []
        self.code: CodeType | None = None  # with the probes; None if it does not compile
        self.plain_code: CodeType | None = None
        try:
            with compiling("ignore"):
                module = ast.parse(file.text)
                self.plain_code = compile(module, file.path, "exec", dont_inherit=True)
                module.body = self._probe_module(module.body)
                self.code = compile(module, file.path, "exec", dont_inherit=True)
        except SyntaxError, RecursionError, ValueError:
            self.statements = []
        self.statements.sort(key=lambda statement: statement.start)
        self._starts = [statement.start for statement in self.statements]

    def enclosing(self, start: int, end: int) -> Statement | None:
        """The innermost statement that holds the whole range."""
        index = bisect_right(self._starts, start) - 1
        statement = self.statements[index] if index >= 0 else None
        while statement and statement.end < end:
            statement = statement.parent
        return statement

    def offset(self, line: int, utf8_column: int) -> int:
        text = self._lines[line - 1]
        column = utf8_column if text.isascii() else len(text.encode()[:utf8_column].decode())
        return self.line_starts[line - 1] + column

    def _probe_module(self, body: list[ast.stmt]) -> list[ast.stmt]:
        head = _docstring(body)
        head += [node for node in body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
        [prologue] = ast.parse(_PROLOGUE.format(code=_OPEN_TABLE, table=self._table)).body
        top = marking(self.first, prologue)
        return [*head, prologue, top, *self._probe_block(body[len(head) :], None, in_class=False)]

    def _probe_block(
        self, body: list[ast.stmt], parent: Statement | None, *, in_class: bool
    ) -> list[ast.stmt]:
        """A class body has no probes of its own, as its metaclass would see their table being looked up."""
        probed: list[ast.stmt] = []
        for node in body:
            statement = self._add(node, node, parent, parent.probe if in_class and parent else None)
            if parent and not parent.entry and isinstance(parent.node, Function):
                parent.entry = statement
            if not in_class:
                probed.append(marking(statement.probe, node))
            probed.append(node)
            self._probe_lambdas(node, statement)
            if isinstance(node, Function | ast.ClassDef):
                head, is_class = _docstring(node.body), isinstance(node, ast.ClassDef)
                node.body = [*head, *self._probe_block(node.body[len(head) :], statement, in_class=is_class)]
            else:
                for holder, name in _blocks(node):
                    setattr(
                        holder, name, self._probe_block(getattr(holder, name), statement, in_class=in_class)
                    )
        return probed

    def _probe_lambdas(self, node: ast.AST, parent: Statement) -> None:
        if self.file.text.find("lambda", parent.start, parent.end) < 0:
            return
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.Lambda):
                statement = self._add(child, child.body, parent)
                self._probe_lambdas(ast.Expr(child.body), statement)
                child.body = marked(statement.probe, child.body)
            elif not isinstance(child, ast.stmt):
                self._probe_lambdas(child, parent)

    def _add(
        self,
        node: ast.stmt | ast.Lambda,
        span: ast.stmt | ast.expr,
        parent: Statement | None,
        probe: int | None = None,
    ) -> Statement:
        start = self.offset(span.lineno, span.col_offset)
        if getattr(node, "decorator_list", None):
            start = self.line_starts[first_line(node) - 1]
        end = self.offset(span.end_lineno or 0, span.end_col_offset or 0)
        if probe is None:
            probe, self.after = self.after, self.after + 1
        self.statements.append(Statement(start, end, probe, parent, node))
        return self.statements[-1]


def first_line(node: ast.stmt | ast.Lambda) -> int:
    """As in `co_firstlineno`, which counts decorators."""
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return decorators[0].lineno if decorators else node.lineno


def code_objects(code: CodeType) -> Iterator[tuple[tuple[str, int], CodeType]]:
    """Everything defined within some code, by name and first line."""
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield (inner.co_name, inner.co_firstlineno), inner
            yield from code_objects(inner)


def _docstring(body: list[ast.stmt]) -> list[ast.stmt]:
    match body:
        case [ast.Expr(ast.Constant(str())), *_]:
            return body[:1]
    return []


def _blocks(node: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """In source order."""
    for name in ("body", "handlers", "cases", "orelse", "finalbody"):
        if name in ("handlers", "cases"):
            yield from ((clause, "body") for clause in getattr(node, name, ()))
        elif getattr(node, name, None):
            yield node, name


def _place_of(node: ast.stmt | ast.expr) -> dict[str, Any]:
    return {"lineno": node.lineno, "end_lineno": node.lineno, "col_offset": 0, "end_col_offset": 0}


def marking(number: int, before: ast.stmt) -> ast.stmt:
    """`HITS[number] = 1`"""
    at = _place_of(before)
    cell = ast.Subscript(ast.Name(HITS, ast.Load(), **at), ast.Constant(number, **at), ast.Store(), **at)
    return ast.Assign([cell], ast.Constant(1, **at), **at)


def marked(number: int, value: ast.expr) -> ast.expr:
    """`HITS.__setitem__(number, 1) or value`"""
    at = _place_of(value)
    setter = ast.Attribute(ast.Name(HITS, ast.Load(), **at), "__setitem__", ast.Load(), **at)
    call = ast.Call(setter, [ast.Constant(number, **at), ast.Constant(1, **at)], [], **at)
    return ast.BoolOp(ast.Or(), [call, value], **at)


def probe_files(files: list[SourceFile], table: str) -> dict[str, ProbedFile]:
    probed: dict[str, ProbedFile] = {}
    first = 0
    for file in files:
        probed[file.path] = ProbedFile(file, first, table)
        first = probed[file.path].after
    return probed
