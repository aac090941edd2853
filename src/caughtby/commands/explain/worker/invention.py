"""Makes up the calls that no test makes, from signatures."""

import inspect
from contextlib import suppress
from types import FunctionType
from typing import Any

from caughtby.commands.explain.names import RECEIVER, number_of, substitute, variable
from caughtby.commands.explain.records import Recording, Scenario, Seed, Step
from caughtby.commands.explain.worker.calls import PAIRED, CallWriter, members
from caughtby.commands.explain.worker.hints import parameters_of
from caughtby.commands.explain.worker.project import Project
from caughtby.commands.explain.worker.samples import Samples, is_required
from caughtby.commands.explain.worker.spelling import Speller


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
        self._samples = Samples(project, speller)
        self._writer = CallWriter(speller, self._samples, lambda _, text: str(text))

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
                        steps = self._steps(
                            "result", value, parameters_of(inspect.unwrap(value), bound=False)
                        )
                        recording.seeds += [Seed((step,), lines, invented=True) for step in steps]

    def _add_class(self, recording: Recording, kind: type, ran: set[tuple[str, int]]) -> None:
        key = _kind_of_instances(kind)
        made = [
            seed.steps[: index + 1]
            for seed in recording.seeds
            for index, step in enumerate(seed.steps)
            if step.kind == key
        ]
        making: Scenario = min(made, key=len, default=()) or (
            self._steps(kind.__name__, kind, parameters_of(kind, bound=False), key)[0],
        )
        seen = set()
        for name, role, function in members(kind):
            with suppress(Exception):
                private = name.startswith("_") and not name.endswith("__")
                if private or name in PAIRED or (name, role) in seen or not (lines := self._lines(function)):
                    continue
                seen.add((name, role))
                scenarios = [making] if name == "__init__" else []
                parameters = parameters_of(inspect.unwrap(function), bound=role != "static")
                for values in () if scenarios else self._arguments(parameters):
                    call = self._writer.method(RECEIVER, name, role, parameters, values)
                    result = "" if call.statement else variable("result", number_of(making[-1].name) + 1)
                    recording.moves.setdefault(key, []).append(Step(result, call.code, options=call.options))
                    code = substitute(call.code, {RECEIVER: making[-1].name})
                    scenarios.append((*making, Step(result, code, options=call.options)))
                if not _entered(lines, ran):
                    recording.seeds += [Seed(steps, lines, invented=True) for steps in scenarios]

    def _steps(
        self, hint: str, callee: object, parameters: list[inspect.Parameter], kind: str = ""
    ) -> list[Step]:
        name = self._speller.spell(callee)
        calls = (self._writer.function(name, parameters, values) for values in self._arguments(parameters))
        return [Step(variable(hint, 1), call.code, kind, call.options) for call in calls]

    def _arguments(self, parameters: list[inspect.Parameter]) -> list[dict[str, str]]:
        """A few sets: a value that the tests gave under the same name may be of another type here."""
        samples = {p.name: self._samples.of(p) for p in parameters if is_required(p)}
        first, last = ({name: codes[index] for name, codes in samples.items()} for index in (0, -1))
        sets = [{name: self._values.get(name, code) for name, code in first.items()}, first, last]
        return [values for index, values in enumerate(sets) if values not in sets[:index]]

    def _lines(self, function: Any) -> dict[str, set[int]]:
        code = inspect.unwrap(function).__code__
        path = self._project.path(code.co_filename)
        return {path: {line for *_, line in code.co_lines() if line}} if path else {}


def _entered(lines: dict[str, set[int]], ran: set[tuple[str, int]]) -> bool:
    return any((path, line) in ran for path in lines for line in lines[path])
