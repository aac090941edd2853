"""Each layer, block and stack beside its Hugging Face counterpart, in outputs and in gradients."""

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from caughtby.testing.oracle import assert_agree
from impl import T5Config
from impl.layers import RMSNorm, feed_forward
from oracles.hf_model import hf_norm
from tests.t5.twins import FLAN, ORIGINAL, TOLERANCE, assert_same, configs, twins


def on_tiny_configs(test):
    test = example(config=ORIGINAL)(example(config=FLAN)(test))
    return pytest.mark.golden(settings(max_examples=3, deadline=None)(given(config=configs)(test)))


def states(config, length):
    return torch.randn(2, length, config["d_model"], dtype=torch.float64, requires_grad=True)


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
    assert_agree(ours, theirs, states(config, 4), tolerance=TOLERANCE)


@on_tiny_configs
def test_cross_attention_matches_hf(config):
    model, hf = twins(config)
    ours, theirs = model.decoder.blocks[0].cross_attention, hf.decoder.block[0].layer[1].EncDecAttention
    bias = torch.randn(2, 1, 1, 6, dtype=torch.float64)
    assert_agree(
        lambda x, memory: ours(x, ours.keys_values(memory), bias),
        lambda x, memory: theirs(x, mask=bias, key_value_states=memory)[0],
        states(config, 4),
        states(config, 6),
        modules=(ours, theirs),
        tolerance=TOLERANCE,
    )


@on_tiny_configs
def test_self_attention_matches_hf(config):
    model, hf = twins(config)
    ours, theirs = model.encoder.blocks[0].self_attention, hf.encoder.block[0].layer[0].SelfAttention
    assert_agree(
        lambda x: ours(x, ours.keys_values(x), model.encoder.position_bias(10, 10)),
        lambda x: theirs(x)[0],
        states(config, 10),
        modules=(model, hf),
        tolerance=TOLERANCE,
    )


@on_tiny_configs
def test_encoder_matches_hf(config):
    model, hf = twins(config)
    assert_agree(
        model.encoder,
        lambda x, mask: hf.encoder(inputs_embeds=x, attention_mask=mask).last_hidden_state,
        states(config, 10),
        torch.tensor([[1] * 10, [0] * 2 + [1] * 5 + [0] * 3]),
        modules=(model, hf),
        tolerance=TOLERANCE,
    )


@on_tiny_configs
def test_decoder_matches_hf(config):
    model, hf = twins(config)

    def ours(x, memory, mask):
        return model.decoder(x, model.decoder.start(memory, mask))

    def theirs(x, memory, mask):
        return hf.decoder(inputs_embeds=x, encoder_hidden_states=memory, encoder_attention_mask=mask)[0]

    x, memory, mask = states(config, 10), states(config, 4), torch.tensor([[1, 1, 1, 1], [1, 1, 0, 0]])
    assert_agree(ours, theirs, x, memory, mask, modules=(model, hf), tolerance=TOLERANCE)
