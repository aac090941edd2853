"""Numbers the statements of the source, and compiles it so that each one marks a table when it runs.

The probed code goes in as ordinary cached bytecode. So the source text and line numbers stay as they are,
and threads and subprocesses are followed with no tracer.
"""

import ast
import marshal
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from types import CodeType
from typing import Any

from caughtby.engine.protocol import HITS, STEP, TABLE
from caughtby.model.mutant import SourceFile

Function = ast.FunctionDef | ast.AsyncFunctionDef

# Runs first in each module, and finds the table beside the copy of the project that it was loaded from.
_PROLOGUE = f"""
import builtins, mmap, os
if not hasattr(builtins, "{HITS}"):
    try:
        table = os.open(os.path.normpath(os.path.realpath(file) + "/.." * depth + "/{TABLE}"), os.O_RDWR)
        builtins.{HITS} = mmap.mmap(table, 0)
        os.close(table)
    except OSError:
        builtins.{HITS} = {{}}
"""


@dataclass(slots=True)
class Statement:
    start: int  # offsets in the text; decorators included
    end: int
    probe: int
    parent: "Statement | None"
    node: ast.stmt
    entry: int = -1  # for a function: the probe at the top of its body
    body_start: int = -1  # for a function: the offset of the first statement after its docstring
    last: int = -1  # the last probe within it

    def ancestry(self) -> list["Statement"]:
        """From the top-level statement down to this one."""
        return [*self.parent.ancestry(), self] if self.parent else [self]


@dataclass
class ProbedFile:
    file: SourceFile
    first: int  # the probe at the top of the module
    after: int = 0  # one past its last probe
    code: CodeType | None = None  # None if it does not compile
    statements: list[Statement] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._lines = self.file.text.split("\n")
        self.line_starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        self.after = self.first + 1
        self._bytecode: dict[bool, bytes] = {}
        try:
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse(self.file.text)
                module.body = self._probe_module(module.body)
                self.code = compile(module, self.file.path, "exec", dont_inherit=True)
                self._bytecode[True] = marshal.dumps(self.code)
                self._remove_statement_probes(module)
                self._bytecode[False] = marshal.dumps(
                    compile(module, self.file.path, "exec", dont_inherit=True)
                )
        except (SyntaxError, RecursionError, ValueError):
            self.statements = []
        self._starts = [statement.start for statement in self.statements]

    @cached_property
    def codes(self) -> dict[tuple[str, int], CodeType]:
        return dict(code_objects(self.code)) if self.code else {}

    def bytecode(self, *, detailed: bool) -> bytes | None:
        """Only the survey needs a probe at every statement. Mutants run faster with one for each function."""
        return self._bytecode.get(detailed)

    def enclosing(self, start: int, end: int) -> Statement | None:
        """The innermost statement that holds the whole range."""
        index = bisect_right(self._starts, start) - 1
        statement = self.statements[index] if index >= 0 else None
        while statement and statement.end < end:
            statement = statement.parent
        return statement

    def units(self) -> Iterator[Statement]:
        """The functions that no other function holds."""
        covered = -1
        for statement in self.statements:
            if statement.entry >= 0 and statement.probe > covered:
                covered = statement.last
                yield statement

    def offset(self, line: int, utf8_column: int) -> int:
        text = self._lines[line - 1]
        column = utf8_column if text.isascii() else len(text.encode()[:utf8_column].decode())
        return self.line_starts[line - 1] + column

    def _probe_module(self, body: list[ast.stmt]) -> list[ast.stmt]:
        head = _docstring(body)
        head += [node for node in body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
        where = f"{{'file': globals().get('__file__', ''), 'depth': {self.file.path.count('/') + 3}}}"
        [prologue] = ast.parse(f"exec({_PROLOGUE!r}, {where})").body
        return [*head, prologue, _probe(self.first, prologue), *self._probe_block(body[len(head) :], None)]

    def _probe_block(self, body: list[ast.stmt], parent: Statement | None) -> list[ast.stmt]:
        probed: list[ast.stmt] = []
        for node in body:
            start = self.offset(node.lineno, node.col_offset)
            if getattr(node, "decorator_list", None):
                start = self.line_starts[first_line(node) - 1]
            end = self.offset(node.end_lineno or 0, node.end_col_offset or 0)
            statement = Statement(start, end, self._next_probe(), parent, node)
            self.statements.append(statement)
            scopes = (
                outer
                for outer in statement.ancestry()[:-1]
                if isinstance(outer.node, Function | ast.ClassDef)
            )
            for mark in (1,) if any(scopes) else (STEP, 1):
                probed.append(_probe(statement.probe, node, mark))
                probed[-1].detail = True  # type: ignore[attr-defined]
            probed.append(node)
            if isinstance(node, Function | ast.ClassDef):
                head = _docstring(node.body)
                if isinstance(node, Function):
                    statement.entry = self._next_probe()
                    rest = node.body[len(head) :]
                    statement.body_start = self.offset(rest[0].lineno, rest[0].col_offset) if rest else end
                entry = [_probe(statement.entry, node.body[0])] if statement.entry >= 0 else []
                node.body = [*head, *entry, *self._probe_block(node.body[len(head) :], statement)]
            else:
                for holder, name in _blocks(node):
                    setattr(holder, name, self._probe_block(getattr(holder, name), statement))
            statement.last = self.after - 1
        return probed

    def _remove_statement_probes(self, module: ast.Module) -> None:
        for node in (module, *(statement.node for statement in self.statements)):
            for holder, name in _blocks(node):
                setattr(holder, name, [kept for kept in getattr(holder, name) if not hasattr(kept, "detail")])

    def _next_probe(self) -> int:
        self.after += 1
        return self.after - 1


def first_line(node: ast.stmt) -> int:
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


def _probe(number: int, at: ast.stmt, mark: int = 1) -> ast.stmt:
    place: dict[str, Any] = {
        "lineno": at.lineno,
        "end_lineno": at.lineno,
        "col_offset": 0,
        "end_col_offset": 0,
    }
    cell = ast.Subscript(
        ast.Name(HITS, ast.Load(), **place), ast.Constant(number, **place), ast.Store(), **place
    )
    return ast.Assign([cell], ast.Constant(mark, **place), **place)


def probe_files(files: list[SourceFile]) -> dict[str, ProbedFile]:
    probed: dict[str, ProbedFile] = {}
    first = 0
    for file in files:
        probed[file.path] = ProbedFile(file, first)
        first = probed[file.path].after
    return probed
