"""Splits source and test files into the parts that the cache follows separately."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator

from caughtby.engine.probes import Function, ProbedFile, Statement, first_line

_FILLER = re.compile(r"^\s*(#.*)?\n", re.MULTILINE)
_DECLARATIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


def is_plain_function(unit: Statement) -> bool:
    """Defining it does nothing but bind its name, so it matters only to code that mentions the name."""
    node = unit.node
    if unit.parent or not isinstance(node, Function) or node.decorator_list or node.name.startswith("__"):
        return False
    return all(
        isinstance(value, ast.Constant | None) for value in (*node.args.defaults, *node.args.kw_defaults)
    )


def frame(probed: ProbedFile) -> str:
    """A source file without its plain functions, the bodies of the others, comments and blank lines."""
    text, parts, position = probed.file.text, [], 0
    for statement in probed.statements:
        if statement.start < position or (statement.entry < 0 and statement.last > statement.probe):
            continue
        parts.append(_FILLER.sub("", text[position : statement.start]))
        if statement.entry < 0:
            parts.append(text[statement.start : statement.end])
        elif not is_plain_function(statement):
            parts.append(text[statement.start : statement.body_start])
        position = statement.end
    parts.append(_FILLER.sub("", text[position:] + "\n"))
    return "\0".join(filter(None, parts))


class TestFile:
    """What each test owns, what they share, and what the file's import may do to others."""

    def __init__(self, source: bytes) -> None:
        self._whole = source
        self._own: dict[str, list[bytes]] = defaultdict(list)
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
        lines = source.splitlines()
        acting = (
            node for node in module.body if not isinstance(node, _DECLARATIONS) and not _is_docstring(node)
        )
        self.effects = b"\n".join(
            line for node in acting for line in lines[node.lineno - 1 : node.end_lineno]
        )
        used = set(re.findall(rb"(?<!def )\btest\w*", source))  # another test may call these
        shared: list[bytes | None] = list(lines)
        for function in _definitions(module.body):
            is_fixture = any(b"fixture" in lines[mark.lineno - 1] for mark in function.decorator_list)
            if function.name.startswith("test") and function.name.encode() not in used and not is_fixture:
                start, end = first_line(function) - 1, function.end_lineno or 0
                self._own[function.name] += lines[start:end]
                while start and not lines[start - 1].strip():
                    start -= 1
                shared[start:end] = [None] * (end - start)
        self.shared = b"\n".join(line for line in shared if line is not None).strip()

    def own(self, function: str) -> bytes:
        return b"\n".join(self._own[function]) if function in self._own else self._whole


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _definitions(body: list[ast.stmt]) -> Iterator[Function]:
    for node in body:
        if isinstance(node, Function):
            yield node
        elif isinstance(node, ast.ClassDef):
            yield from _definitions(node.body)
