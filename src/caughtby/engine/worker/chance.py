"""Global random generators. When seeded, what a test draws depends on the tests before it.

So the survey keeps their states, and a test run out of order gets its own back. If a mutant makes a test
draw otherwise, the later states are no longer true: the next tests have to run too, until one seeds again.
"""

import bisect
import marshal
import random
import sys
from collections.abc import Iterable, Mapping
from operator import itemgetter
from typing import Any

from caughtby.engine.protocol import History


class Generators:
    def __init__(self) -> None:
        self.seeded = False  # by the project; if not, each fork should get its own luck from `random`
        seed = random.seed

        def noted(a: Any = None, version: int = 2) -> None:
            self.seeded = a is not None
            seed(a, version)

        random.seed = noted

    def read(self) -> dict[str, bytes]:
        states = {"random": marshal.dumps(random.getstate(), 2)}
        if (numpy := sys.modules.get("numpy.random")) and hasattr(numpy, "get_state"):
            name, keys, *rest = numpy.get_state()
            states["numpy.random"] = marshal.dumps((name, keys.tolist(), *rest), 2)
        if hasattr(torch := sys.modules.get("torch"), "default_generator"):
            states["torch"] = bytes(torch.default_generator.get_state().tolist())  # type: ignore[union-attr]
        return states

    def repeatable(self, states: dict[str, bytes]) -> dict[str, bytes]:
        return states | ({} if self.seeded else {"random": b""})

    def are_seeded(self, names: Iterable[str]) -> bool:
        torch: Any = sys.modules.get("torch")
        # Torch's own seed is 64 random bits; people choose smaller ones.
        seeded = {"random": self.seeded, "torch": "torch" in names and torch.initial_seed() < 2**32}
        return all(seeded.get(name) for name in names)

    def restore(self, states: Mapping[str, bytes]) -> None:
        for name, state in states.items():
            module: Any = state and sys.modules.get(name)
            if module and name == "torch":
                module.default_generator.set_state(module.frombuffer(bytearray(state), dtype=module.uint8))
            elif module:
                (module.setstate if name == "random" else module.set_state)(marshal.loads(state))


class Chronicle:
    """Writes the history of each generator that the tests use."""

    def __init__(self, generators: Generators) -> None:
        self._generators, self._place = generators, 0
        self.histories: dict[str, History] = {}

    def begin(self) -> None:
        self._before, self._was_seeded = self._generators.read(), self._generators.seeded
        self._kept = self._generators.repeatable(self._before)

    def end(self) -> list[str]:
        """The generators that the test has moved on."""
        now = self._generators.read()
        drawn = [name for name, state in self._before.items() if now[name] != state]
        if "random" not in drawn:  # Hypothesis seeds it, and then puts it back
            self._generators.seeded = self._was_seeded
        self._place += 1
        after = self._generators.repeatable(now)
        for name in drawn:
            if after[name] or self._kept[name]:
                self.histories.setdefault(name, [(0, self._kept[name])]).append((self._place, after[name]))
        return drawn


class Drift:
    """Keeps the generators true through a run of only some tests, which are given by their places."""

    def __init__(self, generators: Generators, histories: Mapping[str, History]) -> None:
        self._generators, self._histories = generators, histories
        self.astray: set[str] = set()  # while there is one, the next test of the suite has to run next
        self.lost = ""  # a digest of the differences that were not followed

    def begin(self, place: int) -> None:
        self._generators.restore(
            {name: self._state_at(name, place) for name in self._histories.keys() - self.astray}
        )

    def end(self, place: int, *, follow: bool, is_last: bool) -> None:
        self.astray.clear()
        for name, state in self._generators.read().items() if self._histories else ():
            matters = name in self._histories and (not is_last or self._histories[name][-1][0] > place + 1)
            if matters and self._state_at(name, place + 1) not in (state, b""):
                if follow:
                    self.astray.add(name)
                else:
                    self.lost += str(hash((place, state)))

    def _state_at(self, name: str, place: int) -> bytes:
        history = self._histories[name]
        return history[bisect.bisect_right(history, place, key=itemgetter(0)) - 1][1]
