"""Records, replays or cuts short the examples of one property test.

With a fixed seed a test gets the same examples for as long as it passes and rejects the same ones. Drawing
them costs far more than running them, so the survey records them and mutants replay them.

`state` is Hypothesis's StateForActualGivenExecution throughout.
"""

import dataclasses
import enum
import io
import pickle
import time
import types
from collections.abc import Callable
from functools import wraps
from typing import Any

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


@dataclasses.dataclass
class Examples:
    used: bool = False  # the test ran Hypothesis
    cut_short: bool = False
    diverged: bool = False  # a replay went differently, so it says nothing
    failed_at: int = -1  # among the replayed examples; -1 if it failed on an explicit one
    body_seconds: float = 0.0

    def record(
        self, state: Any, run: Callable[[Any], None], held: list[object], source_ran: Callable[[], bool]
    ) -> list[Example] | None:
        """Runs the test as usual. None if its examples cannot be replayed."""
        from hypothesis.control import current_build_context
        from hypothesis.errors import UnsatisfiedAssumption

        body, examples, size, replayable = state.test, list[Example](), 0, True
        places = {id(value): index for index, value in enumerate(held)}

        def recorded(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            nonlocal replayable, size
            buffer = io.BytesIO()
            if replayable:
                try:
                    _PlainPickler(buffer, places).dump(
                        {name: kwargs[name] for name in state.stuff.given_kwargs}
                    )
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

        source_ran()
        _replace_body(state, recorded)
        run(state)
        return examples if replayable and not source_ran() else None

    def replay(self, state: Any, examples: list[Example], held: list[object]) -> None:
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
                returned = state.test(
                    *state.stuff.args, **state.stuff.kwargs, **_Unpickler(pickled, held).load()
                )
            except UnsatisfiedAssumption:
                return True
            # Hypothesis objects to the one in its own way, and steers by the other.
            self.diverged |= returned is not None or bool(context.data.target_observations)
            return False

        state.ever_executed = True
        context = BuildContext(ConjectureData.for_choices([]), wrapped_test=state.wrapped_test)
        with local_settings(state.settings), deterministic_PRNG(), context:
            reseed, _ = get_seeder_and_restorer(0)
            for index, (pickled, rejected) in enumerate(examples):
                try:
                    self.diverged = is_rejected(pickled) != rejected or self.diverged
                except BaseException as error:
                    try:
                        is_rejected(pickled)  # as Hypothesis does, make sure that it fails again
                    except BaseException:
                        self.failed_at = index
                        error.add_note(f"Failing test case: {_Unpickler(pickled, held).load()!r:.1000}")
                        raise error from None
                    self.diverged = True
                if self.diverged:
                    return

    def run_some(self, state: Any, run: Callable[[Any], None], limit: int) -> None:
        """The first few of the examples that a full run has. A lower max_examples would draw others."""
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
            except BaseException as error:
                failed |= not isinstance(error, UnsatisfiedAssumption)
                raise
            passed += 1
            return result

        _replace_body(state, counted)
        try:
            run(state)
        except _Enough:
            self.cut_short = True


class _Enough(BaseException):
    """Hypothesis lets a BaseException through."""


def _replace_body(state: Any, body: Callable[..., Any]) -> None:
    state.test = wraps(state.test, updated=())(body)
    getattr(state, "_proxied_tests", {}).clear()  # made for the old body, if there were explicit examples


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
    """For what this run's survey wrote, which ends with the run. No cache is ever unpickled."""

    def __init__(self, pickled: bytes, held: list[object]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._held = held

    def persistent_load(self, index: int) -> object:
        return self._held[index]
