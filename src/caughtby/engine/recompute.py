"""Brings a module-level value up to date without importing the project again.

`KEY = make_key()` runs a mutant of `make_key` on import. If that statement is a pure computation, running
it again gives what the import would have, as does running again each statement that goes on to use KEY.
Wherever one of those is anything but a pure assignment or a `from` import, this gives up, and the project
is imported afresh.
"""

import __future__

import ast
import marshal
import math
import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from caughtby.engine.names import ANY, Name, Resolver, Uses, overlaps, own_parts
from caughtby.engine.probes import ProbedFile, Statement
from caughtby.engine.protocol import Redo, Survey
from caughtby.model.mutant import Edit

_EFFECTS = {"setattr", "delattr", "open", "print", "input", "breakpoint", "exit", "quit", "id", "setlocale"}


@dataclass(frozen=True)
class Recomputation:
    redos: tuple[Redo, ...]
    readers: frozenset[int]  # probes of the statements that read a recomputed name
    test_files: frozenset[str]  # that mention one


class Recomputer:
    def __init__(self, survey: Survey, probes: Mapping[str, ProbedFile], folder: Path) -> None:
        self._survey, self._probes, self._folder = survey, probes, folder
        self._resolver = Resolver(survey.namespaces)
        self._at = {
            statement.probe: (path, statement) for path in probes for statement in probes[path].statements
        }
        self._steps_with: dict[int, set[int]] = defaultdict(set)
        for step, hits in survey.steps.items():
            for hit in hits:
                self._steps_with[hit].add(step)
        self._order = {step: index for index, step in enumerate(survey.steps)}
        self._known: dict[frozenset[int], Recomputation | None] = {}

    def after_running(self, probe: int) -> Recomputation | None:
        """For a mutant in a statement that ran on import."""
        if probe in self._survey.loose or not (steps := frozenset(self._steps_with.get(probe, ()))):
            return None
        if steps not in self._known:
            self._known[steps] = self._follow(steps) if all(map(self._is_pure, steps)) else None
        return self._known[steps]

    def after_editing(self, statement: Statement, edit: Edit) -> Recomputation | None:
        """For a mutant of a module-level statement itself."""
        found = self.after_running(statement.probe) if statement.probe in self._order else None
        if not found or not isinstance(statement.node, ast.Assign | ast.AnnAssign):
            return None
        text, line = edit.file.text, statement.node.lineno
        edited = text[statement.start : edit.start] + edit.text + text[edit.end : statement.end]
        try:
            with warnings.catch_warnings(action="error"):
                [node] = ast.parse("\n" * (line - 1) + edited).body
                first = self._redo(statement.probe, node)
        except (SyntaxError, ValueError, Warning, RecursionError):
            return None
        same_names = _assigned(node) == _assigned(statement.node)
        return (
            Recomputation((first, *found.redos[1:]), found.readers, found.test_files) if same_names else None
        )

    def _follow(self, seeds: frozenset[int]) -> Recomputation | None:
        dirty: set[Name] = set()
        redos, readers, waiting = [], set[int](), set(seeds)
        while waiting:
            step = min(waiting, key=self._order.__getitem__)
            path, statement = self._at[step]
            node = self._narrowed(path, statement.node, dirty)
            names = {(path, name) for name in _assigned(node)} if node else set()
            if not node or not (isinstance(node, ast.ImportFrom) or self._is_pure(step, dirty)):
                return None
            space = self._survey.namespaces.get(path)  # none if it was loaded by its file, or through a link
            if not space or space.guarded or any(self._binders(name) != [step] for name in names):
                return None
            redos.append(self._redo(step, node))
            dirty |= names
            for probe, uses in self._uses.items():
                if overlaps(uses.reads, names):
                    if probe in self._survey.loose or (
                        overlaps(uses.deferred, names) and probe not in self._order
                    ):
                        return None
                    readers.add(probe)
                    waiting |= self._steps_with.get(probe, set())
            waiting = {other for other in waiting if self._order[other] > self._order[step]}
        files = {path for path, uses in self._other_files.items() if overlaps(uses.reads, dirty)}
        if not files <= self._survey.private or any(name in self._doctests for _, name in dirty):
            return None
        return Recomputation(tuple(redos), frozenset(readers), frozenset(files))

    def _narrowed(self, path: str, node: ast.stmt, dirty: set[Name]) -> ast.stmt | None:
        if not isinstance(node, ast.ImportFrom):
            return node
        origin = self._resolver.imported_from(path, node)
        if origin == ANY or node.names[0].name == "*":
            return None
        changed = [alias for alias in node.names if (origin, alias.name) in dirty]
        return ast.copy_location(ast.ImportFrom(node.module, changed, node.level), node) if changed else None

    def _is_pure(self, step: int, dirty: frozenset[Name] | set[Name] = frozenset()) -> bool:
        """It touched nothing that existed before it and could be changed, so running it again undoes it."""
        if step not in self._at:
            return False
        path, statement = self._at[step]
        if not all(isinstance(outer.node, ast.If) for outer in statement.ancestry()[:-1]):
            return False
        match statement.node:
            case ast.Assign(
                [ast.Attribute(ast.Name(name), "__doc__" | "__name__" | "__module__")], ast.Constant()
            ):
                return (path, name) in dirty
            case ast.Assign() | ast.AnnAssign() if _assigned(statement.node):
                own = {(path, name) for name in _assigned(statement.node)}
                ran = (hit for hit in self._survey.steps[step] if hit in self._at)
                return all(self._only_computes(hit, step, own if hit == step else set()) for hit in ran)
        return False

    def _only_computes(self, probe: int, step: int, assigned: set[Name]) -> bool:
        path, statement = self._at[probe]
        if isinstance(statement.node, ast.Global | ast.Nonlocal | ast.Import | ast.ImportFrom | ast.ClassDef):
            return False
        constructing = any(getattr(outer.node, "name", "") == "__init__" for outer in statement.ancestry())
        for node in (node for part in own_parts(statement.node) for node in ast.walk(part)):
            sets_attribute = isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load)
            if sets_attribute and not (constructing and ast.unparse(node).partition(".")[0] == "self"):
                return False
            if isinstance(node, ast.NamedExpr) and probe in self._order:
                return False
        for module, name in self._uses[probe].reads - assigned:
            space = self._survey.namespaces.get(module)
            if name == ANY or (module in (path, ANY) and name in _EFFECTS):
                return False
            if module == ANY:
                continue
            rebound = any(
                self._order.get(other, math.inf) > self._order[step]
                for other in self._binders((module, name))
            )
            if not space or name in space.mutable or (rebound and len(self._binders((module, name))) > 1):
                return False
        return True

    def _redo(self, step: int, node: ast.stmt) -> Redo:
        path, _ = self._at[step]
        code = self._probes[path].code
        flags = code.co_flags & __future__.annotations.compiler_flag if code else 0
        later = (other for other in self._bindings[path] if self._order[other] > self._order[step])
        earlier = (other for other in self._bindings[path] if self._order[other] < self._order[step])
        hidden = {name for other in later for name in self._bindings[path][other]}
        hidden -= {name for other in earlier for name in self._bindings[path][other]}
        compiled = compile(ast.Module([node], []), path, "exec", flags, dont_inherit=True)
        return Redo(path, marshal.dumps(compiled), tuple(sorted(hidden)))

    @cached_property
    def _uses(self) -> dict[int, Uses]:
        return {
            probe: self._resolver.uses(path, own_parts(at.node)) for probe, (path, at) in self._at.items()
        }

    @cached_property
    def _other_files(self) -> dict[str, Uses]:
        uses = {}
        for path in self._survey.modules - self._probes.keys():
            try:
                with warnings.catch_warnings(action="ignore"):
                    uses[path] = self._resolver.uses(path, [ast.parse((self._folder / path).read_bytes())])
            except (OSError, SyntaxError, ValueError):
                uses[path] = Uses({(ANY, ANY)})
        return uses

    @cached_property
    def _doctests(self) -> str:
        """The text of tests that are not Python functions."""
        paths = {test.case.path for test in self._survey.tests} - self._other_files.keys()
        paths |= {test.case.path for test in self._survey.tests if not test.is_function}
        files = (self._folder / path for path in paths)
        return "".join(file.read_text(errors="replace") for file in files if file.is_file())

    @cached_property
    def _bindings(self) -> dict[str, dict[int, list[str]]]:
        """By file and module-level statement, the names that it bound."""
        bindings: dict[str, dict[int, list[str]]] = defaultdict(dict)
        for step in self._order.keys() & self._at.keys():
            path, statement = self._at[step]
            stored = self._uses[step].stores
            bindings[path][step] = [
                *{name for module, name in stored if module == path}.union(_assigned(statement.node))
            ]
        return bindings

    def _binders(self, name: Name) -> list[int]:
        """The module-level statements that bound a name, and -1 twice if other code may have."""
        return self._all_binders.get(name, [])

    @cached_property
    def _all_binders(self) -> dict[Name, list[int]]:
        binders = defaultdict(list)
        for path, steps in self._bindings.items():
            for step, names in steps.items():
                for name in names:
                    binders[path, name].append(step)
        code = [
            (path, self._uses[probe], isinstance(at.node, ast.Global))
            for probe, (path, at) in self._at.items()
        ]
        for path, uses, is_global in [
            *code,
            *((path, uses, False) for path, uses in self._other_files.items()),
        ]:
            for stored in uses.stores:
                if is_global or stored[0] != path:
                    binders[stored] += [-1, -1]
        return binders


def _assigned(node: ast.stmt) -> list[str]:
    """The plain names that a statement binds; none if it also assigns to anything else."""
    match node:
        case ast.Assign(targets) if all(isinstance(target, ast.Name) for target in targets):
            return [target.id for target in targets if isinstance(target, ast.Name)]
        case ast.AnnAssign(ast.Name(name), value=ast.expr()):
            return [name]
        case ast.ImportFrom(names=aliases) | ast.Import(names=aliases):
            return [alias.asname or alias.name.partition(".")[0] for alias in aliases]
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [name]
    return []
