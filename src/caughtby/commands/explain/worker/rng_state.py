"""The global generators of `random`, numpy and torch, from which a module's first weights come."""

import sys
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from caughtby.commands.explain.worker.spelling import Speller

# By package: the function that seeds its generator, and how to read the state.
_GENERATORS: dict[str, tuple[str, Callable[[Any], object]]] = {
    "random": ("seed", lambda random: random.getstate()),
    "numpy": ("random.seed", lambda numpy: [numpy.asarray(x).tobytes() for x in numpy.random.get_state()]),
    "torch": ("manual_seed", lambda torch: torch.get_rng_state().tolist()),
}


class Seeding:
    """Making one seeds the generator of each package that is loaded."""

    def __init__(self) -> None:
        self._states: dict[str, object] = {}
        for package, (seed, state) in _GENERATORS.items():
            if package in sys.modules:
                attrgetter(seed)(sys.modules[package])(0)
                self._states[package] = state(sys.modules[package])

    def statements(self, speller: Speller) -> list[str]:
        """Those that seed the generators which have been drawn from since."""
        return [
            f"{speller.module(package)}.{seed}(0)"
            for package, (seed, state) in _GENERATORS.items()
            if package in self._states and state(sys.modules[package]) != self._states[package]
        ]
