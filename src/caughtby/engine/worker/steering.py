"""Finds source that sets a variable before a library is imported. Forks have the library as it was then."""

import os
import sys
import traceback
from collections.abc import Callable

from caughtby.engine.protocol import Site

_GO_BETWEENS = ("os", "collections.abc", "_collections_abc", "caughtby.engine.worker.recorder", __name__)


class Steering:
    def __init__(self, site: Site, hits_so_far: Callable[[], set[int]]) -> None:
        self._site, self._hits_so_far = site, hits_so_far
        self._behind: dict[str, set[int]] = {}  # by variable: all that may have decided its value
        self.probes: set[int] = set()

    def note_variable(self, name: bytes, _value: bytes) -> None:
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        setter = next(frame for frame in frames if frame.f_globals.get("__name__") not in _GO_BETWEENS)
        if self._site.relative(setter.f_code.co_filename) in self._site.sources:
            self._behind[os.fsdecode(name)] = self._hits_so_far()

    def note_library(self, name: str) -> None:
        if name.partition(".")[0] not in sys.stdlib_module_names:
            for variable in [variable for variable in self._behind if variable in os.environ]:
                self.probes |= self._behind.pop(variable)
