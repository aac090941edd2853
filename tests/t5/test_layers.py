"""Each layer, block and stack beside its Hugging Face counterpart, in outputs and in gradients."""

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from impl import T5Config
from impl.layers import RMSNorm, feed_forward
from oracles.hf_model import hf_norm
from tests.t5.twins import FLAN, ORIGINAL, assert_same, assert_same_gradients, configs, twins


def on_tiny_configs(test):
    test = example(config=ORIGINAL)(example(config=FLAN)(test))
    return pytest.mark.golden(settings(max_examples=3, deadline=None)(given(config=configs)(test)))


def states(config, length):
    return torch.randn(2, length, config["d_model"], dtype=torch.float64, requires_grad=True)


def assert_same_layer(actual, expected, ours, theirs, *inputs):
    assert_same(actual, expected)
    upstream = torch.randn_like(expected)
    input_gradients = []
    for output in actual, expected:
        output.backward(upstream)
        input_gradients.append([tensor.grad for tensor in inputs])
        for tensor in inputs:
            tensor.grad = None
    assert_same(*input_gradients)
    assert_same_gradients(ours, theirs)


@pytest.mark.unit
def test_hand_example_norm():
    norm = RMSNorm(T5Config(d_model=2, layer_norm_epsilon=0.0))
    assert_same(norm(torch.tensor([1.0, 7.0])), torch.tensor([0.2, 1.4]))  # the root mean square is 5


@pytest.mark.boundary
def test_unknown_feed_forward_is_refused():
    with pytest.raises(ValueError, match=r"feed_forward_proj .* got 'gated-silu'"):
        feed_forward(T5Config(feed_forward_proj="gated-silu"))


@pytest.mark.golden
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("size", [1e-3, 1e3], ids=["epsilon counts", "squares overflow float16"])
def test_norm_matches_hf_in_every_precision(dtype, size):
    torch.default_generator.manual_seed(0)
    x = (size * torch.randn(2, 3, 8)).to(dtype)
    ours, theirs = RMSNorm(T5Config(d_model=8)), hf_norm(8)
    ours.weight = theirs.weight = torch.nn.Parameter(torch.randn(8, dtype=dtype))
    assert ours(x).dtype == dtype
    assert torch.equal(ours(x), theirs(x))


@pytest.mark.property
@settings(max_examples=15, deadline=None)
@given(
    values=st.lists(st.floats(1, 100) | st.floats(-100, -1), min_size=1, max_size=8),
    scale=st.floats(0.1, 100),
)
@example(values=[1.0, 7.0], scale=3.0)
def test_norm_only_rescales(values, scale):
    norm = RMSNorm(T5Config(d_model=len(values), layer_norm_epsilon=0.0))
    x = torch.tensor(values)
    assert_same(norm(scale * x), norm(x))
    assert_same(norm(x).square().mean(), torch.tensor(1.0))
    assert_same(norm(x) / norm(x)[0], x / x[0])


@on_tiny_configs
def test_feed_forward_matches_hf(config):
    model, hf = twins(config)
    ours, theirs = model.encoder.blocks[0].feed_forward, hf.encoder.block[0].layer[1].DenseReluDense
    x = states(config, 4)
    assert_same_layer(ours(x), theirs(x), ours, theirs, x)


@on_tiny_configs
def test_cross_attention_matches_hf(config):
    model, hf = twins(config)
    ours, theirs = model.decoder.blocks[0].cross_attention, hf.decoder.block[0].layer[1].EncDecAttention
    x, memory = states(config, 4), states(config, 6)
    bias = torch.randn(2, 1, 1, 6, dtype=torch.float64)
    expected = theirs(x, mask=bias, key_value_states=memory)[0]
    assert_same_layer(ours(x, ours.keys_values(memory), bias), expected, ours, theirs, x, memory)


@on_tiny_configs
def test_self_attention_matches_hf(config):
    model, hf = twins(config)
    ours, theirs = model.encoder.blocks[0].self_attention, hf.encoder.block[0].layer[0].SelfAttention
    x = states(config, 10)
    actual = ours(x, ours.keys_values(x), model.encoder.position_bias(10, 10))
    assert_same_layer(actual, theirs(x)[0], model, hf, x)


@on_tiny_configs
def test_encoder_matches_hf(config):
    model, hf = twins(config)
    x, mask = states(config, 10), torch.tensor([[1] * 10, [0] * 2 + [1] * 5 + [0] * 3])
    expected = hf.encoder(inputs_embeds=x, attention_mask=mask).last_hidden_state
    assert_same_layer(model.encoder(x, mask), expected, model, hf, x)


@on_tiny_configs
def test_decoder_matches_hf(config):
    model, hf = twins(config)
    x, memory, mask = states(config, 10), states(config, 4), torch.tensor([[1, 1, 1, 1], [1, 1, 0, 0]])
    expected = hf.decoder(inputs_embeds=x, encoder_hidden_states=memory, encoder_attention_mask=mask)
    actual = model.decoder(x, model.decoder.start(memory, mask))
    assert_same_layer(actual, expected.last_hidden_state, model, hf, x, memory)
