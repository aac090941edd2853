"""Laws on how tensors are stored: their device, their dtype and their layout in memory."""

import torch
from torch import Tensor

from caughtby.testing.laws.cases import Case, law
from caughtby.testing.laws.other_device import OtherDevice
from caughtby.testing.laws.subject import NotApplicable, Subject, copies, outputs_in
from caughtby.testing.oracle.closeness import assert_none


@law
def runs_on_another_device(subject: Subject, case: Case) -> None:
    """Moved to a simulated second device, it leaves no tensor behind and gives the same outputs there."""
    module, inputs = subject.build().eval(), subject.draw(case.rows, case.length)
    expected = subject.run(module, inputs)  # first, so that anything it caches is on the CPU
    device = OtherDevice()
    device.move([*module.parameters(), *module.buffers(), inputs])
    with device:
        outputs = subject.run(module, inputs)
        in_training = subject.run(module.train(), inputs)
    for found in outputs, in_training:
        assert_none([f"{name} is on the CPU" for name, output in found.items() if not device.holds(output)])
    subject.assert_same(outputs, expected, "Another device changed the outputs")


@law
def runs_in_other_dtypes(subject: Subject, case: Case) -> None:
    """Converted to each of `dtypes`, it gives floats of that dtype and of about the same values."""
    if not subject.dtypes:
        raise NotApplicable("the subject lists no dtypes")
    module, inputs = subject.build().eval(), subject.draw(case.rows, case.length)
    expected = copies(subject.run(module, inputs))
    # From fine to coarse, as each conversion rounds the weights for good.
    for dtype in sorted(subject.dtypes, key=lambda dtype: torch.finfo(dtype).eps):
        converted = {name: x.to(dtype) if x.is_floating_point() else x for name, x in inputs.items()}
        problems = [
            f"{name} {problem}"
            for name, output in subject.run(module.to(dtype), converted).items()
            if expected[name].is_floating_point() and (problem := _fault(output, expected[name], dtype))
        ]
        assert_none(problems, f"In {dtype}:")


def _fault(output: Tensor, expected: Tensor, dtype: torch.dtype) -> str | None:
    if output.dtype != dtype:
        return f"has dtype {output.dtype}"
    finite = expected.isfinite()
    actual, wanted = output.detach()[finite].double(), expected.detach()[finite].double()
    # Only gross errors count: rounding grows with each layer, and many modules do some steps in float32.
    precision = max(torch.finfo(kind).eps for kind in (dtype, expected.dtype, torch.float32))
    error, size = (actual - wanted).abs().sum(), wanted.abs().clamp(min=1).sum()
    if not actual.isfinite().all():
        return "is not finite"
    return f"is off by {error / size:.2%} on average" if error > 4 * precision**0.5 * size else None


@law
def ignores_memory_layout(subject: Subject, case: Case) -> None:
    """Inputs that are slices of larger tensors give the same outputs."""
    module, inputs = subject.build().eval(), subject.draw(case.rows, case.length)
    expected = subject.run(module, inputs)
    outputs = outputs_in(subject.call(module, **{name: _scattered(x) for name, x in inputs.items()}))
    subject.assert_same(outputs, expected, "Inputs that are not contiguous changed the outputs")


def _scattered(tensor: Tensor) -> Tensor:
    """The same values, with gaps along every axis, so that no two axes can be viewed as one."""
    larger = tensor.new_zeros([2 * size + 1 for size in tensor.shape])
    return larger[(slice(1, None, 2),) * tensor.ndim].copy_(tensor)
