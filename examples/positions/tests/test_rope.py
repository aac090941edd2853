import math

import pytest
import torch
from caughtby.testing import laws
from caughtby.testing.oracle import Tolerance, assert_agree, assert_close
from hypothesis import example, given, settings
from hypothesis import strategies as st
from transformers import GPTNeoXConfig, LlamaConfig
from transformers.models.gpt_neox import modeling_gpt_neox as neox
from transformers.models.gptj import modeling_gptj as gptj
from transformers.models.llama import modeling_llama as llama

from positions.rope import apply_rope, rope_angles

few = settings(max_examples=20, deadline=None)
head_dims = st.integers(1, 8).map(lambda pairs: 2 * pairs)
TIGHT = Tolerance(rtol=1e-6, atol=1e-6)
# A float32 angle of a few hundred radians is uncertain in its fifth decimal.
FAR = Tolerance(rtol=0, atol=2e-4)


def heads(length, head_dim, seed=0):
    """[batch, heads, length, head_dim]"""
    return torch.randn(2, 3, length, head_dim, generator=torch.Generator().manual_seed(seed))


def turned_by(model, embedding, x, offset):
    cos, sin = embedding(x, offset + torch.arange(x.shape[-2])[None])
    return model.apply_rotary_pos_emb(x, x, cos, sin)[0]


def llama_rope(x, offset, base):
    config = LlamaConfig(head_dim=x.shape[-1], rope_parameters={"rope_type": "default", "rope_theta": base})
    return turned_by(llama, llama.LlamaRotaryEmbedding(config), x, offset)


def rope(head_dim):
    """RoPE as the laws see it: a module with no weights, whose cache is a count of tokens."""

    def step(_, cached, x):
        return apply_rope(x, offset=cached or 0), (cached or 0) + x.shape[1]

    return laws.Subject(
        torch.nn.Identity,
        lambda rows, length: {"x": torch.randn(rows, length, head_dim)},
        call=lambda _, x: apply_rope(x),
        causal=["x"],
        step=step,
        examples=0,
    )


@pytest.mark.unit
def test_hand_example_angles():
    """With 4 features and base 100, the two pairs turn by 1 and by 0.1 for each position."""
    angles = rope_angles(torch.tensor([0, 1, 5]), 4, 100)
    assert_close(angles, torch.tensor([[0, 0], [1, 0.1], [5, 0.5]]), tolerance=TIGHT)


@pytest.mark.unit
def test_hand_example_one_pair():
    """The point (1, 0) stays at position 0, and turns counterclockwise by 1 radian at position 1."""
    turned = apply_rope(torch.tensor([[1.0, 0.0], [1.0, 0.0]]))
    assert_close(turned, torch.tensor([[1, 0], [math.cos(1), math.sin(1)]]), tolerance=TIGHT)


@pytest.mark.unit
def test_the_default_base():
    """It is 10,000, as in Llama 2 and GPT-J."""
    x, positions = heads(6, 8), torch.arange(6)
    assert torch.equal(apply_rope(x), apply_rope(x, base=10_000.0))
    assert torch.equal(rope_angles(positions, 8), rope_angles(positions, 8, base=10_000.0))


@pytest.mark.boundary
@pytest.mark.parametrize("rotary_dim", [0, 3, 10])
def test_bad_rotary_dim_is_refused(rotary_dim):
    """The features that turn come in pairs, and fit in the head."""
    with pytest.raises(ValueError):
        apply_rope(heads(2, 8), rotary_dim=rotary_dim)


@pytest.mark.property
@few
@given(head_dim=head_dims, shift=st.integers(1, 50), interleaved=st.booleans())
@example(head_dim=4, shift=3, interleaved=False)
def test_scores_depend_only_on_distance(head_dim, shift, interleaved):
    """Moving all queries and keys by the same shift changes no score."""

    def scores(offset):
        q, k = (apply_rope(heads(5, head_dim, seed), offset, interleaved=interleaved) for seed in (0, 1))
        return q @ k.mT

    assert_close(scores(shift), scores(0), tolerance=FAR)


@pytest.mark.property
@few
@given(head_dim=head_dims, case=laws.cases(max_extra=9))
@example(head_dim=4, case=laws.Case())
def test_a_cache_changes_nothing(head_dim, case):
    """Tokens that come after a cache are turned as they would be in the whole text."""
    laws.steps_equal_one_pass(rope(head_dim), case)


@pytest.mark.property
@pytest.mark.parametrize(
    "law", [laws.keeps_its_inputs, laws.runs_on_another_device, laws.runs_in_other_dtypes]
)
def test_it_takes_any_tensor_and_leaves_it_alone(law):
    """The result is a new tensor, on the device and in the dtype of `x`."""
    law(rope(4))


@pytest.mark.golden
@few
@given(head_dim=head_dims, offset=st.integers(0, 100), base=st.sampled_from([10_000.0, 500_000.0]))
@example(head_dim=8, offset=7, base=500_000.0)
def test_rope_matches_llama(head_dim, offset, base):
    """Half against half, at the bases of Llama 2 and Llama 3."""
    assert_agree(apply_rope, llama_rope, heads(6, head_dim).requires_grad_(), offset, base, tolerance=FAR)


@pytest.mark.golden
def test_interleaved_rope_matches_gptj():
    """Neighbour against neighbour."""
    x = heads(6, 8)
    sin, cos = gptj.create_sinusoidal_positions(6, 8)[None].chunk(2, dim=-1)
    expected = gptj.apply_rotary_pos_emb(x.transpose(1, 2), sin, cos).transpose(1, 2)
    assert_close(apply_rope(x, interleaved=True), expected, tolerance=FAR)


@pytest.mark.golden
def test_partial_rope_matches_neox():
    """A quarter of each head turns, and the rest is passed on."""
    rope = {"rope_type": "default", "rope_theta": 10_000.0, "partial_rotary_factor": 0.25}
    config = GPTNeoXConfig(hidden_size=48, num_attention_heads=3, rope_parameters=rope)
    x = heads(6, 16)
    expected = turned_by(neox, neox.GPTNeoXRotaryEmbedding(config), x, 0)
    assert_close(apply_rope(x, rotary_dim=4), expected, tolerance=FAR)


@pytest.mark.golden
def test_bfloat16_keeps_far_positions_apart():
    """Past 256, bfloat16 cannot count, so Llama works its angles out in float32."""
    x = heads(6, 8).bfloat16()
    assert_agree(apply_rope, llama_rope, x, 1000, 10_000.0, tolerance=Tolerance(rtol=0, atol=0.04))
