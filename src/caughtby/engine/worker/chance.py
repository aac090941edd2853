"""Global random generators. When seeded, what a test draws depends on the tests before it.

So the survey keeps their state at the start of each test that draws, and a test run out of order gets it
back.
"""

import pickle
import random
import sys
from collections.abc import Iterable
from typing import Any


class Generators:
    def __init__(self) -> None:
        self.seeded = (
            False  # whether the project has seeded `random`; if not, each fork should get its own luck
        )
        seed = random.seed

        def noted(a: Any = None, version: int = 2) -> None:
            self.seeded = a is not None
            seed(a, version)

        random.seed = noted

    def read(self) -> dict[str, Any]:
        states: dict[str, Any] = {"random": random.getstate()}
        if (numpy := sys.modules.get("numpy.random")) and hasattr(numpy, "get_state"):
            name, keys, *rest = numpy.get_state()
            states["numpy.random"] = (name, tuple(keys.tolist()), *rest)
        if hasattr(torch := sys.modules.get("torch"), "default_generator"):
            states["torch"] = bytes(torch.default_generator.get_state().tolist())  # type: ignore[union-attr]
        return states

    def drawn_since(self, before: dict[str, Any]) -> tuple[dict[str, Any], str]:
        """The earlier state of those that have moved on, and a digest of where the seeded ones are now."""
        now = self.read()
        drawn = {name: state for name, state in before.items() if now[name] != state}
        seeded = [now[name] for name in drawn if name != "random" or self.seeded]
        return drawn, str(hash(repr(seeded))) if seeded else ""

    def are_seeded(self, names: Iterable[str]) -> bool:
        torch: Any = sys.modules.get("torch")
        # Torch's own seed is 64 random bits; people choose smaller ones.
        seeded = {"random": self.seeded, "torch": "torch" in names and torch.initial_seed() < 2**32}
        return all(seeded.get(name) for name in names)

    def pack(self, states: dict[str, Any], *, seeded: bool) -> bytes:
        kept = {name: state for name, state in states.items() if name != "random" or seeded}
        return pickle.dumps(kept) if kept else b""

    def restore(self, packed: bytes) -> None:
        for name, state in pickle.loads(packed).items() if packed else ():  # from this run, never the cache
            module: Any = sys.modules.get(name)
            if name == "random":
                random.setstate(state)
            elif name == "numpy.random" and module:
                module.set_state(state)
            elif module:
                module.default_generator.set_state(module.frombuffer(bytearray(state), dtype=module.uint8))
