"""Makes Hypothesis give every route, and every machine, the same examples."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from caughtby.engine.messages import Site
from caughtby.worker.compat import hypothesis as compat
from caughtby.worker.compat.cpython import around_imports


def when_hypothesis_is_imported(act: Callable[[], None]) -> None:
    @contextmanager
    def after_import(spec: ModuleSpec) -> Iterator[None]:
        yield
        if spec.name == "hypothesis":
            act()

    if "hypothesis" in sys.modules:
        act()
    else:
        around_imports(after_import)


class Seeding:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.shrink = False
        self.was_used = False  # since this was last cleared
        self.mismatches: list[str] = []
        self._edited: tuple[bytes, ...] = ()
        self._pools: dict[tuple[bytes, ...], Any] = {}
        when_hypothesis_is_imported(self._patch)

    def draw_on(self, edits: dict[str, bytes]) -> None:
        """Take constants from these files too."""
        self._edited = tuple(edits.values())

    def has_new_constants(self) -> bool:
        return bool(self._edited) and len(self._pool(())) != len(self.constants())

    def constants(self) -> Any:
        """Hypothesis would take these from whatever modules happen to be loaded, which differs by route."""
        return self._pool(self._edited)

    def _pool(self, edited: tuple[bytes, ...]) -> Any:
        if edited not in self._pools:
            site, texts = self._site, []
            for path in site.package:
                with suppress(OSError):
                    texts.append(Path(site.snapshot, path).read_bytes())
            self._pools[edited] = compat.constants_in([*texts, *edited])
        return self._pools[edited]

    def _patch(self) -> None:
        from hypothesis import settings

        self.mismatches = compat.seeding_mismatches()
        if not self.mismatches:
            compat.store_utf8_table(Path(os.environ["HYPOTHESIS_STORAGE_DIRECTORY"]))
            settings.load_profile("default")  # it picks another where CI is set
            compat.take_constants_from(self.constants)
            compat.control_each_given(self._site.seed, self._repeatable)

    def _repeatable(self, given: Any) -> Any:
        from hypothesis import HealthCheck, Phase, settings

        self.was_used = True
        dropped = {Phase.explain} if self.shrink else {Phase.shrink, Phase.explain}
        return settings(
            given,
            deadline=None,
            database=None,
            report_multiple_bugs=False,
            print_blob=False,
            phases=[phase for phase in given.phases if phase not in dropped],
            suppress_health_check=[*given.suppress_health_check, HealthCheck.too_slow],
        )
