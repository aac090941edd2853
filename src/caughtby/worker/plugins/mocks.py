"""A fixture that outlives a test may have mocked what our own code needs between two tests."""

from collections.abc import Iterable
from types import ModuleType


class Mocks:
    """Make one before any test runs."""

    def __init__(self, modules: Iterable[ModuleType]) -> None:
        self._real = [(vars(module), dict(vars(module))) for module in modules]
        self._lifted: list[tuple[dict[str, object], str, object]] = []

    def lift(self) -> None:
        self._lifted = []
        for names, real in self._real:
            for name, value in real.items():
                if names.get(name, value) is not value:
                    self._lifted.append((names, name, names[name]))
                    names[name] = value

    def put_back(self) -> None:
        for names, name, mock in self._lifted:
            names[name] = mock
