"""Describes a failed test briefly. Pytest's own report would take longer than the test did."""

import os
import traceback
from collections.abc import Sequence

import pytest

from caughtby.engine.protocol import Failed

MAX_MESSAGE = 3000
_ASSERTIONS = ("DocTestFailure", "MultipleDoctestFailures")
_NEVER_BY_CHANCE = (TypeError, AttributeError, NameError)


def describe(test: str, error: BaseException | None, text: str, tree: str, mutated: Sequence[str]) -> Failed:
    """`text` stands in where pytest failed a test with no exception, as for a strict xfail."""
    if error is None:
        return Failed(test, "assertion", printable(text[:MAX_MESSAGE]))
    whole = error
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    ours = [
        (os.path.normpath(code.co_filename)[len(tree) + 1 :].replace("\\", "/"), code.co_name)
        for code in codes
        if code.co_filename.startswith(tree)
    ]
    in_mutant = [name for path, name in ours if path in mutated]
    asserted = (
        isinstance(error, AssertionError | pytest.fail.Exception) or type(error).__name__ in _ASSERTIONS
    )
    lines = [f"{type(error).__name__}: {_text(error)}".removesuffix(": "), *getattr(whole, "__notes__", ())]
    lines += [
        f"in {name} ({path})" for path, name in ours[-1:]
    ]  # no line number, which a cache would outlive
    return Failed(
        test,
        "assertion" if asserted else "crash",
        printable("\n".join(str(line)[:MAX_MESSAGE] for line in lines).replace(tree, ".")),
        steady=bool(in_mutant) and isinstance(error, _NEVER_BY_CHANCE),
        at_import="<module>" in in_mutant,
    )


def printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _text(error: BaseException) -> str:
    try:
        first = getattr(error, "failures", [error])[0] if type(error).__name__ in _ASSERTIONS else None
        if first is not None and hasattr(first, "got"):
            return f"{first.example.source.strip()} gave {first.got!r}, not {first.example.want!r}"
        return str(error)
    except Exception:
        return "(it cannot be printed)"
