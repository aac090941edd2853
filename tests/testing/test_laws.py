"""Each law holds for a small sound module, and fails for each way to break it."""

import copy
import re
from dataclasses import replace

import pytest
import torch
from torch import nn

from caughtby.testing import laws


class RunningSum(nn.Module):
    """Each output is a function of the sum of the unmasked inputs so far."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(3, 3), nn.Tanh(), nn.Dropout(0.5), nn.Linear(3, 3))
        self.register_buffer("scale", torch.full((3,), 0.5))

    def sums(self, x, mask):
        return (x * self.scale * mask[..., None]).cumsum(1)

    def forward(self, x, mask):
        return self.layers(self.sums(x, mask))


def inputs(rows, length):
    return {"x": torch.randn(rows, length, 3), "mask": torch.ones(rows, length, dtype=torch.bool)}


def step(module, total, x, mask):
    sums = module.sums(x, mask) + (0 if total is None else total)
    return module.layers(sums), sums[:, -1:]


SOUND = laws.Subject(
    RunningSum,
    inputs,
    padding=laws.Padding("mask", hides=["x"], left=True),
    causal=["x", "mask"],
    step=step,
)


class TestASoundModule(laws.Suite):
    subject = SOUND


def test_the_suite_has_every_law():
    names = {name for name in laws.__all__ if name.islower()} - {"cases"}
    assert {name.removeprefix("test_") for name in vars(laws.Suite) if name.startswith("test_")} == names


def calling(call):
    return {"call": call}


def building(change):
    def build():
        module = RunningSum()
        change(module)
        return module

    return {"build": build}


def remembered(module, key, make):
    """A cache that nothing ever clears."""
    cache = vars(module).setdefault("cache", {})
    return cache.setdefault(key, make())


def keeping_one_mode(module, x, mask):
    was_training = module.training
    output = module.eval()(x, mask)
    module.train(was_training)
    return output


def reusing_its_output(module, x, mask):
    return remembered(module, x.shape, lambda: torch.empty_like(x)).copy_(module(x, mask))


def counting_calls(module, x, mask):
    module.calls += 1
    return module(x, mask)


def with_a_cached_bias(module, x, mask):
    return module(x, mask) + remembered(module, "bias", lambda: 2 * module.layers[0].bias)


def keeping_its_total(module, started, x, mask):
    output, module.total = step(module, module.total if started else None, x, mask)
    return output, True


def detaching_its_total(module, total, x, mask):
    return step(module, None if total is None else total.detach(), x, mask)


def adopting(convert):
    def load(module, state):
        for name, tensor in module.state_dict(keep_vars=True).items():
            tensor.data = convert(state[name], tensor)

    return {"load": load}


def emptying(module, state):
    module.load_state_dict(state)
    state.clear()


def without_position(position):
    return calling(lambda m, x, mask: m(x, mask & (torch.arange(x.shape[1]) != position)))


BROKEN = {
    laws.keeps_its_inputs: [
        (calling(lambda m, x, mask: m(x.mul_(2), mask)), "eval mode changed its inputs:\nx["),
        (calling(lambda m, x, mask: m(x.mul_(2) if m.training else x, mask)), "train mode changed"),
    ],
    laws.keeps_its_mode: [
        (calling(lambda m, x, mask: m.eval()(x, mask)), "the module is in eval mode"),
        (calling(lambda m, x, mask: m.train()(x, mask)), "the module is in train mode"),
        (calling(keeping_one_mode), "layers is in train mode"),
        (calling(lambda m, x, mask: torch.set_grad_enabled(False) and m(x, mask)), "autograd is off"),
    ],
    laws.repeats_in_eval: [
        (calling(lambda m, x, mask: m(nn.functional.dropout(x), mask)), "same inputs gave other outputs"),
        (calling(reusing_its_output), "overwrote an output"),
        (
            calling(counting_calls) | building(lambda m: m.register_buffer("calls", torch.tensor(0))),
            "changed the state:\ncalls is 4, not 0",
        ),
    ],
    laws.ignores_autograd: [
        (calling(lambda m, x, mask: m(x, mask) + torch.is_grad_enabled()), "In eval mode"),
        (calling(lambda m, x, mask: m(x, mask) + (m.training and torch.is_grad_enabled())), "In train mode"),
    ],
    laws.runs_on_another_device: [
        (calling(lambda m, x, mask: m(x + torch.ones(3), mask)), "add got tensors on two devices"),
        (calling(lambda m, x, mask: m(x * torch.rand(3) if m.training else x, mask)), "mul got tensors"),
        (calling(with_a_cached_bias), "shape [3] and torch.float32 is on the CPU"),
        (calling(lambda m, x, mask: m(x, mask).cpu()), "output is on the CPU"),
    ],
    laws.runs_in_other_dtypes: [
        (calling(lambda m, x, mask: m(x, mask).float()), "float64:\noutput has dtype torch.float32"),
        (calling(lambda m, x, mask: m(x, mask) + 6e4 + 6e4), "float16:\noutput is not finite"),
        (calling(lambda m, x, mask: m(x, mask) + 4000 - 4000), "float16:\noutput is off by"),
    ],
    laws.ignores_memory_layout: [
        (calling(lambda m, x, mask: x.as_strided((len(x), 3), (3, 1))), "not contiguous"),
    ],
    laws.ignores_other_rows: [(calling(lambda m, x, mask: m(x - x.mean(0), mask)), "Row 0 differs")],
    laws.ignores_padding: [
        (calling(lambda m, x, mask: m(x, torch.ones_like(mask))), "positions 2 to 8 of 10, sees its padding"),
        (calling(lambda m, x, mask: m(x, mask)[:, -1] / x.shape[1]), "sees its padding"),
    ],
    laws.ignores_the_future: [
        (calling(lambda m, x, mask: m(x.roll(-1, 1), mask)), "changed earlier outputs")
    ],
    laws.steps_equal_one_pass: [
        ({"step": lambda m, _, x, mask: step(m, None, x, mask)}, "the outputs differ"),
        ({"step": keeping_its_total}, "the outputs differ"),
        ({"step": detaching_its_total}, "the gradients differ:\nx["),
    ],
    laws.uses_long_inputs_whole: [
        (calling(lambda m, x, mask: m(x[:, :512], mask[:, :512])), "position 599 of the 600 in x"),
        (calling(lambda m, x, mask: m(x[:, -512:], mask[:, -512:])), "position 0 of"),
        (without_position(300), "position 300 of"),
        (calling(lambda m, x, mask: m(x, mask) * (512.0 - torch.tensor(x.shape[1])).sqrt()), "holds NaN"),
    ],
    laws.loads_state_fully: [
        (calling(with_a_cached_bias), "Loading a state took no full effect"),
        ({"load": lambda m, state: m.layers.load_state_dict(state, strict=False)}, "zeroed:\nscale["),
        (adopting(lambda new, old: new.clone()), "scale has dtype bfloat16, not float32"),
        (adopting(lambda new, old: new.to(old)), "is 0.0, not"),
        (
            {"load": lambda m, state: m.load_state_dict(copy.deepcopy(state), assign=True)},
            "replaced layers.0",
        ),
        ({"load": lambda m, state: m.requires_grad_(False).load_state_dict(state)}, "whether it is frozen"),
        ({"load": emptying}, "Loading a state changed it"),
    ],
    laws.trains_every_parameter: [
        (building(lambda m: m.add_module("spare", nn.PReLU())), "spare.weight gets no gradient"),
        (building(lambda m: m.layers[0].requires_grad_(False)), "layers.0.weight gets no gradient"),
        (calling(lambda m, x, mask: 0 * m(x, mask)), "gets no gradient"),
        (calling(lambda m, x, mask: (0 * m(x, mask)).sqrt()), "is not finite"),
        (calling(lambda m, x, mask: remembered(m, "all", lambda: m(x, mask))), "gets no gradient"),
    ],
    laws.layers_start_different: [
        (
            building(lambda m: m.layers.append(copy.deepcopy(m.layers[0]))),
            "4.weight starts as a copy of layers.0",
        ),
        (building(lambda m: m.layers.append(m.layers[0])), "layers holds one layer several times"),
        ({"build": lambda: torch.manual_seed(0) and RunningSum()}, "starts the same in every build"),
    ],
}


@pytest.mark.parametrize(
    ("law", "changes", "message"),
    [pytest.param(law, *way, id=law.__name__) for law, ways in BROKEN.items() for way in ways],
)
def test_a_broken_module_fails_without_luck(law, changes, message):
    with pytest.raises(AssertionError, match=re.escape(message)):
        law(replace(SOUND, examples=0, **changes))


def test_a_failure_gives_the_smallest_case_and_how_to_repeat_it():
    subject = replace(SOUND, call=lambda m, x, mask: m(x - x.mean(0), mask), examples=30)
    with pytest.raises(AssertionError) as failure:
        laws.ignores_other_rows(subject)
    assert (
        "To repeat: ignores_other_rows(subject, Case(rows=2, length=1, extra=1, seed=0))"
        in failure.value.__notes__
    )
    laws.ignores_other_rows(subject, laws.Case(rows=1))
    with pytest.raises(AssertionError, match=re.escape(str(failure.value))):
        laws.ignores_other_rows(subject, laws.Case(rows=2, length=1, extra=1, seed=0))


def test_what_is_meant_raises_no_alarm():
    def unusual(module):
        nn.init.zeros_(module.layers[3].weight)
        nn.init.eye_(module.layers[0].weight).requires_grad_(False)

    subject = replace(SOUND, **building(unusual), frozen=["*.0.weight"], preset=["*.0.weight"])
    laws.trains_every_parameter(subject)
    laws.layers_start_different(subject)
    with pytest.raises(ValueError, match=r"'\*.9.weight' matches no parameter"):
        laws.trains_every_parameter(replace(subject, frozen=["*.9.weight"]))


class TestAModuleWithRunningStatistics(laws.Suite):
    """It has no sequences, so the laws about them are skipped."""

    subject = laws.Subject(
        lambda: nn.Sequential(
            nn.utils.parametrizations.spectral_norm(nn.Linear(3, 4, bias=False)), nn.BatchNorm1d(4)
        ),
        lambda rows, length: {"input": torch.randn(rows, 3)},
        examples=0,  # in train mode, it refuses a batch of one
    )


@pytest.mark.parametrize(
    "law",
    [
        laws.ignores_padding,
        laws.ignores_the_future,
        laws.steps_equal_one_pass,
        laws.uses_long_inputs_whole,
        laws.loads_state_fully,
        laws.trains_every_parameter,
        laws.layers_start_different,
        laws.runs_in_other_dtypes,
        laws.ignores_other_rows,
    ],
)
def test_a_law_that_cannot_apply_does_not_pass(law):
    bare = laws.Subject(
        nn.Identity, lambda rows, _: {"x": torch.ones(rows)}, call=lambda _, x: x.sum(), dtypes=[]
    )
    with pytest.raises(laws.NotApplicable):
        law(bare)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"build": RunningSum()}, "build must be a function"),
        ({"causal": "x"}, "write ['x']"),
        ({"causal": ["y"]}, "'y' is not among the inputs"),
        ({"causal": []}, "step needs causal"),
        ({"padding": laws.Padding("mask", hides=[])}, "hides must name"),
        ({"examples": -1}, "must not be negative"),
        ({"inputs": lambda rows, length: inputs(length, rows)}, "'x' must be a tensor of 3 rows"),
        ({"call": lambda m, x, mask: None}, "must give a tensor"),
    ],
)
def test_a_wrong_description_is_refused(changes, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        laws.keeps_its_mode(replace(SOUND, **changes), laws.Case())
