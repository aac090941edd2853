"""The simulated device beside torch's `meta`, on operations that need no values."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch

from caughtby.testing.laws.other_device import OTHER, OtherDevice

OPERATIONS = [
    "x + 1",
    "x + cpu",
    "cpu + x",
    "x * torch.tensor(2.0)",
    "x + torch.ones(2, 2)",
    "x + torch.ones(2, 2, device=x.device)",
    "x + torch.ones_like(x)",
    "torch.ones_like(x, device='cpu')",
    "torch.ones_like(cpu, device=x.device)",
    "x.new_zeros(2) + x",
    "x.new_tensor([1, 2])",
    "x.T.data",
    "x.split(1)[1]",
    "x.max(0).values",
    "x.to(torch.float64)",
    "cpu.to(x)",
    "cpu.to(x.device) + x",
    "cpu.to(device=x.device) + cpu",
    "cpu.to(x.dtype) + x",
    "cpu.type_as(x)",
    "cpu.expand_as(x)",
    "torch.as_tensor(cpu, device=x.device) + x",
    "torch.as_tensor(np.ones(2)) + x",
    "torch.cat([x, x])",
    "torch.cat([x, cpu])",
    "torch.where(cpu > 0, 0, x)",
    "torch.add(x, other=cpu)",
    "x.clone().copy_(cpu)",
    "x[torch.tensor([0])]",
    "x[:, np.array([0])]",
    "x.numpy()",
]


def outcome(operation, x, context, is_moved):
    try:
        with context:
            result = eval(operation, {"torch": torch, "np": np, "x": x, "cpu": torch.ones(2, 2)})
    except AssertionError, RuntimeError, TypeError:
        return "refused"
    return "moved" if is_moved(result) else "on the CPU"


@pytest.fixture
def device():
    return OtherDevice()


@pytest.fixture
def x(device):
    device.move(x := torch.eye(2))
    return x


@pytest.mark.parametrize("operation", OPERATIONS)
def test_it_acts_like_meta(operation, device, x):
    expected = outcome(operation, torch.eye(2, device="meta"), nullcontext(), lambda result: result.is_meta)
    assert outcome(operation, x, device, device.holds) == expected


def test_values_can_be_read(device, x):
    with device:
        assert (x.device, x.cpu().device) == (OTHER, torch.device("cpu"))
        assert (x.sum().item(), x.tolist(), x.cpu().numpy().trace()) == (2, [[1, 0], [0, 1]], 2)


def test_moved_indices_do_not_fit_a_tensor_on_the_cpu(device, x):
    with device, pytest.raises(AssertionError, match=r"__getitem__ got tensors on two devices: .* \[5\]"):
        torch.arange(5)[x.long()]
