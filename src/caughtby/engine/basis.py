"""What one verdict rests on, finely enough that an edit elsewhere leaves it standing."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from caughtby.engine.inputs import Inputs
from caughtby.engine.probes import Function, ProbedFile, Statement, first_line
from caughtby.engine.protocol import Trace
from caughtby.engine.reach import Reach
from caughtby.mutant import Edit
from caughtby.store import digest


def reads_of(trace: Trace) -> set[str]:
    return trace.reads | {"env:*"} if trace.spawned else trace.reads


class Basis:
    def __init__(self, reach: Reach, probes: Mapping[str, ProbedFile], inputs: Inputs, folder: Path) -> None:
        self._reach, self._probes, self._inputs, self._folder = reach, probes, inputs, folder
        self._unit_at: dict[int, str] = {}
        self._units: dict[str, str] = defaultdict(str)
        self._twins: dict[str, list[int]] = defaultdict(
            list
        )  # functions of one name, such as a getter and a setter
        for probed in probes.values():
            for unit in probed.units():
                name = _unit_name(probed, unit)
                self._units[name] = digest(self._units[name], probed.file.text[unit.start : unit.end])
                self._twins[name].append(unit.probe)
                self._unit_at.update(dict.fromkeys(range(unit.entry, unit.last + 1), name))
        self._tests: dict[str, str] = {}
        self._selections: dict[tuple[str, ...], str] = {}

    def functions(self, hits: Iterable[int]) -> list[str]:
        return sorted({self._unit_at[hit] for hit in hits if hit in self._unit_at})

    def of(self, edit: Edit, tests: tuple[str, ...], functions: list[str], *, swapped: bool) -> str:
        if tests not in self._selections:
            self._selections[tests] = digest([self._test(name) for name in tests])
        ran = [self._units.get(name) for name in functions]
        return digest(self._common, self._place(edit, swapped), self._selections[tests], ran)

    def _place(self, edit: Edit, swapped: bool) -> object:
        probed = self._probes[edit.file.path]
        statement = probed.enclosing(edit.start, edit.end)
        unit = (
            next((outer for outer in statement.ancestry() if outer.entry >= 0), None) if statement else None
        )
        if not swapped or not unit:  # the mutated file ran without probes, so all of it counts
            return self._inputs.value(f"file:{edit.file.path}"), edit.start, edit.end, edit.text
        name = _unit_name(probed, unit)
        return (
            name,
            self._twins[name].index(unit.probe),
            self._units[name],
            edit.start - unit.start,
            edit.end - unit.start,
            edit.text,
        )

    @cached_property
    def _common(self) -> str:
        """Whatever runs before the tests do."""
        survey = self._reach.survey
        sources = sorted(path for path, probed in self._probes.items() if probed.code)
        ran = set().union(*(trace.hits for trace in survey.traces()))
        frames = [(path, _frame(self._probes[path])) for path in sources if self._probes[path].first in ran]
        helpers = survey.modules - self._probes.keys() - self._test_modules.keys()
        files = [f"file:{path}" for path in (*helpers, *survey.libraries)]
        effects = [module.effects for module in self._test_modules.values() if module.effects]
        at_import = [self._units[name] for name in self.functions(survey.startup.hits)]
        return digest(frames, at_import, effects, self._inputs.of([*files, *reads_of(survey.startup)]))

    @cached_property
    def _test_modules(self) -> dict[str, "_TestModule"]:
        """The other test files count as helpers, whole."""
        private = sorted(self._reach.survey.private)
        return {path: _TestModule((self._folder / path).read_bytes()) for path in private}

    def _test(self, name: str) -> str:
        if name not in self._tests:
            test = self._reach.tests[name]
            module = self._test_modules.get(test.case.path)
            function = name.partition("[")[0].rpartition("::")[2]
            own = module.of(function) if module else self._inputs.value(f"file:{test.case.path}")
            importing = self._reach.survey.importing.get(test.case.path) or Trace()
            self._tests[name] = digest(
                name,
                own,
                [self._units[unit] for unit in self.functions(test.trace.hits | importing.hits)],
                self._inputs.of(reads_of(test.trace) | reads_of(importing)),
                test.case.generated and self._reach.survey.constants,
            )
        return self._tests[name]


class _TestModule:
    """A test file: what each test owns, what they share, and what its import may do to others."""

    def __init__(self, source: bytes) -> None:
        self._whole = digest(source)
        self._own: dict[str, list[bytes]] = defaultdict(list)
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
        lines = source.splitlines()
        acting = (
            node for node in module.body if not isinstance(node, _DECLARATIONS) and not _is_docstring(node)
        )
        self.effects = [lines[node.lineno - 1 : node.end_lineno] for node in acting]
        used = set(re.findall(rb"(?<!def )\btest\w*", source))  # another test may call these
        shared: list[bytes | None] = list(lines)
        for function in _definitions(module.body):
            is_fixture = any(b"fixture" in lines[mark.lineno - 1] for mark in function.decorator_list)
            if function.name.startswith("test") and function.name.encode() not in used and not is_fixture:
                start, end = first_line(function) - 1, function.end_lineno or 0
                while start and not lines[start - 1].strip():
                    start -= 1
                self._own[function.name] += lines[first_line(function) - 1 : end]
                shared[start:end] = [None] * (end - start)
        self._shared = digest([line for line in shared if line is not None])

    def of(self, function: str) -> object:
        return (self._shared, self._own[function]) if function in self._own else self._whole


_DECLARATIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _definitions(body: list[ast.stmt]) -> Iterator[Function]:
    for node in body:
        if isinstance(node, Function):
            yield node
        elif isinstance(node, ast.ClassDef):
            yield from _definitions(node.body)


def _unit_name(probed: ProbedFile, unit: Statement) -> str:
    return f"{probed.file.path}:{'.'.join(getattr(outer.node, 'name', '') for outer in unit.ancestry())}"


def _frame(probed: ProbedFile) -> str:
    """A source file without the bodies of its functions, but with their docstrings."""
    text, parts, position = probed.file.text, [], 0
    for unit in probed.units():
        parts.append(text[position : unit.body_start])
        position = unit.end
    return digest(parts, text[position:])
