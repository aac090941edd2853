"""Notes what the garbage collector runs. It belongs to no test, as any earlier one may have caused it."""

import builtins
import gc
from threading import get_ident
from typing import Any

from caughtby.engine.protocol import HITS


class Finalisers:
    """Stands in for the table of marks during each collection."""

    def __init__(self) -> None:
        self.hits: set[int] = set()
        self._table: Any = None
        self._thread = 0

    def follow(self) -> None:
        gc.callbacks.append(self._on_collection)

    def __setitem__(self, probe: int, mark: int) -> None:
        if get_ident() == self._thread:
            self.hits.add(probe)
        self._table[probe] = mark

    def _on_collection(self, phase: str, _: object) -> None:
        if phase == "start":
            self._table, self._thread = getattr(builtins, HITS), get_ident()
        setattr(builtins, HITS, self if phase == "start" else self._table)
