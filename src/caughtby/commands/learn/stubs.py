"""The reference with its solution taken out."""

import ast
import re
import textwrap
from collections.abc import Collection, Iterator

import libcst as cst

from caughtby.model.errors import UsageError
from caughtby.model.mutant import SourceFile
from caughtby.mutants.automatic.syntax import parse_module
from caughtby.mutants.named.course import SOLUTION_MARKER
from caughtby.mutants.named.edits import parse

_STUB = "raise NotImplementedError"
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def stub(file: SourceFile, used_elsewhere: Collection[str] = ()) -> str:
    """Markers say what the solution is. Without any, it is every function body and every private helper."""
    if SOLUTION_MARKER.search(file.text):
        return _stub_marked(file)
    return _without_helpers(_stub_bodies(file), used_elsewhere)


def names_used(tree: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.Attribute):
            names.add(node.attr)
        elif isinstance(node, ast.alias):
            names.add(node.name)
    return names


def _stub_bodies(file: SourceFile) -> str:
    return parse_module(file).visit(_Stubber()).code


class _Stubber(cst.CSTTransformer):
    def visit_FunctionDef(self, node: cst.FunctionDef) -> bool:
        return False

    def leave_FunctionDef(
        self, original_node: cst.FunctionDef, updated_node: cst.FunctionDef
    ) -> cst.FunctionDef:
        function = updated_node
        block = function.body.body
        statements = [
            part
            for line in block
            for part in (line.body if isinstance(line, cst.SimpleStatementLine) else [line])
        ]
        if all(
            isinstance(s, cst.Expr) and isinstance(s.value, cst.Ellipsis | cst.SimpleString)
            for s in statements
        ):
            return function  # a protocol's method or an overload: there is nothing to write
        lines = []
        if isinstance(opening := statements[0], cst.Expr) and function.get_docstring() is not None:
            lines.append(cst.SimpleStatementLine([cst.Expr(opening.value)]))
        indent = function.body.indent if isinstance(function.body, cst.IndentedBlock) else None
        return function.with_changes(
            body=cst.IndentedBlock([*lines, cst.parse_statement(_STUB)], indent=indent)
        )

    def leave_Assign(self, original_node: cst.Assign, updated_node: cst.Assign) -> cst.Assign:
        if isinstance(updated_node.value, cst.Lambda):
            return updated_node.with_changes(
                value=updated_node.value.with_changes(body=cst.Name("NotImplemented"))
            )
        return updated_node


def _without_helpers(text: str, used_elsewhere: Collection[str]) -> str:
    """A private name that only the solution used would give its structure away."""
    while True:
        remover = _HelperRemover(names_used(parse(text)).union(used_elsewhere))
        shorter = cst.parse_module(text).visit(remover).code
        if shorter == text:
            return text
        text = shorter


class _HelperRemover(cst.CSTTransformer):
    def __init__(self, used: set[str]) -> None:
        self._used = used

    def _unless_needed(self, name: str, node: cst.CSTNodeT) -> cst.CSTNodeT | cst.RemovalSentinel:
        private = name.startswith("_") and not name.endswith("_")  # __init__ and _missing_ are hooks
        return cst.RemoveFromParent() if private and name not in self._used else node

    def leave_FunctionDef(
        self, original_node: cst.FunctionDef, updated_node: cst.FunctionDef
    ) -> cst.FunctionDef | cst.RemovalSentinel:
        return self._unless_needed(updated_node.name.value, updated_node)

    def leave_ClassDef(
        self, original_node: cst.ClassDef, updated_node: cst.ClassDef
    ) -> cst.ClassDef | cst.RemovalSentinel:
        return self._unless_needed(updated_node.name.value, updated_node)

    def leave_Module(self, original_node: cst.Module, updated_node: cst.Module) -> cst.Module:
        def is_needed(line: cst.CSTNode) -> bool:
            match line:
                case cst.SimpleStatementLine(
                    body=[
                        cst.Assign(targets=[cst.AssignTarget(target=cst.Name(value=name))])
                        | cst.AnnAssign(target=cst.Name(value=name))
                    ]
                ):
                    return self._unless_needed(name, line) is line
            return True

        return updated_node.with_changes(body=[line for line in updated_node.body if is_needed(line)])


def _stub_marked(file: SourceFile) -> str:
    lines = file.text.split("\n")
    functions = [node for node in ast.walk(parse(file.text)) if isinstance(node, _FUNCTIONS)]
    for begin, end in reversed(list(_regions(file.path, lines))):
        inside = lines[begin + 1 : end]
        code = next((line for line in inside if line.strip() and not line.lstrip().startswith("#")), None)
        if code is None:
            del lines[begin : end + 1]
            continue
        indent, first = code[: len(code) - len(code.lstrip())], begin + 2 + inside.index(code)
        around = [node for node in functions if node.lineno < first <= (node.end_lineno or 0)]
        if around:
            opening = around[-1].body[0]
            documented = opening.lineno == first and ast.get_docstring(around[-1]) is not None
            new = [*(lines[first - 1 : opening.end_lineno] if documented else ()), indent + _STUB]
        else:
            new = textwrap.indent(_stub_definitions(file.path, begin, inside), indent).split("\n")
        lines[begin : end + 1] = new
    return "\n".join(lines)


def _stub_definitions(path: str, begin: int, lines: list[str]) -> str:
    """Between markers outside any function, only imports, names, signatures and docstrings stay."""
    try:
        tree = parse(textwrap.dedent("\n".join(lines)))
    except SyntaxError:
        raise UsageError(
            f"{path}, line {begin + 1}: put the SOLUTION markers around whole statements."
        ) from None
    kept: list[ast.stmt] = []
    for node in tree.body:
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom)):
            kept.append(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = [name.id for target in targets for name in ast.walk(target) if isinstance(name, ast.Name)]
            kept += parse("\n".join(f"{name} = NotImplemented" for name in names)).body
    return _stub_bodies(SourceFile(path, ast.unparse(ast.Module(kept, [])) or "pass"))


def _regions(path: str, lines: list[str]) -> Iterator[tuple[int, int]]:
    """The indexes of each pair of marker lines."""
    marks = [index for index, line in enumerate(lines) if SOLUTION_MARKER.match(line)]
    for count, index in enumerate(marks):
        opens = bool(re.match(r"(?i)\W*SOLUTION-BEGIN", lines[index]))
        if opens != (count % 2 == 0) or (opens and index == marks[-1]):
            raise UsageError(
                f"{path}, line {index + 1}: this marker has no partner. "
                "Give each SOLUTION-BEGIN its SOLUTION-END."
            )
    return zip(marks[::2], marks[1::2], strict=True)
