"""Runs scenarios in a twin: to see what the original does, and whether another version does the same."""

import ast
import inspect
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from types import CodeType, FrameType, SimpleNamespace
from typing import Any, NamedTuple

from msgspec.structs import replace

from caughtby.commands.explain.names import FIRST_ARGUMENT, RAISED, names_in, needed_by, variable
from caughtby.commands.explain.records import Check, Line, Preamble, Scenario, Script, Step, Types
from caughtby.commands.explain.worker.argument_types import CHECKED, TypeCheck, with_checks
from caughtby.commands.explain.worker.checks import ADDRESS, Checker
from caughtby.commands.explain.worker.fixtures import Fixtures
from caughtby.commands.explain.worker.numeric_checks import differentiable
from caughtby.commands.explain.worker.project import Project
from caughtby.commands.explain.worker.rng_state import Seeding
from caughtby.commands.explain.worker.spelling import Speller
from caughtby.worker.compat.inspection import is_at_raise

_MOST_YIELDED = 200
_MOST_SHOWN = 300
_MOST_WATCHED = 4  # of the last steps, whose arguments are looked at afterwards


class Observation(NamedTuple):
    script: Script
    lines: frozenset[tuple[str, int]]  # those that ran, in the changed files


class Miss(NamedTuple):
    """Something in a script that did not come true."""

    line: int
    check: Check | None  # None if the line itself raised, or failed to
    actual: str
    raised: bool = False
    fatal: bool = False  # the twin hung or died, at this line or before


class Stage:
    def __init__(self, project: Project, preamble: Preamble, types: Types) -> None:
        self._project, self._fixtures, self._types = project, Fixtures(), TypeCheck(project, types)
        self.tear_down = self._fixtures.tear_down  # due after each run
        self._speller = Speller(project, dict(preamble))
        self._speller.temporary = self._fixtures.folder_of
        self._checker = Checker(project, self._speller)

    def prepare(self, preamble: Preamble) -> dict[str, Any]:
        namespace: dict[str, Any] = {"__name__": "scenario"}
        for statement in preamble.values():
            exec(_compiled(statement, "exec"), namespace)
        return namespace

    def observe(self, steps: Scenario) -> Observation:
        namespace = self.prepare(needed_by((step.code for step in steps), self._speller.preamble))
        namespace |= {CHECKED: self._types.checked, **self._fixtures.make(step.code for step in steps)}
        steps, seeding = _with_named_arguments(steps), Seeding()
        used = {name for step in steps for name in names_in(step.code)}
        lines: list[Line] = []
        ran: set[tuple[str, int]] = set()
        for step in steps:
            lines.append(line := self._observe(step, namespace, ran, is_used=step.name in used))
            if line.accident or (line.raises and step.name in used):
                break
        # Looking at an object may change it, so only look when the last step is done.
        if not lines[-1].accident:
            objects = [line.name for line in lines if line.name in used and line.name in namespace]
            checks = [check for name in objects for check in self._checker.of(name, namespace[name])]
            checks += self._checker.of_files(namespace["tmp_path"]) if "tmp_path" in namespace else ()
            lines[-1] = replace(lines[-1], checks=(*lines[-1].checks, *checks))
            lines += self._backward(lines, objects, namespace)
        if folder := self._fixtures.folder:  # the next run has another
            lines = [replace(x, checks=tuple(c for c in x.checks if folder not in c.claim)) for x in lines]
        lines[:0] = [Line("", statement) for statement in seeding.statements(self._speller)]
        codes = [code for line in lines for code in (line.code, line.raises)]
        codes += {
            f"_ {check.claim}" for line in lines for check in line.checks if not check.claim[3:].isdigit()
        }
        return Observation(Script(needed_by(codes, self._speller.preamble), tuple(lines)), frozenset(ran))

    def challenge(self, script: Script) -> list[Miss]:
        namespace, misses = self.prepare(script.preamble), list[Miss]()
        namespace |= self._fixtures.make(code for line in script.lines for code in line.codes())
        for number, line in enumerate(script.lines):
            try:
                value = _run(line.name, line.code, namespace)
            except (Exception, SystemExit) as error:
                if not line.raises or not isinstance(error, eval(line.raises, namespace)):
                    return [*misses, Miss(number, None, _raising(error), raised=True)]
                namespace[RAISED] = SimpleNamespace(value=error)
            else:
                if line.raises:
                    return [*misses, Miss(number, None, _show(value) if line.name else "raises nothing")]
            misses += [Miss(number, c, actual) for c in line.checks if (actual := _failure(c, namespace))]
        return misses

    def show(self, script: Script, subject: str) -> str:
        bare = tuple(replace(line, checks=()) for line in script.lines)
        checked = replace(bare[-1], checks=(Check(subject, "is NotImplemented"),))
        return self.challenge(Script(script.preamble, (*bare[:-1], checked)))[-1].actual

    def _backward(self, lines: list[Line], objects: list[str], namespace: dict[str, Any]) -> list[Line]:
        """A line that sends a gradient back from the last tensor that takes one, if any does."""
        results = (line.name for line in reversed(lines) if line.name in namespace)
        for subject, tensor in (found for name in results for found in differentiable(name, namespace[name])):
            # The gradient of a plain sum is zero behind a softmax.
            weighted = f"({subject} * {self._speller.module('torch')}.randn_like({subject})).sum()"
            code = f"{weighted if tensor.ndim else subject}.backward()"
            try:
                _run("", code, namespace | {self._speller.module("torch"): sys.modules["torch"]})
            except RuntimeError:
                break
            checks = [
                check for name in objects for check in self._checker.of_gradients(name, namespace[name])
            ]
            return [Line("", code, tuple(checks), shown="raises nothing")]
        return []

    def _observe(
        self, step: Step, namespace: dict[str, Any], ran: set[tuple[str, int]], *, is_used: bool
    ) -> Line:
        def trace(frame: FrameType, *_: object) -> Any:
            if (path := paths.get(frame.f_code.co_filename)) is None:
                return None
            ran.add((path, frame.f_lineno))
            return trace

        paths, code = self._project.filenames, step.code
        sys.settrace(trace)
        try:
            value = _run(step.name, with_checks(code), namespace)
            if inspect.iscoroutine(value):
                code = f"{self._speller.module('asyncio')}.run({code})"
                value = namespace[step.name] = sys.modules["asyncio"].run(value)
            if isinstance(value, Iterator) and not is_used:
                lazy, code = code, f"list({code})"
                value = list(islice(value, _MOST_YIELDED))
                if len(value) == _MOST_YIELDED:
                    code, value = f"list({self._speller.spell(islice)}({lazy}, 20))", value[:20]
        except MemoryError, RecursionError:
            raise
        except (Exception, SystemExit) as error:
            sys.settrace(None)
            return self._raised(step, code, error)
        finally:
            sys.settrace(None)
        if not step.name or is_used or isinstance(value, AsyncIterator):
            return Line(step.name, code, shown="raises nothing")
        return Line(step.name, code, tuple(self._checker.of(step.name, value)), shown=_show(value))

    def _raised(self, step: Step, code: str, error: BaseException) -> Line:
        meant = self._is_meant(error)
        message = Check(f"str({RAISED}.value)", f"== {str(error)!r}")
        checks: tuple[Check, ...] = (message,) if meant and not ADDRESS.search(message.claim) else ()
        checks += tuple(self._checker.of(f"{RAISED}.value", error, depth=1)) if meant else ()
        accident = not meant and not isinstance(error, KeyError)  # a missing key is an answer, from any depth
        return Line(step.name, code, checks, self._speller.spell(type(error)), accident, _raising(error))

    def _is_meant(self, error: BaseException) -> bool:
        """Whether it comes from a `raise` in the project. An `assert` says that the input cannot occur."""
        last = error.__traceback__
        while last and last.tb_next:
            last = last.tb_next
        if not last or isinstance(error, AssertionError):
            return False
        return bool(self._project.path(last.tb_frame.f_code.co_filename)) and is_at_raise(last)


def _with_named_arguments(steps: Scenario) -> Scenario:
    """Name what the last calls are given, to see afterwards whether they changed it."""
    done = list(steps[:-_MOST_WATCHED])

    def named(node: ast.expr, hint: str | None) -> ast.expr:
        if not isinstance(node, ast.Call | ast.List | ast.Dict | ast.Set):
            return node
        done.append(Step(variable(hint or "values", FIRST_ARGUMENT + len(done)), ast.unparse(node)))
        return ast.Name(done[-1].name)

    for step in steps[-_MOST_WATCHED:]:
        tree = ast.parse(step.code)
        match tree.body:
            case [ast.Expr(ast.Call() as call)] if step.name:
                call.args = [named(argument, None) for argument in call.args]
                for keyword in call.keywords:
                    keyword.value = named(keyword.value, keyword.arg)
        done.append(replace(step, code=ast.unparse(tree)))
    return tuple(done)


@lru_cache(maxsize=2048)
def _compiled(code: str, mode: str) -> CodeType:
    compiled: CodeType = compile(code, "<scenario>", mode)
    return compiled


def _run(name: str, code: str, namespace: dict[str, Any]) -> Any:
    value = eval(_compiled(code, "eval" if name else "exec"), namespace)
    if name:
        namespace[name] = value
    return value


def _failure(check: Check, namespace: dict[str, Any]) -> str:
    """What the subject was instead; empty if the check holds."""
    try:
        value = _run("_", check.subject, namespace)
    except Exception as error:
        return _raising(error)
    with suppress(Exception):
        if _run("_", f"_ {check.claim}", namespace):
            return ""
    return _show(value)


def _raising(error: BaseException) -> str:
    return _short(f"raises {type(error).__name__}: {error}".removesuffix(": "))


def _show(value: object) -> str:
    try:
        return _short(repr(value))
    except Exception:
        return f"a {type(value).__name__}"


def _short(text: str) -> str:
    text = ADDRESS.sub("", " ".join(line.strip() for line in text[: 4 * _MOST_SHOWN].split("\n"))) or "''"
    return text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}..."
