"""Tiny models, alone or paired with a Hugging Face twin, and inputs for them."""

import functools
import json

import torch
from hypothesis import strategies as st
from torch.nn.utils.rnn import pad_sequence

from caughtby.testing.oracle import Tolerance, assert_close
from impl import T5, T5Config
from impl.checkpoint import load_weights
from oracles.hf_model import scrambled_hf_t5

# No two sizes are equal and no setting has its usual value, so that mixing two up shows.
ORIGINAL = {
    "vocab_size": 11,
    "d_model": 8,
    "d_kv": 5,
    "d_ff": 7,
    "num_heads": 3,
    "num_layers": 2,
    "num_decoder_layers": 2,
    "relative_attention_num_buckets": 6,
    "relative_attention_max_distance": 9,
    "feed_forward_proj": "relu",
    "tie_word_embeddings": True,
    "dropout_rate": 0.25,
    "layer_norm_epsilon": 1e-3,
    "pad_token_id": 3,
    "eos_token_id": 4,
    "decoder_start_token_id": 2,
}
FLAN = ORIGINAL | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
UNEVEN = FLAN | {"num_layers": 1}

# The norm works in float32, which leaves this much room. The wrong GELU is 500 times further off.
TOLERANCE = Tolerance(rtol=1e-6, atol=1e-6)

configs = st.fixed_dictionaries(
    {
        "d_model": st.integers(4, 9),
        "d_kv": st.integers(1, 5),
        "d_ff": st.integers(1, 7),
        "num_heads": st.integers(1, 3),
        "num_layers": st.integers(1, 2),
        "num_decoder_layers": st.integers(1, 2),
        "relative_attention_num_buckets": st.integers(4, 9),
        "relative_attention_max_distance": st.integers(5, 12),
        "feed_forward_proj": st.sampled_from(["relu", "gated-gelu"]),
        "tie_word_embeddings": st.booleans(),
    }
).map(lambda drawn: ORIGINAL | drawn)

# A batch is a list of (source, target) pairs of any lengths.
texts = st.lists(st.integers(0, ORIGINAL["vocab_size"] - 1), min_size=1, max_size=10)
batches = st.lists(st.tuples(texts, texts), min_size=1, max_size=3)
BATCH = [
    ([5, 0, 7, 1, 9, 3, 10, 6, 8, 4], [6, 1, 0, 9, 5, 8, 10, 7, 4]),
    ([8, 6, 4], [7, 10, 4]),
    ([1, 9, 9, 2, 0, 4], [9, 4]),
]


def padded(rows, filler):
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=filler)


def tensors(batch, target_filler=0):
    """Input ids, their attention mask, and target ids."""
    sources, targets = zip(*batch, strict=True)
    mask = padded([[1] * len(source) for source in sources], 0)
    return padded(sources, ORIGINAL["pad_token_id"]), mask, padded(targets, target_filler)


def tiny_t5(config):
    torch.default_generator.manual_seed(0)
    return T5(T5Config(**config)).double().eval()


def shared_hf_twin(config):
    """In float64 and eval mode. Building one takes longer than most tests, so change nothing else in it."""
    return _hf_twin(json.dumps(config)).eval()


@functools.cache
def _hf_twin(settings):
    torch.default_generator.manual_seed(0)
    return scrambled_hf_t5(**json.loads(settings)).double()


def twins(config, **only_ours):
    """Our model and Hugging Face's with the same weights, in float64 so that rounding hides nothing."""
    theirs = shared_hf_twin(config)
    ours = tiny_t5(config | only_ours)
    load_weights(ours, {name: weight.clone() for name, weight in theirs.state_dict().items()})
    return ours, theirs


def assert_same(actual, expected):
    assert_close(actual, expected, tolerance=TOLERANCE)
