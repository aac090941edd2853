"""Gradients of two results, in a form that can be compared."""

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from caughtby.testing.oracle.nested import tensors_in

type Tensors = dict[str, Tensor]


def gradients_of(result: object, leaves: Mapping[str, Tensor]) -> Tensors:
    """The gradient, for each leaf, of a weighted sum of the result. It is zero where none arrives.

    The weights are random, as the plain sum of a softmax is constant. They depend only on each tensor's
    place and shape, so two results get the same.
    """
    outputs, weights = [], []
    for place, (_, output) in enumerate(sorted(tensors_in(result), key=lambda found: found[0])):
        if output.requires_grad:
            generator = torch.Generator().manual_seed(place)
            weight = torch.randn(output.shape, generator=generator, dtype=output.dtype)
            outputs.append(output)
            # A loss keeps its own gradient, and so the meaning of a tolerance.
            weights.append((weight if output.ndim else torch.ones_like(weight)).to(output.device))
    found = {name: torch.zeros_like(leaf) for name, leaf in leaves.items()}
    wanted = {name: leaf for name, leaf in leaves.items() if leaf.requires_grad}
    if outputs and wanted:
        computed = torch.autograd.grad(outputs, list(wanted.values()), weights, allow_unused=True)
        found |= {
            name: grad.to_dense() for name, grad in zip(wanted, computed, strict=True) if grad is not None
        }
    return found


def paired_parameters(ours: nn.Module, oracle: nn.Module) -> tuple[Tensors, Tensors]:
    """Both modules' parameters, under our names: paired by name if the names are the same, else by value."""
    mine: Tensors = dict(ours.named_parameters())
    theirs: Tensors = dict(oracle.named_parameters())
    if mine.keys() == theirs.keys():
        return mine, theirs

    def values(parameter: Tensor) -> tuple[object, ...]:
        return parameter.shape, *parameter.flatten()[:64].tolist()

    names = defaultdict(list)
    for name, parameter in theirs.items():
        names[values(parameter)].append(name)
    paired = {}
    for name, parameter in mine.items():
        if len(equal := names.pop(values(parameter), [])) != 1:
            raise AssertionError(
                f"{name} equals {len(equal)} of the oracle's parameters, not one: "
                "give the two the same weights, and make each parameter different"
            )
        paired[name] = theirs[equal[0]]
    if names:
        raise AssertionError(f"no parameter equals the oracle's {next(iter(names.values()))[0]}")
    return mine, paired
