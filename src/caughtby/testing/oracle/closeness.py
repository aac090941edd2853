"""Whether two results are the same but for rounding, and if not, where they differ."""

import cmath
import reprlib
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from caughtby.testing.oracle.nested import is_tensor, parts

MAX_SHOWN = 5
# About two thirds of the digits of each type: the last third is left to rounding.
BY_DTYPE = {
    "float64": 1e-10,
    "complex128": 1e-10,
    "float32": 2e-5,
    "complex64": 2e-5,
    "float16": 1e-2,
    "bfloat16": 4e-2,
}


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    """Floats are close if |actual - expected| <= atol + rtol * |expected|. None follows the dtype."""

    rtol: float | None = None
    atol: float | None = None
    equal_nan: bool = False

    def __post_init__(self) -> None:
        for name, bound in ("rtol", self.rtol), ("atol", self.atol):
            if bound is not None and not 0 <= bound < cmath.inf:
                raise ValueError(f"{name} must be finite and not negative, got {bound}")

    def bounds(self, dtype: str) -> tuple[float, float]:
        """`rtol` and `atol` for a floating dtype."""
        usual = BY_DTYPE[dtype]
        return usual if self.rtol is None else self.rtol, usual if self.atol is None else self.atol


USUAL = Tolerance()
EXACT = Tolerance(rtol=0, atol=0, equal_nan=True)


def assert_close(
    actual: object, expected: object, *, tolerance: Tolerance = USUAL, name: str = "result"
) -> None:
    """Floats must be close, and all else equal: structure, shapes, dtypes and other values."""
    __tracebackhide__ = True
    assert_none(list(differences(actual, expected, tolerance, name)))


def assert_none(problems: list[str], heading: str = "") -> None:
    """Fails with the first few of these, if there are any."""
    __tracebackhide__ = True
    if problems:
        more = [f"and {len(problems) - MAX_SHOWN} more"] if len(problems) > MAX_SHOWN else []
        raise AssertionError("\n".join(filter(None, [heading, *problems[:MAX_SHOWN], *more])))


def differences(actual: Any, expected: Any, tolerance: Tolerance, path: str) -> Iterator[str]:
    """A line for each part of the two that differs."""
    ours, theirs = parts(actual), parts(expected)
    if _is_array(actual) and _is_array(expected):
        if problem := _array_difference(actual, expected, tolerance):
            yield f"{path}{problem}"
    elif ours is not None and theirs is not None and _kind(actual) == _kind(expected):
        for step in ours | theirs:
            if step in ours and step in theirs:
                yield from differences(ours[step], theirs[step], tolerance, path + step)
            else:
                yield f"{path}{step} is {'unexpected' if step in ours else 'missing'}"
    elif not _same_value(actual, expected, tolerance):
        yield f"{path} is {reprlib.repr(actual)}, not {reprlib.repr(expected)}"


def named_differences(
    actual: Mapping[str, Any], expected: Mapping[str, Any], tolerance: Tolerance, prefix: str = ""
) -> list[str]:
    """The differences of each value, under its name."""
    return [
        line
        for name in {**actual, **expected}
        for line in differences(actual.get(name), expected.get(name), tolerance, prefix + name)
    ]


def _kind(container: object) -> str:
    if isinstance(container, Mapping):
        return "mapping"
    return "sequence" if isinstance(container, list | tuple) else "record"


def _is_array(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return is_tensor(value) or (numpy is not None and isinstance(value, numpy.ndarray | numpy.generic))


def _same_value(actual: Any, expected: Any, tolerance: Tolerance) -> bool:
    if any(_is_array(value) and value.ndim for value in (actual, expected)):
        return False
    dtypes = [_dtype(value) for value in (actual, expected) if _is_array(value)]
    actual, expected = (value.item() if _is_array(value) else value for value in (actual, expected))
    if not (isinstance(actual, float | complex) and isinstance(expected, float | complex)):
        return bool(actual == expected)
    if not (cmath.isfinite(actual) and cmath.isfinite(expected)):
        return actual == expected or (tolerance.equal_nan and cmath.isnan(actual) and cmath.isnan(expected))
    rtol, atol = tolerance.bounds(dtypes[0] if dtypes else "float64")
    return abs(actual - expected) <= atol + rtol * abs(expected)


def _dtype(array: Any) -> str:
    if is_tensor(array):
        return str(array.dtype).removeprefix("torch.")
    return "str" if array.dtype.kind == "U" else str(array.dtype)


def _array_difference(actual: Any, expected: Any, tolerance: Tolerance) -> str | None:
    if tuple(actual.shape) != tuple(expected.shape):
        return f" has shape {list(actual.shape)}, not {list(expected.shape)}"
    if (dtype := _dtype(actual)) != _dtype(expected):
        return f" has dtype {dtype}, not {_dtype(expected)}"

    # numpy and torch spell all that follows alike.
    if is_tensor(actual) or is_tensor(expected):
        library = sys.modules["torch"]
        actual, expected = (
            array.detach().cpu() if is_tensor(array) else library.tensor(array.copy())
            for array in (actual, expected)
        )
    else:
        library = sys.modules["numpy"]
    shape = tuple(actual.shape)
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    unequal = actual != expected
    if not unequal.any():
        return None

    wrong, allowed = library.argwhere(unequal)[:, 0], ""
    worst = 0
    if dtype in BY_DTYPE:
        rtol, atol = tolerance.bounds(dtype)
        wide = library.complex128 if "complex" in dtype else library.float64
        ours, theirs = (library.asarray(array[wrong], dtype=wide) for array in (actual, expected))
        finite = library.isfinite(ours) & library.isfinite(theirs)
        excess = library.full_like(abs(ours), cmath.inf)
        excess[finite] = abs(ours[finite] - theirs[finite]) - atol - rtol * abs(theirs[finite])
        if tolerance.equal_nan:
            excess[library.isnan(ours) & library.isnan(theirs)] = 0
        if not (excess > 0).any():
            return None
        wrong, worst = wrong[excess > 0], excess[excess > 0].argmax()
        allowed = f" by more than rtol={rtol:g}, atol={atol:g}" if rtol or atol else ""
    at = int(wrong[worst])
    ours, theirs = (array[at : at + 1].tolist()[0] for array in (actual, expected))
    return f"{_index(at, shape)} is {ours!r}, not {theirs!r} ({len(wrong)} of {len(actual)} differ{allowed})"


def _index(position: int, shape: tuple[int, ...]) -> str:
    """Such as `[1, 0]`, from a position in the flattened array."""
    index: list[int] = []
    for size in reversed(shape):
        position, remainder = divmod(position, size)
        index.insert(0, remainder)
    return str(index) if index else ""
