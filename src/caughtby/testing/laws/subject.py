"""What the laws need to know of a module."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import torch
from torch import Tensor, nn

from caughtby.testing.oracle.closeness import USUAL, Tolerance, assert_none, named_differences
from caughtby.testing.oracle.gradients import Tensors
from caughtby.testing.oracle.nested import tensors_in


class NotApplicable(ValueError):
    """The subject lacks what this law is about."""


@dataclass(frozen=True)
class Padding:
    """The input named `mask`, [rows, length], holds `value` where the inputs named in `hides` are padding."""

    mask: str
    _: KW_ONLY
    hides: Sequence[str]
    value: bool = False  # as in transformers; torch.nn marks padding with True
    left: bool = False  # whether padding may also come first


def _forward(module: nn.Module, **inputs: Tensor) -> object:
    return module(**inputs)


def _load_state_dict(module: nn.Module, state: Tensors) -> object:
    return module.load_state_dict(state)


@dataclass(frozen=True)
class Subject:
    """A module and one way to call it. Inputs and outputs are [rows, ...], or [rows, length, ...].

    The laws seed the global generators, which `build` and `inputs` should draw from and never seed.
    """

    build: Callable[[], nn.Module]
    inputs: Callable[[int, int], Mapping[str, Tensor]]  # from rows and length
    _: KW_ONLY
    call: Callable[..., object] = _forward  # (module, **inputs)
    padding: Padding | None = None
    causal: Sequence[str] = ()  # the inputs whose positions are the outputs' time steps
    step: Callable[..., tuple[object, Any]] | None = None  # (module, state, **inputs) to (outputs, state)
    load: Callable[[Any, Tensors], object] = _load_state_dict
    frozen: Sequence[str] = ()  # patterns for the parameters that are meant to get no gradient
    preset: Sequence[str] = ()  # and for those that are meant to start from a formula
    dtypes: Sequence[torch.dtype] = (torch.float64, torch.float32, torch.bfloat16, torch.float16)
    long: int = 600
    tolerance: Tolerance = USUAL
    examples: int = 10

    def __post_init__(self) -> None:
        if isinstance(self.build, nn.Module):
            raise TypeError("build must be a function that makes a new module, not a module")
        hides = self.padding.hides if self.padding else ()
        lists = {"causal": self.causal, "frozen": self.frozen, "preset": self.preset, "hides": hides}
        for field, names in lists.items():
            if isinstance(names, str):
                raise TypeError(f"{field} must be a list of names: write [{names!r}]")
        if self.padding and not hides:
            raise ValueError("hides must name the inputs that the mask is for")
        if self.step and not self.causal:
            raise ValueError("step needs causal, which names the inputs to feed in pieces")
        if self.examples < 0:
            raise ValueError(f"examples must not be negative, got {self.examples}")

    def draw(self, rows: int, length: int) -> Tensors:
        """New inputs."""
        inputs = dict(self.inputs(rows, length))
        padded = [self.padding.mask, *self.padding.hides] if self.padding else []
        if unknown := [name for name in [*self.causal, *padded] if name not in inputs]:
            raise ValueError(f"{unknown[0]!r} is not among the inputs, which are {list(inputs)}")
        for name, tensor in inputs.items():
            if not isinstance(tensor, Tensor) or tensor.shape[:1] != (rows,):
                raise ValueError(f"the input {name!r} must be a tensor of {rows} rows; `call` can add others")
        return inputs

    def draw_unpadded(self, rows: int, length: int) -> Tensors:
        """New inputs, whose mask hides nothing."""
        inputs = self.draw(rows, length)
        if padding := self.padding:
            inputs[padding.mask] = torch.full_like(inputs[padding.mask], not padding.value)
        return inputs

    def run(self, module: nn.Module, inputs: Tensors) -> Tensors:
        """The outputs for a copy of the inputs, so that a module that changes them breaks only that law."""
        return outputs_in(self.call(module, **copies(inputs)))

    def assert_same(self, actual: Tensors, expected: Tensors, complaint: str) -> None:
        __tracebackhide__ = True
        assert_none(named_differences(actual, expected, self.tolerance), f"{complaint}:")


def outputs_in(result: object) -> Tensors:
    """The tensors of a result, by names such as `output[0]`."""
    if not (outputs := dict(tensors_in(result, "output"))):
        raise TypeError(f"the call must give a tensor, or a container of some, got {result!r:.100}")
    return outputs


def copies(tensors: Mapping[str, Tensor]) -> Tensors:
    return {name: tensor.clone() for name, tensor in tensors.items()}
