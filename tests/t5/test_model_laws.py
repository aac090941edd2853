"""What must hold of any T5, with no oracle to ask."""

import copy

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from caughtby.testing import laws
from impl import T5, T5Config
from tests.t5.subjects import FORWARD, GENERATE, LOSS, forward
from tests.t5.twins import BATCH, FLAN, ORIGINAL, assert_same, configs, tensors, tiny_t5

query_gains = st.sampled_from([1.0, 1e6])
cases = laws.cases(max_extra=10)
of_each_call = pytest.mark.parametrize(
    "subject", [FORWARD, LOSS, GENERATE], ids=["forward", "loss", "generate"]
)
of_each_kind = pytest.mark.parametrize(
    "subject", [forward(ORIGINAL), forward(FLAN)], ids=["original", "flan"]
)


@pytest.mark.property
@settings(max_examples=6, deadline=None)
@given(config=configs, gain=query_gains, case=cases)
@example(config=ORIGINAL, gain=1.0, case=laws.Case(extra=6))
@example(config=ORIGINAL, gain=1e6, case=laws.Case(extra=6))
def test_the_future_changes_nothing(config, gain, case):
    laws.ignores_the_future(forward(config, gain), case)


@pytest.mark.property
@settings(max_examples=6, deadline=None)
@given(config=configs, gain=query_gains, case=cases)
@example(config=ORIGINAL, gain=1.0, case=laws.Case(rows=2, extra=5))
@example(config=ORIGINAL, gain=1e6, case=laws.Case(rows=1, extra=5))
def test_padding_changes_nothing(config, gain, case):
    """On either side, and whatever ids it holds."""
    laws.ignores_padding(forward(config, gain), case)


@pytest.mark.property
@settings(max_examples=6, deadline=None)
@given(config=configs, case=laws.cases(max_length=6))
@example(config=ORIGINAL, case=laws.Case(extra=1))
@example(config=ORIGINAL, case=laws.Case(extra=4))
def test_cached_equals_uncached(config, case):
    laws.steps_equal_one_pass(forward(config), case)


@pytest.mark.property
@pytest.mark.parametrize("subject", [FORWARD, GENERATE], ids=["forward", "generate"])
def test_other_rows_change_nothing(subject):
    laws.ignores_other_rows(subject)


@pytest.mark.property
@of_each_call
def test_inputs_are_left_alone(subject):
    laws.keeps_its_inputs(subject)


@pytest.mark.property
@of_each_call
def test_the_mode_is_left_alone(subject):
    laws.keeps_its_mode(subject)


@pytest.mark.property
@pytest.mark.parametrize("subject", [FORWARD, GENERATE], ids=["forward", "generate"])
def test_evaluation_repeats(subject):
    laws.repeats_in_eval(subject)


@pytest.mark.property
@pytest.mark.parametrize("subject", [FORWARD, LOSS], ids=["forward", "loss"])
def test_no_grad_changes_nothing(subject):
    laws.ignores_autograd(subject)


@pytest.mark.property
@of_each_call
def test_it_runs_on_another_device(subject):
    laws.runs_on_another_device(subject)


@pytest.mark.property
@pytest.mark.parametrize("subject", [FORWARD, LOSS], ids=["forward", "loss"])
def test_it_runs_in_other_dtypes(subject):
    laws.runs_in_other_dtypes(subject)


@pytest.mark.property
@of_each_call
def test_inputs_may_be_slices(subject):
    laws.ignores_memory_layout(subject)


@pytest.mark.property
@pytest.mark.parametrize("subject", [FORWARD, LOSS], ids=["tied", "untied"])
def test_loaded_weights_take_full_effect(subject):
    laws.loads_state_fully(subject)


@pytest.mark.property
@of_each_kind
def test_every_parameter_learns(subject):
    laws.trains_every_parameter(subject)


@pytest.mark.property
@of_each_kind
def test_layers_start_out_different(subject):
    laws.layers_start_different(subject)


@pytest.mark.property
def test_the_config_is_left_alone():
    """Above all, the settings that are None so as to follow another."""
    config = T5Config(**ORIGINAL | {"num_layers": 1, "num_decoder_layers": None, "eos_token_id": [4, 1]})
    before = copy.deepcopy(config)
    model, (input_ids, mask, labels) = T5(config), tensors(BATCH)
    model.loss(input_ids, mask, labels)
    model.generate(input_ids, mask, max_new_tokens=1)
    assert config == model.config == before


@pytest.mark.boundary
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_a_row_of_nothing_but_padding_stays_finite(dtype):
    input_ids, mask, targets = tensors(BATCH)
    mask[1] = 0
    logits = tiny_t5(ORIGINAL).to(dtype)(input_ids, mask, targets)
    assert logits.dtype == dtype
    assert logits.isfinite().all()


@pytest.mark.property
def test_a_mask_of_any_type_means_the_same():
    model, (input_ids, mask, targets) = tiny_t5(ORIGINAL), tensors(BATCH)
    expected = model(input_ids, mask, targets)
    for dtype in torch.bool, torch.uint8, torch.float32:
        assert_same(model(input_ids.int(), mask.to(dtype), targets.int()), expected)


@pytest.mark.unit
def test_each_stack_computes_its_bias_once():
    model, calls = tiny_t5(ORIGINAL), []
    for stack in model.encoder, model.decoder:
        stack.position_bias.register_forward_hook(lambda module, *_: calls.append(module))
    model(*tensors(BATCH))
    assert calls == [model.encoder.position_bias, model.decoder.position_bias]
