"""Describes a failed test briefly. Pytest's own report would take longer than the test did."""

import inspect
import os
import traceback
from collections.abc import Container
from types import FrameType

import pytest

import caughtby
from caughtby.engine.messages import Failed

MAX_MESSAGE = 3000
_ASSERTIONS = ("DocTestFailure", "MultipleDoctestFailures")
_WORKER = os.path.join(os.path.dirname(caughtby.__file__), "worker", "")


def describe(test: str, error: BaseException | None, text: str, tree: str, edited: Container[str]) -> Failed:
    """`text` stands in where pytest failed a test with no exception, as for a strict xfail."""
    if error is None:
        return Failed(test, "assertion", printable(_shortened(text)))
    notes, error = getattr(error, "__notes__", ())[:1], _first(error)
    codes = [frame.f_code for frame in _frames(error) if frame.f_code.co_filename.startswith(tree)]
    places = [
        (os.path.normpath(code.co_filename)[len(tree) + 1 :].replace("\\", "/"), code.co_name)
        for code in codes
    ]
    asserted = (
        isinstance(error, AssertionError | pytest.fail.Exception) or type(error).__name__ in _ASSERTIONS
    )
    lines = [f"{type(error).__name__}: {_text(error)}".removesuffix(": "), *notes]
    lines += [f"in {name} ({path})" for path, name in places[-1:]]
    return Failed(
        test,
        "assertion" if asserted else "crash",
        printable("\n".join(_shortened(str(line)) for line in lines).replace(tree, ".")),
        at_import=any(path in edited and name == "<module>" for path, name in places),
    )


def is_ours(error: BaseException, tree: str, *, in_hook: bool) -> bool:
    """Whether caughtby raised it, or, for an error that stopped pytest, caused it with no project code."""
    frames = _frames(_first(error))
    if not frames or isinstance(error, RecursionError | MemoryError) or _WORKER.startswith(tree + os.sep):
        return False
    codes = [frame.f_code for frame in frames]
    if in_hook and not any(code.co_filename.startswith(tree) for code in codes):
        return any(code.co_filename.startswith(_WORKER) for code in codes[-3:])
    # A function of ours that takes *args only passes a call on, and its caller chose the arguments.
    return codes[-1].co_filename.startswith(_WORKER) and not codes[-1].co_flags & inspect.CO_VARARGS


def printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _first(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _frames(error: BaseException) -> list[FrameType]:
    return [frame for frame, _ in traceback.walk_tb(error.__traceback__)]


def _text(error: BaseException) -> str:
    try:
        first = getattr(error, "failures", [error])[0] if type(error).__name__ in _ASSERTIONS else None
        if first is not None and hasattr(first, "got"):
            return f"{first.example.source.strip()} gave {first.got!r}, not {first.example.want!r}"
        return str(error)
    except Exception:
        return "(it cannot be printed)"


def _shortened(text: str) -> str:
    return text if len(text) <= MAX_MESSAGE else f"{text[:MAX_MESSAGE]}... (cut)"
