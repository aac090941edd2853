"""Comparing results, and agreement with an oracle."""

import copy
import math
import random
import re
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from hypothesis import strategies as st
from torch import nn

from caughtby.testing.oracle import Tolerance, assert_agree, assert_agree_on_all, assert_close

NAN, INF = math.nan, math.inf


def fails(text, kind=AssertionError):
    return pytest.raises(kind, match=re.escape(text))


@dataclass
class Pair:
    left: object
    right: object


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (0.1 + 0.2, 0.3),
        ([1, "a", None, INF], (1, "a", None, INF)),
        ({"a": Pair(1j, 2.0), "b": 0}, {"b": 0, "a": Pair(1j + 1e-12, 2.0)}),
        (np.float32(0.1), 0.1),
        (torch.tensor(3), 3),
        (torch.tensor([1.0, -INF]), np.array([1.000001, -INF], dtype=np.float32)),
        (torch.tensor([2, 1]), np.array([1, 2])[::-1]),
        (torch.tensor([1 + 1j]), torch.tensor([1 + 1.000001j])),
        (np.array(["a"], dtype="U5"), np.array(["a"])),
        (np.zeros((0, 2)), np.zeros((0, 2))),
    ],
)
def test_close_values_pass(actual, expected):
    assert_close(actual, expected)


@pytest.mark.parametrize(
    ("actual", "expected", "message"),
    [
        (1.0, 1.000001, "result is 1.0, not 1.000001"),
        (10**20, 10**20 + 1, "result is 1000"),
        (NAN, NAN, "result is nan, not nan"),
        (1.0, INF, "result is 1.0, not inf"),
        ([1], [1, 2], "result[1] is missing"),
        ({"a": 1, "b": 2}, {"a": 1}, "result['b'] is unexpected"),
        ({0: "a"}, ["a"], "result is {0: 'a'}, not ['a']"),
        ([Pair(1, [2])], [Pair(1, [3])], "result[0].right[0] is 2, not 3"),
        (np.ones(1), [1.0], "result is array([1.]), not [1.0]"),
        (np.ones((2, 1)), np.ones(2), "result has shape [2, 1], not [2]"),
        (torch.ones(1), np.ones(1), "result has dtype float32, not float64"),
        (np.array([0, 2**60]), np.array([0, 2**60 + 1]), f"result[1] is {2**60}, not {2**60 + 1} (1 of 2"),
        (torch.tensor([True]), torch.tensor([False]), "result[0] is True, not False"),
        (np.array([NAN]), np.array([NAN]), "result[0] is nan, not nan"),
        (torch.tensor([1.0]), torch.tensor([INF]), "result[0] is 1.0, not inf"),
        (torch.tensor([-INF]), torch.tensor([INF]), "result[0] is -inf, not inf"),
        (torch.tensor([1 + 1j]), torch.tensor([1 + 2j]), "result[0] is (1+1j), not (1+2j)"),
        (np.array([[0.5, 0, 0], [0, 0, 2]]), np.zeros((2, 3)), "result[1, 2] is 2.0, not 0.0 (2 of 6 differ"),
        (list(range(1, 9)), [0] * 8, "result[4] is 5, not 0\nand 3 more"),
    ],
)
def test_a_difference_is_located(actual, expected, message):
    with fails(message):
        assert_close(actual, expected)


@pytest.mark.parametrize(
    ("dtype", "near", "far"),
    [
        (torch.float64, 1e-10, 1e-9),
        (torch.float32, 2e-5, 1e-4),
        (torch.float16, 1e-2, 3e-2),
        (torch.bfloat16, 4e-2, 1e-1),
    ],
)
def test_the_tolerance_follows_the_dtype(dtype, near, far):
    one = torch.ones(2, dtype=dtype)
    assert_close(one + near, one)
    with fails("2 of 2 differ"):
        assert_close(one + far, one)


@pytest.mark.parametrize("kind", [float, np.array, torch.tensor])
def test_a_tolerance_can_be_chosen(kind):
    assert_close(kind(101.0), kind(100.0), tolerance=Tolerance(rtol=0.02, atol=0))
    assert_close(kind(NAN), kind(NAN), tolerance=Tolerance(equal_nan=True))
    with fails("is 101.0" if kind is float else "atol=0.02"):
        assert_close(kind(101.0), kind(100.0), tolerance=Tolerance(rtol=0, atol=0.02))
    with fails("is nan"):
        assert_close(kind(NAN), kind(0.0), tolerance=Tolerance(equal_nan=True))


@pytest.mark.parametrize("bound", [-1, NAN, INF])
def test_a_meaningless_tolerance_is_refused(bound):
    with fails("atol must be finite", ValueError):
        Tolerance(atol=bound)


def test_a_failure_shows_the_shrunk_input_and_the_difference():
    with fails("They disagree on ([0, 0]):\nresult[1] is missing"):
        assert_agree_on_all(lambda xs: sorted(set(xs)), sorted, st.lists(st.integers(0, 3)))


def test_exceptions_must_agree():
    def root(x):
        if x < 0:
            raise ValueError("negative")
        return x**0.5

    assert_agree_on_all(root, math.sqrt, st.integers(-9, 9), raises=ValueError)
    with fails("(-1):\nours returns, but the oracle raises ValueError"):
        assert_agree_on_all(lambda x: abs(x) ** 0.5, math.sqrt, st.integers(-9, 9), raises=ValueError)
    with fails("ours raises ValueError('negative'), but the oracle returns"):
        assert_agree(root, abs, -1, raises=ValueError)
    with fails("ours raises KeyError(0), but the oracle raises IndexError"):
        assert_agree({}.__getitem__, [].__getitem__, 0, raises=LookupError)


def test_raising_alike_is_not_enough():
    with pytest.raises(TypeError):
        assert_agree(math.sqrt, math.sqrt, "a mistake in the test")
    with fails("both raised on every input"):
        assert_agree_on_all(math.sqrt, math.sqrt, st.integers(-9, -1), raises=ValueError)


def test_an_unknown_option_is_refused():
    with fails("unknown option 'rtol'", TypeError):
        assert_agree(abs, abs, 1, rtol=0.1)


def test_each_side_gets_its_own_arguments():
    numbers, tensor = [1, 2], torch.zeros(1)
    assert_agree(list.pop, list.pop, numbers)
    with fails("result[0] is 1.0, not 0.0"):
        assert_agree(lambda x: x.add_(1), lambda x: x, tensor)
    assert (numbers, tensor.item()) == ([1, 2], 0)


def test_both_sides_draw_alike_and_leave_the_generators_alone():
    def draw():
        return random.random(), np.random.rand(), torch.rand(())

    def after(action):
        random.seed(1), np.random.seed(1), torch.manual_seed(1)
        action()
        return draw()

    assert after(lambda: assert_agree(draw, draw)) == after(lambda: None)


def test_gradients_of_arguments_are_compared():
    def detached(x):
        return x.exp() / x.exp().sum().detach()

    x = 2 * torch.arange(3.0, requires_grad=True)
    assert_agree(lambda x: x.exp() / x.exp().sum(), lambda x: x.softmax(0), x)
    assert_agree(detached, lambda x: x.softmax(0), x, gradients=False)
    for wrong in detached, lambda x: x.softmax(0).detach():
        with fails("the gradient of arguments[0]["):
            assert_agree(wrong, lambda x: x.softmax(0), x)
    with fails("pass gradients=False", ValueError):
        assert_agree(torch.exp, lambda x: np.exp(x.detach().numpy()), x)


def test_gradients_of_parameters_are_paired_by_name_or_by_value():
    ours, x = nn.Linear(3, 2), torch.ones(4, 3)
    for oracle in copy.deepcopy(ours), nn.Sequential(copy.deepcopy(ours)):
        assert_agree(ours.requires_grad_(), oracle, x)
        ours.bias.requires_grad_(False)
        with fails("the gradient of bias["):
            assert_agree(ours, oracle, x)
        with fails("the gradient of bias["):
            assert_agree(ours.forward, oracle.forward, x, modules=(ours, oracle))
    assert ours.weight.grad is None


def test_parameters_that_cannot_be_paired_are_named():
    ours, x = nn.Linear(3, 3), torch.ones(3)
    twin = copy.deepcopy(ours)
    for oracle, message in [
        (nn.Sequential(nn.Linear(3, 3)), "weight equals 0 of the oracle's parameters"),
        (nn.Sequential(twin, copy.deepcopy(twin)), "weight equals 2 of the oracle's parameters"),
        (nn.Sequential(twin, nn.PReLU()), "no parameter equals the oracle's 1.weight"),
    ]:
        with fails(message):
            assert_agree(ours, twin, x, modules=(ours, oracle))


def test_plain_values_need_neither_numpy_nor_torch():
    program = (
        "import sys; from caughtby.testing.oracle import assert_agree; assert_agree(abs, abs, -1.5); "
        "assert not {'numpy', 'torch'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
