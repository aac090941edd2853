"""The data code has no side effects: it changes no argument, and no call affects another."""

import copy

import numpy as np
import pytest

from caughtby.testing.oracle import assert_close
from impl import PCG32, PackingCollator, Vocabulary, span_corrupt, t5_relative_bucket, ul2_denoise

MODE_IDS = {"R": 201, "S": 202, "X": 203}

# Each takes a collator, so that its settings and its vocabulary are watched too.
CALLS = {
    "span_corrupt": lambda ids, _: span_corrupt(ids, 0.3, 2.0, 999, PCG32(0), eos_id=1),
    "corrupt": lambda ids, collator: collator.vocabulary.corrupt(ids, 0.3, 2.0, PCG32(0)),
    "ul2_denoise": lambda ids, collator: ul2_denoise(ids, MODE_IDS, collator.vocabulary, PCG32(0)),
    "batches": lambda ids, collator: list(collator.batches([ids, ids], PCG32(0))),
    "buckets": lambda ids, _: [t5_relative_bucket(ids, True), t5_relative_bucket(ids, False)],
}
pytestmark = [pytest.mark.property, pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)]


def new_collator():
    return PackingCollator(Vocabulary(), batch_size=2, input_length=8)  # 46 tokens leave some over


@pytest.mark.parametrize("kind", [list, np.array], ids=["list", "array"])
def test_arguments_are_left_alone(call, kind):
    ids, collator = kind(range(5, 28)), new_collator()
    call(ids, collator)
    assert_close(ids, kind(range(5, 28)))
    assert collator.vocabulary == Vocabulary()


def test_no_call_affects_another(call):
    collator = new_collator()
    first = call(np.arange(5, 28), collator)
    expected = copy.deepcopy(first)
    call(np.arange(35, 58), collator)
    assert_close(first, expected)
    assert_close(call(np.arange(5, 28), collator), expected)
