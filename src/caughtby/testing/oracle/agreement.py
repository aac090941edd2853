"""Running our code and an oracle on the same arguments."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.testing.oracle.closeness import USUAL, Tolerance, assert_none, differences, named_differences
from caughtby.testing.oracle.nested import tensors_in
from caughtby.testing.oracle.seeding import seeded

type Function = Callable[..., object]
type Errors = type[Exception] | tuple[type[Exception], ...]


class Options(TypedDict, total=False):
    """`raises`: the exceptions that count as an answer. Any other fails the test, even if both raise it.

    `modules`: the two torch modules whose parameters' gradients to compare, if not the functions themselves.
    """

    tolerance: Tolerance
    raises: Errors
    gradients: bool
    modules: tuple[Any, Any]


@dataclass
class _Call:
    arguments: tuple[object, ...]
    result: object = None
    error: Exception | None = None

    def __str__(self) -> str:
        return f"raises {self.error!r}" if self.error else "returns"


def assert_agree(ours: Function, oracle: Function, *arguments: object, **options: Unpack[Options]) -> None:
    """Both give the same result and gradients, or raise the same kind of exception.

    Each gets its own copy of the arguments, and the global generators in the same state.
    """
    __tracebackhide__ = True
    _compare(ours, oracle, arguments, options)


def assert_agree_on_all(
    ours: Function,
    oracle: Function,
    *strategies: st.SearchStrategy[object],
    examples: int = 100,
    **options: Unpack[Options],
) -> None:
    """`assert_agree` with an argument from each strategy. A failure shows the simplest arguments found."""
    __tracebackhide__ = True
    returned = False

    # With a database, every use of this function would share one entry.
    @settings(max_examples=examples, deadline=None, database=None, report_multiple_bugs=False)
    @given(st.tuples(*strategies))
    def agree(arguments: tuple[object, ...]) -> None:
        __tracebackhide__ = True
        nonlocal returned
        returned |= _compare(ours, oracle, arguments, options)

    agree()
    if not returned:
        raise AssertionError("both raised on every input, so no result was compared")


def _compare(ours: Function, oracle: Function, arguments: tuple[object, ...], options: Options) -> bool:
    """Whether they returned."""
    __tracebackhide__ = True
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option {min(unknown)!r}; arguments for the two functions go by position")
    raises, tolerance = options.get("raises", ()), options.get("tolerance", USUAL)
    actual, expected = _call(ours, arguments, raises), _call(oracle, arguments, raises)
    if actual.error or expected.error:
        same = expected.error and isinstance(actual.error, type(expected.error))
        problems = [] if same else [f"ours {actual}, but the oracle {expected}"]
    else:
        problems = list(differences(actual.result, expected.result, tolerance, "result"))
        if not problems and options.get("gradients", True):
            modules = options.get("modules") or _as_modules(ours, oracle)
            problems = _gradient_differences(actual, expected, modules, tolerance)
    if problems:
        assert_none(problems, f"They disagree on ({', '.join(f'{value!r:.500}' for value in arguments)}):")
    return not actual.error


def _call(function: Function, arguments: tuple[object, ...], raises: Errors) -> _Call:
    __tracebackhide__ = True
    # deepcopy refuses a tensor that was computed with gradients, so it is handed the copies.
    copies = {
        id(tensor): tensor.detach().clone().requires_grad_(tensor.requires_grad)
        for _, tensor in tensors_in(arguments)
    }
    call = _Call(copy.deepcopy(arguments, copies))
    try:
        with seeded(0):
            call.result = function(*call.arguments)
    except raises as error:
        call.error = error
    return call


def _as_modules(ours: Function, oracle: Function) -> tuple[Any, Any] | None:
    are_modules = [hasattr(function, "named_parameters") for function in (ours, oracle)]
    return (ours, oracle) if all(are_modules) else None


def _gradient_differences(
    actual: _Call, expected: _Call, modules: tuple[Any, Any] | None, tolerance: Tolerance
) -> list[str]:
    mine, theirs = (
        {path: tensor for path, tensor in tensors_in(call.arguments, "arguments") if tensor.requires_grad}
        for call in (actual, expected)
    )
    if not (mine or theirs or modules):
        return []
    from caughtby.testing.oracle.gradients import gradients_of, paired_parameters

    if modules:
        my_parameters, their_parameters = paired_parameters(*modules)
        mine, theirs = mine | my_parameters, theirs | their_parameters
    if theirs and not any(tensor.requires_grad for _, tensor in tensors_in(expected.result)):
        raise ValueError("the oracle's result has no gradient to compare with: pass gradients=False")
    found, wanted = gradients_of(actual.result, mine), gradients_of(expected.result, theirs)
    return named_differences(found, wanted, tolerance, "the gradient of ")
