"""Makes Hypothesis repeatable, and skips the drawing of examples that are already known.

With a fixed seed a test gets the same examples for as long as it passes and rejects the same ones. Drawing them
costs far more than running them, so the survey records them and mutants replay them.
"""

import dataclasses
import enum
import gzip
import io
import os
import pickle
import sys
import time
import types
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from importlib.machinery import ModuleSpec
from pathlib import Path
from random import Random
from typing import Any

from caughtby.engine.protocol import Job, Site
from caughtby.engine.worker.loading import around_imports
from caughtby.engine.worker.strategies import fingerprint
from caughtby.errors import UsageError
from caughtby.files import write_atomically

MAX_RECORDING_BYTES = 4 << 20
_PLAIN = (
    "builtins",
    "collections",
    "datetime",
    "decimal",
    "fractions",
    "ipaddress",
    "numpy",
    "pathlib",
    "uuid",
)

Example = tuple[bytes, bool]  # the pickled arguments, and whether the test rejected them


class _Enough(BaseException):
    """Hypothesis lets a BaseException through, which ends a test early without changing what it draws."""


class _PlainPickler(pickle.Pickler):
    """Refuses anything for which a copy might not behave as the original."""

    def __init__(self, file: io.BytesIO, held: dict[int, int]) -> None:
        super().__init__(file)
        self._held = held

    def persistent_id(self, value: Any) -> int | None:
        """What `just` and `sampled_from` draw is the object itself."""
        return self._held.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        by_name = isinstance(value, type | enum.Enum | types.FunctionType | types.BuiltinFunctionType)
        plain = type(value).__module__.partition(".")[0] in _PLAIN and type(value) is not object
        record = dataclasses.is_dataclass(value) or (isinstance(value, tuple) and hasattr(value, "_fields"))
        if not (by_name or plain or record) or not getattr(getattr(value, "flags", None), "forc", True):
            raise pickle.PicklingError
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    """For what this run's survey wrote, which is deleted with it; nothing is ever unpickled from the cache."""

    def __init__(self, pickled: bytes, held: list[object]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._held = held

    def persistent_load(self, index: int) -> object:
        return self._held[index]


class Properties:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.job: Job | None = None
        self.recordings: dict[str, tuple[bytes, list[Example]]] = {}
        self.source_ran: Callable[[], bool] | None = None  # set to record
        self.only: slice | None = None  # of the examples
        self.begin("", None)
        if "hypothesis" in sys.modules:
            self._patch()
        else:
            around_imports(self._patch_on_import)

    def begin(self, test: str, function: object) -> None:
        self._test, self._function = test, getattr(function, "__func__", function)
        self.used = self.cut_short = self.diverged = False
        self.failed_at: int | None = None  # among the replayed examples
        self.body_seconds = 0.0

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
        from hypothesis import HealthCheck, Phase, core, settings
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
            self.used = True
            initialise(state, stuff, test, steady, random, wrapped, **rest)

        def run(state: Any) -> None:
            __tracebackhide__ = True
            own = state.wrapped_test is self._function and state.test_runner is core.default_executor
            self._function = None if own else self._function  # not again, should the test call itself
            if self.source_ran and own:
                self._record(state, run_engine, self.source_ran)
            elif own and self._can_replay(state):
                self._replay(state)
            elif own and self.job and (self.job.max_examples or self.only):
                self._run_some(state, run_engine, self.job.max_examples or 1)
            else:
                run_engine(state)

        state_class.__init__, state_class.run_engine = repeatable, run

    def _can_replay(self, state: Any) -> bool:
        if not self.job or not self.job.replay or self._test not in self.recordings:
            return False
        if self.job.new_constants and len(self._local_constants()) != len(
            _constants(self._site.pristine, self._site.package)
        ):
            return False
        digest, self._held = self._fingerprint(state)
        return self.recordings[self._test][0] == digest

    def _fingerprint(self, state: Any) -> tuple[bytes, list[object]]:
        try:
            return fingerprint(state.stuff.given_kwargs, self._site.tree)
        except Exception:  # from some repr
            return os.urandom(8), []

    def _local_constants(self) -> Any:
        """Hypothesis would take these from whatever modules happen to be loaded, which differs by route."""
        constants = _constants(self._site.pristine, self._site.package)
        if self.job and self.job.new_constants:
            return _constants(self._site.tree, self.job.mutated, constants)
        return constants

    def _record(self, state: Any, run_engine: Callable[[Any], None], source_ran: Callable[[], bool]) -> None:
        from hypothesis.control import current_build_context
        from hypothesis.errors import UnsatisfiedAssumption

        body, examples, size, replayable = state.test, [], 0, True
        drawn = list(state.stuff.given_kwargs)

        def recorded(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            nonlocal replayable, size
            buffer = io.BytesIO()
            if replayable:
                try:
                    _PlainPickler(buffer, places).dump({name: kwargs[name] for name in drawn})
                except Exception:
                    replayable = False
                size += buffer.tell()
                # If the strategies run the source, a mutant changes the examples.
                replayable &= not source_ran() and size < MAX_RECORDING_BYTES
            started, rejected = time.perf_counter(), False
            try:
                return body(*args, **kwargs)
            except UnsatisfiedAssumption:
                rejected = True
                raise
            finally:
                self.body_seconds += time.perf_counter() - started
                if replayable:
                    examples.append((buffer.getvalue(), rejected))
                    replayable = not current_build_context().data.target_observations
                    source_ran()

        strategies, held = self._fingerprint(state)
        places = {id(value): index for index, value in enumerate(held)}
        source_ran()
        _replace_body(state, recorded)
        run_engine(state)
        if replayable and not source_ran():
            self.recordings[self._test] = strategies, examples

    def _replay(self, state: Any) -> None:
        __tracebackhide__ = True
        from hypothesis._settings import local_settings
        from hypothesis.control import BuildContext
        from hypothesis.errors import UnsatisfiedAssumption
        from hypothesis.internal.conjecture.data import ConjectureData
        from hypothesis.internal.entropy import deterministic_PRNG, get_seeder_and_restorer

        def is_rejected(pickled: bytes) -> bool:
            __tracebackhide__ = True
            reseed()
            try:
                if (
                    state.test(
                        *state.stuff.args, **state.stuff.kwargs, **_Unpickler(pickled, self._held).load()
                    )
                    is not None
                ):
                    self.diverged = True
            except UnsatisfiedAssumption:
                return True
            return False

        state.ever_executed = True
        context = BuildContext(ConjectureData.for_choices([]), wrapped_test=state.wrapped_test)
        with local_settings(state.settings), deterministic_PRNG(), context:
            reseed, _ = get_seeder_and_restorer(0)
            for index, (pickled, rejected) in enumerate(
                self.recordings[self._test][1][self.only or slice(None)]
            ):
                try:
                    self.diverged |= is_rejected(pickled) != rejected
                except BaseException as error:
                    try:
                        is_rejected(pickled)  # as Hypothesis does, make sure that it fails again
                    except BaseException:
                        self.failed_at = index
                        error.add_note(f"Failing test case: {_Unpickler(pickled, self._held).load()!r:.1000}")
                        raise error from None
                    self.diverged = True
                if self.diverged:
                    return

    def _run_some(self, state: Any, run_engine: Callable[[Any], None], limit: int) -> None:
        __tracebackhide__ = True
        from hypothesis.errors import UnsatisfiedAssumption

        body, passed, failed = state.test, 0, False

        def counted(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            nonlocal passed, failed
            if passed >= limit and not failed:
                raise _Enough
            try:
                result = body(*args, **kwargs)
            except Exception as error:
                failed |= not isinstance(error, UnsatisfiedAssumption)
                raise
            passed += 1
            return result

        _replace_body(state, counted)
        try:
            run_engine(state)
        except _Enough:
            self.cut_short = True


def _replace_body(state: Any, body: Callable[..., Any]) -> None:
    state.test = wraps(state.test, updated=())(body)
    getattr(state, "_proxied_tests", {}).clear()  # made for the old body, if there were explicit examples


_pools: dict[tuple[str, tuple[str, ...]], Any] = {}


def store_utf8_table(folder: Path) -> None:
    """Hypothesis spends a second on finding out that UTF-8 encodes all but the surrogates, unless it has this file."""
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
