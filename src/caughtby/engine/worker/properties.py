"""Makes Hypothesis give every route, and every machine, the same examples."""

import gzip
import os
import sys
import time
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from importlib.machinery import ModuleSpec
from pathlib import Path
from random import Random
from typing import Any

from caughtby.engine.protocol import Job, Site
from caughtby.engine.worker.examples import Example, Examples
from caughtby.engine.worker.loading import around_imports
from caughtby.engine.worker.strategies import fingerprint
from caughtby.model.errors import UsageError
from caughtby.project.files import write_atomically


class Properties:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.job: Job | None = None
        self.recordings: dict[str, tuple[bytes, list[Example]]] = {}
        self._registered: list[object] = []  # any strategy may turn to these to draw a type
        self._drawn: dict[object, list[Example]] = {}
        self.source_ran: Callable[[], bool] | None = None  # set to record
        self.only: slice | None = None  # of the examples
        self.begin("", None)
        if "hypothesis" in sys.modules:
            self._patch()
        else:
            around_imports(self._patch_on_import)

    def begin(self, test: str, function: object) -> None:
        self._test, self._function = test, getattr(function, "__func__", function)
        self.examples = Examples()

    def forget(self, test: str) -> None:
        """It changed some state, which strategies may draw on."""
        self.recordings.pop(test, None)
        self._drawn.clear()

    def warm_up(self) -> None:
        """Load once what each fork would otherwise load for itself."""
        if "hypothesis" in sys.modules:
            from hypothesis import strategies
            from hypothesis.internal.charmap import charmap_file

            self._local_constants()
            if charmap_file().exists():  # so some test draws text
                strategies.text().validate()

    def constants(self) -> list[object]:
        return list(self._local_constants()) if "hypothesis" in sys.modules else []

    @contextmanager
    def _patch_on_import(self, spec: ModuleSpec) -> Iterator[None]:
        yield
        if spec.name == "hypothesis":
            self._patch()

    def _patch(self) -> None:
        from hypothesis import HealthCheck, Phase, core, settings, strategies
        from hypothesis.internal.conjecture import providers

        store_utf8_table(Path(os.environ["HYPOTHESIS_STORAGE_DIRECTORY"]))
        settings.load_profile("default")  # it picks another where CI is set
        providers._get_local_constants = self._local_constants
        state_class: Any = core.StateForActualGivenExecution
        initialise, run_engine = state_class.__init__, state_class.run_engine

        def repeatable(
            state: Any, stuff: Any, test: Any, given: Any, random: Any, wrapped: Any, **rest: Any
        ) -> None:
            dropped = {Phase.explain} if self.job and self.job.verbose else {Phase.shrink, Phase.explain}
            steady = settings(
                given,
                deadline=None,
                database=None,
                report_multiple_bugs=False,
                print_blob=False,
                phases=[phase for phase in given.phases if phase not in dropped],
                suppress_health_check=[*given.suppress_health_check, HealthCheck.too_slow],
            )
            if wrapped._hypothesis_internal_use_generated_seed is not None:
                wrapped._hypothesis_internal_use_generated_seed, random = None, Random(self._site.seed)
            self.examples.used = True
            initialise(state, stuff, test, steady, random, wrapped, **rest)

        def run(state: Any) -> None:
            __tracebackhide__ = True
            own = state.wrapped_test is self._function and state.test_runner is core.default_executor
            self._function = None if own else self._function  # not again, should the test call itself
            if own:
                self._run_own(state, run_engine)
            else:
                run_engine(state)

        @wraps(register := strategies.register_type_strategy)
        def noted(*args: Any, **kwargs: Any) -> None:
            register(*args, **kwargs)
            self._registered.append((args, kwargs))

        state_class.__init__, state_class.run_engine = repeatable, run
        strategies.register_type_strategy = noted

    def _run_own(self, state: Any, run: Callable[[Any], None]) -> None:
        """For the @given of the test function itself, whose strategies and body are the same on every run."""
        __tracebackhide__ = True
        job, recording = self.job, self.recordings.get(self._test)
        if self.source_ran:
            return self._record(state, run, self.source_ran)
        if self.only == slice(0, 0):
            return None
        self.examples.failed_at = 0
        if job and job.replay and recording and not (job.new_constants and self._has_new_constants()):
            digest, held = self._fingerprint(state)
            if digest == recording[0]:
                return self.examples.replay(state, recording[1][self.only or slice(None)], held)
        if job and (job.max_examples or self.only):
            return self.examples.run_some(state, run, job.max_examples or 1)
        return run(state)

    def _record(self, state: Any, run: Callable[[Any], None], source_ran: Callable[[], bool]) -> None:
        __tracebackhide__ = True
        digest, held = self._fingerprint(state)
        # Tests with the same strategies, settings and seed get the same examples, if they reject none.
        draws = (
            digest,
            state.settings.max_examples,
            state.settings.phases,
            state.settings.backend,
            hash(state.random.getstate()[1]),
        )
        if examples := self._drawn.get(draws):
            started = time.perf_counter()
            self.examples.replay(state, examples, held)
            self.examples.body_seconds = time.perf_counter() - started
        if not examples or self.examples.diverged:
            self.examples = Examples(used=True)
            examples = self.examples.record(state, run, held, source_ran)
        if examples is not None:
            self.recordings[self._test] = digest, examples
            if not any(rejected for _, rejected in examples):
                self._drawn[draws] = examples

    def _has_new_constants(self) -> bool:
        return len(self._local_constants()) != len(_constants(self._site.pristine, self._site.package))

    def _fingerprint(self, state: Any) -> tuple[bytes, list[object]]:
        try:
            return fingerprint((state.stuff.given_kwargs, self._registered), self._site.tree)
        except Exception:  # from some repr
            return os.urandom(8), []

    def _local_constants(self) -> Any:
        """Hypothesis would take these from whatever modules happen to be loaded, which differs by route."""
        constants = _constants(self._site.pristine, self._site.package)
        if self.job and self.job.new_constants:
            return _constants(self._site.tree, self.job.mutated, constants)
        return constants


_pools: dict[tuple[str, tuple[str, ...]], Any] = {}


def store_utf8_table(folder: Path) -> None:
    """Without this, Hypothesis spends a second finding that UTF-8 encodes all but the surrogates."""
    table = folder / "unicode_data" / unicodedata.unidata_version / "codec-v2-utf-8.json.gz"
    if not table.exists():
        with suppress(UsageError):
            write_atomically(table, gzip.compress(b"[[[0, 55295], [57344, 1114111]], []]"))


def _constants(folder: str, paths: tuple[str, ...], base: Any = None) -> Any:
    if (folder, paths) not in _pools:
        from hypothesis.internal.conjecture import providers
        from hypothesis.internal.constants_ast import _constants_from_source

        pool = base or providers._local_constants  # empty, and sorted as Hypothesis needs
        for path in paths:
            try:
                pool = pool | _constants_from_source(Path(folder, path).read_bytes(), limit=True)
            except (OSError, SyntaxError, ValueError, RecursionError):
                continue
        providers.CONSTANTS_CACHE.cache.clear()
        _pools[folder, paths] = pool
    return _pools[folder, paths]
