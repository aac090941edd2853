"""What `explain` and `learn` need from Python and pytest that is private, or easy to get wrong."""

import dis
import inspect
import sys
from annotationlib import Format
from collections.abc import Callable
from types import TracebackType
from typing import Any


def signature(function: Callable[..., object], *, follow_wrapped: bool = True) -> inspect.Signature:
    """Evaluates no annotation, as one may name what only a type checker imports."""
    return inspect.signature(function, follow_wrapped=follow_wrapped, annotation_format=Format.STRING)


def is_at_raise(entry: TracebackType) -> bool:
    """Whether this entry of a traceback stands at a `raise` or `assert` statement."""
    return dis.opname[entry.tb_frame.f_code.co_code[entry.tb_lasti]] == "RAISE_VARARGS"


def stop_rewriting_assertions() -> None:
    """Pytest's importer reads each file itself, so it would pass over a loader that serves other text."""
    if "pytest" in sys.modules:
        importer = _rewriting_importer()
        sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, importer)]


def mismatches() -> list[str]:
    """What this module relies on and does not find."""
    missing = []
    try:
        _rewriting_importer()
    except ImportError:
        missing.append("pytest has no _pytest.assertion.rewrite.AssertionRewritingHook")
    try:
        raise LookupError
    except LookupError as error:
        if not (error.__traceback__ and is_at_raise(error.__traceback__)):
            missing.append("Python does not compile `raise` to RAISE_VARARGS")
    return missing


def _rewriting_importer() -> Any:
    from _pytest.assertion.rewrite import AssertionRewritingHook

    return AssertionRewritingHook
