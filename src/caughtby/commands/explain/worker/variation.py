"""Makes scenarios that are a few changes away from known ones."""

import ast
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import deepcopy
from random import Random
from typing import Any, NamedTuple

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from caughtby.commands.explain.names import RECEIVER, hint_of, names_in, number_of, substitute, variable
from caughtby.commands.explain.records import Recording, Scenario, Step
from caughtby.commands.explain.worker import syntax
from caughtby.commands.explain.worker.modes import in_other_modes
from caughtby.commands.explain.worker.options import with_option
from caughtby.commands.explain.worker.syntax import NOT_LITERAL, Slot, expression, literal, value_of

_MOST_STEPS = 80
_FLOATS = (
    0.0,
    1.0,
    0.5,
    -1.0,
    2.0,
    1.5,
    2.5,
    0.25,
    0.75,
    0.1,
    0.9,
    0.01,
    0.99,
    math.inf,
    -math.inf,
    math.nan,
)
_PIECES = (*"aAbZ019 .,-+_/\n\té", "", "10", "1.5", "e5", "ß", "²", "..")
_ANY_TYPE = ("None", "0", "1", "-1", "0.5", "True", "''", "'a'", "b'a'", "[]", "[1, 2]", "(1,)", "{}")
_DTYPES = ("int8", "uint8", "int32", "int64", "float16", "float32", "float64", "bool")
_NUMPY_INTEGERS = ("uint8", "uint64", "int32")  # they overflow and promote as Python's never do
_CHAINS = 8  # that share one supply
_SWEEP = 256


class _Supply(NamedTuple):
    """New values for variations to use."""

    sizes: list[int]
    integers: list[int]
    fractions: list[float]
    floats: list[float]
    text: str


def _several[T](values: st.SearchStrategy[T]) -> st.SearchStrategy[list[T]]:
    return st.lists(values, min_size=3, max_size=3, unique=True)


_SUPPLIES = st.builds(
    _Supply,
    sizes=_several(st.integers(0, 4) | st.integers(0, 12) | st.integers(0, 64)),
    integers=_several(st.integers(-2, 5) | st.integers(-12, 40) | st.integers(-300, 300)),
    fractions=_several(st.integers(1, 19).map(lambda n: n / 20) | st.integers(-8, 40).map(lambda n: n / 8)),
    floats=st.lists(st.floats(-1000, 1000), min_size=1, max_size=1),
    # st.text() would first spend a second on a table of all Unicode.
    text=_several(st.integers(0, 0x7F) | st.integers(0x80, 0x2200)).map(
        lambda points: "".join(map(chr, points))
    ),
)


class Varier:
    def __init__(self, recording: Recording, constants: Iterable[object]) -> None:
        """`constants` are those near the change, where the boundaries tend to be."""
        self.moves, self.networks = recording.moves, recording.networks
        self.numpy = "np" if recording.preamble.get("np") == "import numpy as np" else ""
        self.constants: dict[type, list[Any]] = defaultdict(list)
        for constant in constants:
            text = constant.decode("latin-1") if isinstance(constant, bytes) else constant
            self.constants[type(text)].append(text)
        seen: dict[str, dict[str, None]] = defaultdict(dict)
        for step in dict.fromkeys(step for known in recording.seeds for step in known.steps):
            for slot in syntax.arguments(ast.parse(step.code)) if len(step.code) < 1000 else ():
                if not any(map(hint_of, names_in(code := ast.unparse(slot.node)))):
                    seen[slot.role][code] = None
        self.seen = {role: list(codes) for role, codes in seen.items()}  # what the tests passed, by role

    def batch(self, corpus: Sequence[Scenario], number: int, size: int) -> list[Scenario]:
        """Hypothesis supplies the values. Were it to choose the places too, it would mostly repeat itself."""
        drawn: list[Scenario] = []
        chooser = Random(number)
        # A short scenario runs sooner, and more of its changes bear on the mutant.
        weights = [1 / sum(len(step.code) for step in steps) for steps in corpus]

        @seed(number)
        @settings(
            max_examples=size,
            database=None,
            deadline=None,
            derandomize=False,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        @given(_SUPPLIES)
        def draw(supply: _Supply) -> None:
            variation = _Variation(self, supply, chooser)
            for steps in chooser.choices(corpus, weights, k=_CHAINS):
                for _ in range(chooser.choice((1, 1, 2, 3, 4))):
                    steps = variation.scenario(steps) or steps
                    drawn.append(steps)

        draw()
        return drawn


class _Variation:
    def __init__(self, varier: Varier, supply: _Supply, chooser: Random) -> None:
        self._varier, self._supply, self._chooser = varier, supply, chooser
        self._neighbours: list[int] = []  # the scenario's other numbers, which the code may compare with

    def pick[T](self, choices: Sequence[T]) -> T:
        return self._chooser.choice(choices)

    def scenario(self, steps: Scenario) -> Scenario:
        movable = [step for step in steps if step.kind in self._varier.moves]
        ways = [self._change_argument] * 6 + [self._add_option] * 2 * any(step.options for step in steps)
        ways += [self._drop_step] * (len(steps) > 2)
        ways += [self._change_mode] * any("torch." in step.code for step in steps)
        ways += (
            [self._add_moves] * (4 if len(steps) > 2 else 2) * (bool(movable) and len(steps) < _MOST_STEPS)
        )
        return self.pick(ways)(steps)

    def _change_mode(self, steps: Scenario) -> Scenario:
        return self.pick(in_other_modes(steps, self._varier.networks) or [steps])

    def _drop_step(self, steps: Scenario) -> Scenario:
        index = self.pick(range(1, len(steps)))
        return syntax.without_orphans(steps[:index] + steps[index + 1 :] * self.pick((1, 0)))

    def _add_moves(self, steps: Scenario) -> Scenario:
        made = self.pick([index for index, step in enumerate(steps) if step.kind in self._varier.moves])
        place = self.pick((len(steps), self.pick(range(made + 1, len(steps) + 1))))
        number = max(number_of(step.name) for step in steps)
        added = []
        for offset in range(1, self.pick((2, 2, 3, 5))):
            move = self.pick(self._varier.moves[steps[made].kind])
            name = move.name and variable("result", number + offset)
            added.append(Step(name, substitute(move.code, {RECEIVER: steps[made].name}), "", move.options))
        return (*steps[:place], *added, *steps[place:])

    def _add_option(self, steps: Scenario) -> Scenario:
        index = self.pick([index for index, step in enumerate(steps) if step.options])
        name, code = self.pick(steps[index].options)
        slot = Slot([expression(code)], 0, name)
        if self.pick(range(4)):
            self._change(slot)
        return with_option(steps, index, name, slot.node)

    def _change_argument(self, steps: Scenario) -> Scenario:
        trees = [ast.parse(step.code) for step in steps]
        slots = [
            (index, slot)
            for index, tree in enumerate(trees)
            for slot in syntax.arguments(tree)
            if not (isinstance(slot.node, ast.Name) and hint_of(slot.node.id))
        ]
        if not slots:
            return steps
        values = (value_of(part.node) for part in syntax.all_slots([slot for _, slot in slots]))
        self._neighbours = [value for value in values if type(value) is int]
        # As often as not in the last call, so that a long list of settings does not take every turn.
        index, slot = self.pick(self.pick((slots, [pair for pair in slots if pair[0] == slots[-1][0]])))
        self._change(slot)
        return (*steps[:index], replace(steps[index], code=ast.unparse(trees[index])), *steps[index + 1 :])

    def _change(self, slot: Slot) -> None:
        node, value, roll = slot.node, value_of(slot.node), self.pick(range(20))
        seen, parts = self._varier.seen.get(slot.role, ()), syntax.parts(slot)
        if slot.role == "dtype" and isinstance(node, ast.Attribute):
            node.attr = self.pick(_DTYPES)
        elif len(seen) > 1 and (roll > 15 or (value is NOT_LITERAL and not parts)):
            slot.put(expression(self.pick(seen)))
        elif (roll == 15 or value is None) and not slot.role.startswith("<"):  # only a call checks types
            slot.put(expression(self.pick(_ANY_TYPE)))
        elif roll == 14 and type(value) is int and slot.role and self._varier.numpy:
            slot.put(expression(f"{self._varier.numpy}.{self.pick(_NUMPY_INTEGERS)}({value})"))
        elif value is not NOT_LITERAL:
            slot.put(literal(self._near(value)))
        elif isinstance(node, syntax.Sequence) and (roll > 6 or not parts):
            self._reshape(node)
        elif isinstance(node, ast.Dict) and (roll > 9 or not parts):
            self._rekey(node)
        elif parts:  # more often an array's data than its dtype
            self._change(self.pick(parts[:1] * 3 * isinstance(node, ast.Call) + parts))

    def _near(self, value: Any) -> Any:
        constants = self._varier.constants
        numbers = constants[int] + constants[float] * isinstance(value, float) or [0]
        if isinstance(value, bool):
            return not value
        if isinstance(value, int):
            way = self.pick(range(10))
            if way > 7 and self._neighbours:
                return self.pick(self._neighbours) + self.pick((0, 1, -1))
            if way < 3:
                return self.pick(self._supply.integers)
            if way == 3:
                return self.pick((0, 1, -1, 2, -value, 2 * value, value // 2, 10 * value))
            return (value if way < 6 else self.pick(numbers)) + self.pick((0, 1, -1, 2, -2))
        if isinstance(value, float):
            way = self.pick(range(8))
            if way < 3:
                return self.pick(self._supply.fractions)
            if way == 3:
                return self.pick(self._supply.floats)
            if way == 4:
                return self.pick((-value, value / 2, value * 2, value + 1, value - 1))
            return float(self.pick(numbers if way == 5 else _FLOATS))
        if isinstance(value, bytes) and self.pick(range(2)):  # they need not be text
            return self._chooser.randbytes(self.pick(range(1, 7)))
        if isinstance(value, bytes):
            return self._text(value.decode("latin-1")).encode("latin-1", "replace")
        return self._text(value) if isinstance(value, str) else value

    def _text(self, text: str) -> str:
        way = self.pick(range(10))
        if way == 8:
            return self._chooser.randbytes(self.pick(range(1, 7))).decode("latin-1")
        if way == 9:  # long enough to pass a limit, in one word or in many
            return self.pick(("", " ", "\n")).join([text[:40] or "a"] * self.pick(self._supply.sizes))
        if way == 0:
            return self.pick((text.upper(), text.lower(), text * 2, text[::-1], text[:1], ""))
        if way == 1:
            return self._supply.text[self.pick(range(3)) :]
        pieces = self._varier.constants[str] if way < 4 and self._varier.constants[str] else _PIECES
        piece = "".join(self.pick(pieces) for _ in range(self.pick((1, 1, 2, 4))))
        start = self.pick((0, len(text), self.pick(range(len(text) + 1))))
        return piece if way in (2, 4) else text[:start] + piece + text[start + self.pick((0, 0, 1)) :]

    def _reshape(self, node: syntax.Sequence) -> None:
        items, way = node.elts, self.pick(range(10))
        rows = [item for item in items if isinstance(item, ast.List)]
        if way == 0 and items:
            del items[self.pick(range(len(items)))]
        elif way == 1:
            items.reverse()
        elif way == 2 and isinstance(node, ast.List):
            node.elts = [ast.List(deepcopy(items)) for _ in range(self.pick((1, 2)))]
        elif way == 3:
            items.append(deepcopy(self.pick(items)) if items else literal(1))
            self._change(Slot(items, len(items) - 1))
        elif way == 9 and len(items) < _SWEEP and all(type(value_of(item)) is int for item in items):
            # Code that works item by item meets many values at once.
            start = self.pick((0, -_SWEEP // 2, -_SWEEP))
            node.elts = [ast.Constant(number) for number in range(start, start + _SWEEP)]
        else:
            size = self.pick((*self._supply.sizes, self.pick(range(1, 5))))
            for resized in rows if rows and way == 4 else [node]:  # the rows of an array keep one length
                _resize(resized, size)

    def _rekey(self, node: ast.Dict) -> None:
        if node.keys and self.pick(range(2)) == 1:
            index = self.pick(range(len(node.keys)))
            del node.keys[index], node.values[index]
        else:
            node.keys.append(deepcopy(node.keys[-1]) if node.keys else literal("a"))
            node.values.append(deepcopy(node.values[-1]) if node.values else literal(1))
            self._change(Slot(node.keys, len(node.keys) - 1))


def _resize(node: syntax.Sequence, size: int) -> None:
    """Numbers go on counting, so that each item can be told from the others."""
    items = node.elts = node.elts[:size]
    period = len(items) or 1
    while len(items) < size:
        last = value_of(items[-1]) if items else 0
        items.append(literal(last + 1) if type(last) in (int, float) else deepcopy(items[-period]))
