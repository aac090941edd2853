"""What a test could assert about arrays, tensors, torch modules and gradients, the shortest first."""

import dataclasses
import math
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from caughtby.commands.explain.records import Check
from caughtby.commands.explain.worker.spelling import Speller, is_a, is_network, part_of

_FEW = 8  # numbers that a test can show without burying its point
_MOST_WRITTEN = 1000
_MOST_PARAMETERS = 200


class _Precision(NamedTuple):
    digits: int
    tolerance: str


# By the bytes in a number. A double's is wide, as models often take some steps in single precision.
_PRECISIONS = {
    8: _Precision(8, "rel=1e-5, abs=1e-6"),
    4: _Precision(6, "rel=1e-4, abs=1e-5"),
    2: _Precision(4, "rel=2e-2, abs=2e-2"),
}


class NumericChecker:
    def __init__(self, speller: Speller) -> None:
        self._speller = speller

    def array(self, subject: str, value: Any) -> Iterator[Check]:
        is_tensor, size = is_a(value, "torch", "Tensor"), math.prod(value.shape)
        shape = Check(f"{subject}.shape", f"== {tuple(value.shape)}")
        dtype = Check(f"{subject}.dtype", f"== {self._speller.spell(value.dtype)}")
        if is_tensor and value.is_meta:  # it has no values
            yield from (shape, dtype)
        elif size <= _MOST_WRITTEN and _is_exact(value):
            yield from (self._equal(f"{subject}.tolist()", value), shape, dtype)
        else:
            flat, items = subject if value.ndim == 1 else f"{subject}.flatten()", value.flatten()
            yield from (shape, dtype)
            if size > _FEW:
                yield self._equal(f"{flat}[:{_FEW}].tolist()", items[:_FEW])
                yield self._equal(f"{flat}[-{_FEW}:].tolist()", items[-_FEW:])
                yield self._equal(f"abs({subject}).sum().item()", abs(value).sum())
            if size <= _MOST_WRITTEN:
                yield self._equal(
                    *(f"{flat}.tolist()", items) if value.ndim else (f"{subject}.item()", value)
                )
        if is_tensor:
            yield Check(f"{subject}.device.type", f"== {value.device.type!r}")
            yield Check(f"{subject}.requires_grad", f"is {value.requires_grad}")

    def network(self, subject: str, value: Any) -> Iterator[Check]:
        """What holds whatever the weights are comes before the weights."""
        for template in (
            "{{part.training for part in {}.modules()}}",
            "sum(weight.numel() for weight in {}.parameters())",
            "{{weight.dtype for weight in {}.parameters()}}",
            "[name for name, weight in {}.named_parameters() if not weight.requires_grad]",
        ):
            yield self._holding(template, subject, value)
        tensors = chain(value.named_parameters(), value.named_buffers())
        for name, tensor in islice(tensors, _MOST_PARAMETERS):
            yield from self._summary(part_of(subject, name), tensor)

    def gradients(self, subject: str, value: Any) -> Iterator[Check]:
        """After a backward pass."""
        if is_network(value):
            template = "[name for name, weight in {}.named_parameters() if weight.grad is None]"
            yield self._holding(template, subject, value)
            for name, weight in islice(value.named_parameters(), _MOST_PARAMETERS):
                if weight.grad is not None:
                    yield from self._summary(f"{part_of(subject, name)}.grad", weight.grad)
        elif is_a(value, "torch", "Tensor") and value.is_leaf and value.requires_grad:
            yield Check(f"{subject}.grad", "is None" if value.grad is None else "is not None")
            yield from self.array(f"{subject}.grad", value.grad) if value.grad is not None else ()

    def _holding(self, template: str, subject: str, value: Any) -> Check:
        expected = eval(template.format("value"), {"value": value})
        return Check(template.format(subject), f"== {self._speller.spell(expected)}")

    def _summary(self, subject: str, tensor: Any) -> Iterator[Check]:
        if tensor.is_floating_point() and not tensor.is_meta:
            yield self._equal(f"{subject}.norm().item()", tensor.detach().norm())
        elif not tensor.is_meta:
            yield self._equal(f"{subject}.sum().item()", tensor.sum())

    def _equal(self, subject: str, array: Any) -> Check:
        """`array` is what the subject lists. Unless it is exact, it has one axis at most."""
        if _is_exact(array):
            return Check(subject, f"== {self._speller.spell(array.tolist())}")
        numbers = array.flatten().tolist()
        digits, tolerance = _PRECISIONS.get(array.dtype.itemsize, _PRECISIONS[2])
        rounded = [float(f"{number:.{digits}g}") for number in numbers]
        expected = self._speller.spell(rounded if array.ndim else rounded[0])
        nan = ", nan_ok=True" * any(map(math.isnan, numbers))
        return Check(subject, f"== {self._speller.module('pytest')}.approx({expected}, {tolerance}{nan})")


def _is_exact(array: Any) -> bool:
    """Even a float that looks round, such as 0.0, may come out otherwise after another order of sums."""
    return not any(isinstance(number, float) for number in array.flatten()[:1].tolist())


def differentiable(subject: str, value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The tensors in a result that a gradient can be sent back from, each with its expression."""
    parts: list[tuple[str, object]] = []
    if is_a(value, "torch", "Tensor"):
        if value.grad_fn is not None and not value.is_meta:
            yield subject, value
    elif dataclasses.is_dataclass(value):
        parts = [(f".{field.name}", getattr(value, field.name, None)) for field in dataclasses.fields(value)]
    elif isinstance(value, list | tuple):
        parts = [(f"[{index}]", item) for index, item in enumerate(value[:_FEW])]
    elif type(value) is dict:
        parts = [(f"[{key!r}]", item) for key, item in value.items() if isinstance(key, str)]
    for access, part in parts if depth < 3 else ():
        yield from differentiable(subject + access, part, depth + 1)
