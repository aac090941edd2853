"""Watches the tests call the project, and writes the calls down as scenarios.

Only the outermost call is written, as that is the one that a test can make. If its arguments cannot be
written as source, the calls that it makes in turn take its place.
"""

import dataclasses
import enum
import inspect
import io
import sys
import unittest
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, reduce
from itertools import count
from types import CodeType, FrameType, FunctionType
from typing import Any

from msgspec.structs import replace

from caughtby.commands.explain.names import RECEIVER, hint_of, names_in, number_of, substitute, variable
from caughtby.commands.explain.records import Recording, Seed, Step
from caughtby.commands.explain.worker.argument_types import note_types
from caughtby.commands.explain.worker.calls import PAIRED, Call, CallWriter, Options, members
from caughtby.commands.explain.worker.hints import parameters_of
from caughtby.commands.explain.worker.invention import kind_of
from caughtby.commands.explain.worker.object_state import State, catching_up, state_of
from caughtby.commands.explain.worker.project import Project
from caughtby.commands.explain.worker.samples import Samples
from caughtby.commands.explain.worker.spelling import Speller, Unspellable, is_network, part_of
from caughtby.commands.explain.worker.surroundings import Settings, Surroundings, changes

_MOST_CALLS = 400  # looked at in one test
_MOST_STEPS = 60
_MOST_ALIKE = 8  # seeds that run just the same lines
_MOST_MOVES = 6  # of one method
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_ANY_FUNCTION = "(lambda *args, **kwargs: args)"


@dataclass(eq=False)
class _Story:
    """The steps so far on some objects that have met."""

    steps: dict[int, Step] = field(default_factory=dict)  # by when they happened
    lines: set[tuple[str, int]] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)  # the temporary ones that they name
    settings: Settings = field(default_factory=dict)  # the surroundings that they lead to


class CallRecorder:
    def __init__(
        self,
        project: Project,
        recording: Recording,
        values: dict[str, str],
        is_wanted: Callable[[FrameType, str], bool],
    ) -> None:
        """Adds to `recording`, and to `values` the arguments by the name of their parameter.

        `is_wanted` is asked of each call, with the path of its file.
        """
        self._project, self._recording, self._values, self._is_wanted = project, recording, values, is_wanted
        self._members = cache(lambda kind: list(members(kind)))
        self._speller = Speller(project, recording.preamble)
        self._speller.known = self._name_of
        self._writer = CallWriter(self._speller, Samples(project, self._speller), self._argument)
        self.surroundings = Surroundings(project, self._speller)
        self._numbers = count(1)
        self._objects: dict[int, tuple[object, str]] = {}  # by id; held, so that no id is used twice
        self._functions: dict[CodeType, list[FunctionType]] = defaultdict(list)
        self._stories: dict[str, _Story] = {}  # by variable
        self._kinds: dict[str, str] = {}  # by variable
        self._moves: dict[tuple[str, str], dict[str, Step]] = defaultdict(dict)
        self._states: dict[str, tuple[object, State]] = {}  # by variable, as the steps so far leave it
        self._suspended: dict[FrameType, str] = {}
        self._inside: FrameType | None = None
        self._lines: set[tuple[str, int]] = set()
        self._calls = 0

    @property
    def is_full(self) -> bool:
        """Whether it has seen enough of this test."""
        return self._calls > _MOST_CALLS

    def begin(self, *, is_test: bool) -> None:
        """Before each test, and before each step of collecting them."""
        self._inside, self._calls = None, 0
        self._suspended.clear()
        if is_test:
            self.surroundings.begin_tests()

    def finish(self) -> None:
        seeds = {tuple(step.code for step in seed.steps): seed for seed in self._recording.seeds}
        alike: Counter[frozenset[tuple[str, int]]] = Counter()
        for story in dict.fromkeys(self._stories.values()):
            if story.lines and alike[ran := frozenset(story.lines)] < _MOST_ALIKE:
                seed = _seed(story)
                alike[ran] += seeds.setdefault(tuple(step.code for step in seed.steps), seed) is seed
        self._recording.seeds = list(seeds.values())
        for (kind, _), steps in self._moves.items():
            self._recording.moves.setdefault(kind, []).extend(steps.values())

    # Tracing.

    def on_call(self, frame: FrameType, path: str) -> Any:
        """Takes a call of code in the project or its tests, and returns the frame's trace function."""
        code = frame.f_code
        if self.is_full:
            return None
        if self._inside is not None:
            return self._on_line if path in self._project.sources else None
        if frame in self._suspended:
            return self._follow(frame, self._suspended[frame], is_result=False)
        testing = self._project.is_test(path)
        if not code.co_flags & inspect.CO_OPTIMIZED:  # what a module does on import is not the tests' doing
            return None if testing else self._follow(frame, "", is_result=False)
        if not (_is_helper_method(frame) if testing else self._is_wanted(frame, path)):
            return None
        self._calls += 1
        if self.is_full:
            return None
        try:
            name = self._write(frame)
        except Exception:  # a call that cannot be written must not disturb the test
            return None
        if code.co_flags & _RESUMABLE:
            self._suspended[frame] = name
        return self._follow(frame, name, is_result=not code.co_flags & _RESUMABLE)

    def _follow(self, frame: FrameType, name: str, *, is_result: bool) -> Any:
        def on_event(frame: FrameType, event: str, value: object) -> Any:
            self._on_line(frame, event, value)
            if event == "return":
                self._inside = None
                with suppress(Exception):
                    if name and is_result and _has_identity(value) and id(value) not in self._objects:
                        self._track(value, name)
                    if name:
                        self._note_effects(self._stories[name])
            return on_event

        self._inside, self._lines = frame, self._stories[name].lines if name else set()
        return on_event

    def _on_line(self, frame: FrameType, *_: object) -> Any:
        if (path := self._project.path(frame.f_code.co_filename)) in self._project.sources:
            self._lines.add((path, frame.f_lineno or 0))
        return self._on_line

    # Writing steps.

    def _write(self, frame: FrameType) -> str:
        code, values = frame.f_code, dict(frame.f_locals)
        first = values.get(code.co_varnames[0]) if code.co_argcount else None
        owner = first if isinstance(first, type) else type(first)
        for name, role, outer in self._members(owner):
            function = outer if getattr(outer, "__code__", None) is code else inspect.unwrap(outer)
            if role == "static" or getattr(function, "__code__", None) is not code:
                continue
            parameters = parameters_of(function, bound=True)
            note_types(self._recording.types, function, values)
            if name in ("__init__", "__new__") and id(first) not in self._objects:
                call = self._writer.function(self._speller.spell(owner), parameters, values)
                made = self._add(call, owner.__name__)
                return made if name == "__new__" else self._track(first, made)
            receiver = self._named(owner.__name__, first)
            name = "__call__" if name == "forward" and is_network(first) else name
            return self._add(
                self._writer.method(receiver, name, role, parameters, values), "result", receiver, name
            )
        callee = self._callee(frame, values)
        function = callee if getattr(callee, "__code__", None) is code else inspect.unwrap(callee)
        note_types(self._recording.types, function, values)
        receiver = self._speller.spell(callee)
        call = self._writer.function(receiver, parameters_of(function, bound=False), values)
        return self._add(call, "result", receiver, "__call__")

    def _callee(self, frame: FrameType, values: dict[str, Any]) -> Any:
        code = frame.f_code
        if "<" not in code.co_qualname:
            top, *rest = code.co_qualname.split(".")
            return reduce(getattr, rest, frame.f_globals[top])
        # A closure: one that an earlier step returned, or a decorator's wrapper that a module holds.
        candidates = self._functions.get(code) or [
            value
            for module in self._project.modules().values()
            for value in vars(module).values()
            if type(value) is FunctionType and value.__code__ is code
        ]
        for function in reversed(candidates):
            cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
            if all(values[name] is cell.cell_contents for name, cell in cells):
                return function
        raise Unspellable

    def _argument(self, name: str, value: object) -> str:
        try:
            return self._named(name, value)
        except Unspellable:
            if not callable(value) or isinstance(value, type) or self._project.home(type(value)):
                raise
            return _ANY_FUNCTION

    def _named(self, name: str, value: object) -> str:
        try:
            text = self._speller.spell(value)
        except Unspellable:
            if not (self._project.home(type(value)) and _is_made_bare(value)):
                raise
            made = self._track(value, self._add(Call(f"{self._speller.spell(type(value))}()"), name))
            self._states[made] = value, State({}, set())
            return made
        if _has_identity(value) and (is_network(value) or not callable(value)) and text.endswith(")"):
            # Later calls may see it changed.
            return self._track(value, self._add(Call(text, self._unset_fields(value)), name))
        if not any(map(hint_of, names_in(text))):
            self._values.setdefault(name, text)
        return text

    def _unset_fields(self, value: object) -> Options:
        kind: Any = type(value)
        parameters = parameters_of(kind, bound=False) if dataclasses.is_dataclass(value) else []
        unset = (p for p in parameters if getattr(value, p.name, None) is p.default)
        return tuple(option for parameter in unset for option in self._writer.options(parameter))

    def _name_of(self, value: object) -> str:
        if id(value) in self._objects:
            return self._objects[id(value)][1]
        if self._project.home(type(value)) and _has_identity(value):
            for holder, name in reversed(list(self._objects.values())[-50:]):
                for attribute, held in _attributes(holder):
                    if held is value and not attribute.startswith("_"):
                        return part_of(name, attribute)
        return ""

    def _add(self, call: Call, hint: str, receiver: str = "", method: str = "") -> str:
        used = [other for other in names_in(call.code) if other in self._stories]
        story = self._joined([call.code])
        if len(story.steps) < _MOST_STEPS:
            story = self._catch_up(story, call.code)
        number = next(self._numbers)
        name = variable(hint, number)
        step = Step("" if call.statement else name, call.code, options=call.options)
        story.steps[number], self._stories[name] = step, story
        if used == [receiver] and receiver in self._kinds and method not in PAIRED:
            moves = self._moves[self._kinds[receiver], method]
            if len(moves) < _MOST_MOVES:
                move = replace(step, code=substitute(step.code, {receiver: RECEIVER}))
                moves[move.code] = move
        return name

    def _joined(self, codes: list[str]) -> _Story:
        """One story for all the variables that the code names."""
        used = (self._stories[name] for code in codes for name in names_in(code) if name in self._stories)
        story, *others = dict.fromkeys(used) or [_Story()]
        for other in others:
            story.steps |= other.steps
            story.lines |= other.lines
            story.folders |= other.folders
            story.settings |= other.settings
            self._stories |= {known.name: story for known in other.steps.values() if known.name}
            other.lines.clear()
        return story

    def _catch_up(self, story: _Story, code: str) -> _Story:
        """Adds steps for what the test has done to the story's objects and their surroundings."""
        statements: list[str] = []
        for name in self._tracked(story):
            value, before = self._states[name]
            self._states[name] = value, state_of(value, self._speller)
            statements += catching_up(name, before, self._states[name][1], self._speller)
        story = self._joined([code, *statements]) if statements else story
        story.folders |= self.surroundings.folders
        settings, story.settings = story.settings, self.surroundings.now(story.folders)
        for statement in (*changes(settings, story.settings), *statements):
            story.steps[next(self._numbers)] = Step("", statement)
        return story

    def _note_effects(self, story: _Story) -> None:
        """What a recorded call did, it will do again."""
        if len(story.steps) < _MOST_STEPS:
            for name in self._tracked(story):
                value, _ = self._states[name]
                self._states[name] = value, state_of(value, self._speller)
            story.settings = self.surroundings.now(story.folders)

    def _tracked(self, story: _Story) -> list[str]:
        return [step.name for step in story.steps.values() if step.name in self._states]

    def _track(self, value: object, name: str) -> str:
        steps, number = self._stories[name].steps, number_of(name)
        self._objects[id(value)], self._kinds[name] = (value, name), kind_of(value)
        self._states[name] = value, state_of(value, self._speller)._replace(calls=set())
        if is_network(value):
            self._speller.module("torch")  # for its other modes
            self._recording.networks.add(self._kinds[name])
        steps[number] = replace(steps[number], kind=self._kinds[name])
        if isinstance(value, FunctionType):
            self._functions[value.__code__].append(value)
        return name


def _attributes(holder: Any) -> Iterator[tuple[str, object]]:
    yield from getattr(holder, "__dict__", {}).items()
    if is_network(holder):
        with suppress(AttributeError):  # its __init__ has yet to call Module's
            yield from holder.named_modules()


def _is_helper_method(frame: FrameType) -> bool:
    """A method of a fake, such as a clock that the test winds on."""
    code = frame.f_code
    if not code.co_argcount or code.co_varnames[0] != "self" or code.co_name.startswith("test"):
        return False
    kind = type(frame.f_locals.get("self"))
    return not issubclass(kind, unittest.TestCase) and not kind.__name__.startswith("Test")


def _is_made_bare(value: object) -> bool:
    """Whether no code ran to make it, so that its public attributes are all that it holds."""
    has_code = any({"__init__", "__new__"} & vars(base).keys() for base in type(value).__mro__[:-1])
    return not has_code and not any(name.startswith("_") for name in getattr(value, "__dict__", ()))


def _has_identity(value: object) -> bool:
    """Whether it is an object to refer to, and not data to write out again."""
    kind = type(value)
    if issubclass(kind, tuple | enum.Enum | type):
        return False
    package = kind.__module__.partition(".")[0]
    if "Generator" in kind.__name__ or "Random" in kind.__name__:
        return True
    if kind in (FunctionType, io.StringIO, io.BytesIO) or is_network(value):
        return True
    return package not in (*sys.stdlib_module_names, "numpy", "torch") or hasattr(kind, "__wrapped__")


def _seed(story: _Story) -> Seed:
    """Numbered from 1, so that the same calls made twice come out the same."""
    steps = [step for _, step in sorted(story.steps.items())][:_MOST_STEPS]
    names = {}
    for number, step in enumerate(steps, 1):
        hint = (
            "function" if "<locals>" in step.kind and hint_of(step.name) == "result" else hint_of(step.name)
        )
        names[step.name] = step.name and variable(hint, number)
    lines = defaultdict(set)
    for path, line in story.lines:
        lines[path].add(line)
    renamed = (replace(step, name=names[step.name], code=substitute(step.code, names)) for step in steps)
    return Seed(tuple(renamed), dict(lines))
