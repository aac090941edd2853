"""Makes up the calls that no test makes, from signatures."""

import inspect
from contextlib import suppress
from types import FunctionType
from typing import Any

from caughtby.commands.explain.names import RECEIVER, substitute, variable
from caughtby.commands.explain.records import Recording, Seed, Step
from caughtby.commands.explain.worker.calls import PAIRED, CallWriter, members, parameters_of, sample_for
from caughtby.commands.explain.worker.project import Project
from caughtby.commands.explain.worker.spelling import Speller
from caughtby.worker.compat.inspection import signature


def kind_of(value: object) -> str:
    """Objects of one kind take the same calls."""
    if isinstance(value, FunctionType):
        return f"{value.__code__.co_qualname}:{value.__code__.co_firstlineno}"
    return _kind_of_instances(type(value))


def _kind_of_instances(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}".replace(".<locals>", "")


class Inventor:
    def __init__(self, project: Project, speller: Speller, values: dict[str, str]) -> None:
        """`values` are arguments that the tests gave, by the name of the parameter."""
        self._project, self._speller, self._values = project, speller, values
        self._writer = CallWriter(speller, lambda _, text: str(text))

    def add_to(self, recording: Recording) -> None:
        ran = {(path, line) for seed in recording.seeds for path in seed.lines for line in seed.lines[path]}
        for module in self._project.modules().values():
            path = self._project.path_of_module(module)
            for name, value in list(vars(module).items()) if path in self._project.sources else ():
                with suppress(Exception):  # one odd signature must not cost the others
                    if name.startswith("_") or getattr(value, "__module__", None) != module.__name__:
                        continue
                    if isinstance(value, type):
                        self._add_class(recording, value, ran)
                    elif not _entered(lines := self._lines(value), ran):
                        step = self._step("result", value, parameters_of(inspect.unwrap(value), bound=False))
                        recording.seeds.append(Seed((step,), lines, invented=True))

    def _add_class(self, recording: Recording, kind: type, ran: set[tuple[str, int]]) -> None:
        key = _kind_of_instances(kind)
        made = (seed.steps[0] for seed in recording.seeds if seed.steps[0].kind == key)
        constructor = next(made, None) or self._step(
            kind.__name__, kind, list(signature(kind).parameters.values()), key
        )
        seen = set()
        for name, role, function in members(kind):
            with suppress(Exception):
                private = name.startswith("_") and not name.endswith("__")
                if private or name in PAIRED or (name, role) in seen or not (lines := self._lines(function)):
                    continue
                seen.add((name, role))
                steps = [constructor]
                if name != "__init__":
                    parameters = parameters_of(inspect.unwrap(function), bound=role != "static")
                    call = self._writer.method(RECEIVER, name, role, parameters, self._samples(parameters))
                    result = "" if call.statement else variable("result", 2)
                    recording.moves.setdefault(key, []).append(Step(result, call.code, options=call.options))
                    code = substitute(call.code, {RECEIVER: constructor.name})
                    steps.append(Step(result, code, options=call.options))
                if not _entered(lines, ran):
                    recording.seeds.append(Seed(tuple(steps), lines, invented=True))

    def _step(self, hint: str, callee: object, parameters: list[inspect.Parameter], kind: str = "") -> Step:
        call = self._writer.function(self._speller.spell(callee), parameters, self._samples(parameters))
        return Step(variable(hint, 1), call.code, kind, call.options)

    def _samples(self, parameters: list[inspect.Parameter]) -> dict[str, str]:
        return {
            parameter.name: self._values.get(parameter.name) or sample_for(parameter) or "1"
            for parameter in parameters
            if parameter.default is parameter.empty
            and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        }

    def _lines(self, function: Any) -> dict[str, set[int]]:
        code = inspect.unwrap(function).__code__
        path = self._project.path(code.co_filename)
        return {path: {line for *_, line in code.co_lines() if line}} if path else {}


def _entered(lines: dict[str, set[int]], ran: set[tuple[str, int]]) -> bool:
    return any((path, line) in ran for path in lines for line in lines[path])
