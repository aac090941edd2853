"""Records, replays or cuts short the examples of one property test.

With a fixed seed a test gets the same examples for as long as it passes and rejects the same ones. Drawing
them costs far more than running them, so the survey records them and mutants replay them.
"""

import dataclasses
import enum
import io
import pickle
import types
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import Any

from caughtby.worker.compat.hypothesis import Given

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


def record(
    given: Given, held: list[object], source_ran: Callable[[], bool]
) -> tuple[list[Example] | None, float]:
    """Runs the test as usual. Gives its examples, if they can be replayed, and the seconds of its body."""
    __tracebackhide__ = True
    from hypothesis.errors import UnsatisfiedAssumption

    examples, size, seconds, replayable = list[Example](), 0, 0.0, True
    places = {id(value): index for index, value in enumerate(held)}

    def recorded(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        nonlocal replayable, size, seconds
        buffer = io.BytesIO()
        if replayable:
            try:
                _PlainPickler(buffer, places).dump({name: kwargs[name] for name in given.strategies})
            except Exception:
                replayable = False
            size += buffer.tell()
            # If the strategies run the source, a mutant changes the examples.
            replayable &= not source_ran() and size < MAX_RECORDING_BYTES
        started, rejected = perf_counter(), False
        try:
            return given.body(*args, **kwargs)
        except UnsatisfiedAssumption:
            rejected = True
            raise
        finally:
            seconds += perf_counter() - started
            if replayable:
                examples.append((buffer.getvalue(), rejected))
                replayable = not given.is_steered()
                source_ran()

    source_ran()
    given.draw_and_run(recorded)
    return examples if replayable and not source_ran() else None, seconds


def replay(given: Given, examples: list[Example], held: list[object]) -> bool:
    """Raises what the test's body raises, and nothing else. False if the replay proves nothing."""
    __tracebackhide__ = True
    try:
        with given.replaying():
            for pickled, rejected in examples:
                ending = _run_example(given, pickled, held)
                if ending != ("rejected" if rejected else "passed"):
                    break
            else:
                return True
            # As Hypothesis does, make sure that it fails again.
            if isinstance(ending, str) or isinstance(_run_example(given, pickled, held), str):
                return False
            ending.add_note(f"Failing test case: {_Unpickler(pickled, held).load()!r:.1000}")
    except Exception:
        return False
    raise ending


def _run_example(given: Given, pickled: bytes, held: list[object]) -> str | BaseException:
    __tracebackhide__ = True
    from hypothesis.errors import UnsatisfiedAssumption

    with given.example(_Unpickler(pickled, held).load()) as (args, kwargs):
        try:
            returned = given.body(*args, **kwargs)
        except UnsatisfiedAssumption:
            return "rejected"
        except BaseException as error:
            return error
    # Hypothesis objects to the one in its own way, and draws otherwise after the other.
    return "unusual" if returned is not None or given.is_steered() else "passed"


def run_some(given: Given, limit: int) -> None:
    """The first few of the examples that a full run has. A lower max_examples would draw others."""
    __tracebackhide__ = True
    from hypothesis.errors import UnsatisfiedAssumption

    passed, failed = 0, False

    def counted(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        nonlocal passed, failed
        if passed >= limit and not failed:
            raise _Enough
        try:
            result = given.body(*args, **kwargs)
        except BaseException as error:
            failed |= not isinstance(error, UnsatisfiedAssumption)
            raise
        passed += 1
        return result

    with suppress(_Enough):
        given.draw_and_run(counted)


class _Enough(BaseException):
    """Hypothesis lets a BaseException through."""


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
