"""Laws on which rows and positions an output may depend on."""

import random
from collections.abc import Iterator, Sequence
from itertools import cycle

import torch
from torch import Tensor, nn

from caughtby.testing.laws.cases import Case, law, law_of_one_case
from caughtby.testing.laws.subject import NotApplicable, Subject, copies, outputs_in
from caughtby.testing.oracle.closeness import assert_none
from caughtby.testing.oracle.gradients import Tensors, gradients_of


def _row(tensors: Tensors, row: int) -> Tensors:
    for name, tensor in tensors.items():
        if not tensor.ndim:
            raise NotApplicable(f"{name} is a single number, so it has no rows")
    return {name: tensor[row : row + 1] for name, tensor in tensors.items()}


def _positions(tensors: Tensors, names: Sequence[str], span: slice) -> Tensors:
    """The named tensors cut to these positions, and the others whole."""
    return tensors | {name: tensors[name][:, span] for name in names}


@law
def ignores_other_rows(subject: Subject, case: Case) -> None:
    """In eval mode, each row of a batch gets what it would get alone."""
    module, inputs = subject.build().eval(), subject.draw(case.rows, case.length)
    together = copies(subject.run(module, inputs))
    for row in range(case.rows):
        alone = subject.run(module, _row(inputs, row))
        subject.assert_same(_row(together, row), alone, f"Row {row} differs from what it gets alone")


@law
def ignores_padding(subject: Subject, case: Case) -> None:
    """A padded row gets what it would get without its padding, whatever that holds."""
    if not (padding := subject.padding):
        raise NotApplicable("the subject has no padding")
    module, inputs = subject.build().eval(), subject.draw_unpadded(case.rows, case.length + case.extra)
    mask = inputs[padding.mask]
    width = mask.shape[1]
    spans = []
    for row in range(case.rows):
        # The first row has the most padding, and where it may, some on each side.
        amount = min(random.randint(0, case.extra) if row else case.extra, width - 1)
        before = (random.randint(0, amount) if row else (amount + 1) // 2) if padding.left else 0
        spans.append(span := slice(before, before + width - amount))
        mask[row, : span.start] = mask[row, span.stop :] = padding.value

    padded = copies(subject.run(module, inputs))
    for row, span in enumerate(spans):
        alone = subject.run(module, _positions(_row(inputs, row), [padding.mask, *padding.hides], span))
        outputs = _row(padded, row)
        longer = [name for name in outputs if outputs[name].shape[1:2] != alone[name].shape[1:2]]
        complaint = f"Row {row}, with positions {span.start} to {span.stop - 1} of {width}, sees its padding"
        subject.assert_same(_positions(outputs, longer, span), alone, complaint)


@law
def ignores_the_future(subject: Subject, case: Case) -> None:
    """The outputs for the start of the `causal` inputs are the start of the outputs."""
    if not subject.causal:
        raise NotApplicable("the subject has no causal inputs")
    module, inputs = subject.build().eval(), subject.draw(case.rows, case.length + case.extra)
    past = slice(-case.extra)
    whole = copies(subject.run(module, inputs))
    expected = subject.run(module, _positions(inputs, subject.causal, past))
    complaint = f"The last {case.extra} positions changed earlier outputs"
    subject.assert_same(_positions(whole, list(whole), past), expected, complaint)


@law
def steps_equal_one_pass(subject: Subject, case: Case) -> None:
    """Fed to `step` in pieces, with another batch in between, inputs give the same outputs and gradients."""
    if not subject.step:
        raise NotApplicable("the subject has no step")
    module, inputs = subject.build().eval(), subject.draw(case.rows, case.length + case.extra)
    other = subject.draw(case.rows, case.length + case.extra)
    floats = {name: x.requires_grad_() for name, x in inputs.items() if x.is_floating_point()}
    leaves = floats | dict(module.named_parameters())

    pieces, state = [], None
    for span in _spans(inputs[subject.causal[0]].shape[1], case.extra):
        result, state = subject.step(module, state, **copies(_positions(inputs, subject.causal, span)))
        pieces.append(copies(outputs_in(result)))
        if len(pieces) == 1:  # this disturbs whatever is kept outside the state
            subject.step(module, None, **_positions(other, subject.causal, slice(case.extra + 1)))
    stepped = {name: torch.cat([piece[name] for piece in pieces], dim=1) for name in pieces[0]}
    whole = subject.run(module, inputs)
    subject.assert_same(stepped, whole, "Step by step, the outputs differ")
    found, expected = gradients_of(stepped, leaves), gradients_of(whole, leaves)
    subject.assert_same(found, expected, "Step by step, the gradients differ")


def _spans(length: int, size: int) -> Iterator[slice]:
    """Pieces of `size` positions and of one, by turns."""
    start, sizes = 0, cycle([size, 1])
    while start < length:
        yield slice(start, start := start + next(sizes))


@law_of_one_case
def uses_long_inputs_whole(subject: Subject, case: Case) -> None:
    """At a length of `long`, a change to the first, middle or last position of an input changes an output."""
    module, inputs = subject.build().eval(), subject.draw_unpadded(1, subject.long)
    short = subject.draw(1, 1)
    sequences = [name for name, x in inputs.items() if x.shape[1:2] != short[name].shape[1:2]]
    if not (varied := [name for name in sequences if (inputs[name] != inputs[name][:, :1]).any()]):
        raise NotApplicable("no input is a sequence of different values")
    before = _without_autograd(subject, module, inputs)
    problems = [f"{name} holds NaN" for name, output in before.items() if output.isnan().any()]
    for name in varied:
        length = inputs[name].shape[1]
        for position in 0, length // 2, length - 1:
            after = _without_autograd(subject, module, inputs | {name: _changed(inputs[name], position)})
            if all(torch.equal(after[output], before[output]) for output in before):
                problems.append(f"position {position} of the {length} in {name} changes no output")
    assert_none(problems, "With long inputs:")


@torch.no_grad()
def _without_autograd(subject: Subject, module: nn.Module, inputs: Tensors) -> Tensors:
    return copies(subject.run(module, inputs))


def _changed(sequence: Tensor, position: int) -> Tensor:
    """With another of its own values at this position, which is thus sure to be valid."""
    differs = (sequence != sequence[:, position, None]).reshape(sequence.shape[1], -1).any(dim=1)
    changed = sequence.clone()
    changed[:, position] = sequence[:, int(differs.nonzero()[0])]
    return changed
