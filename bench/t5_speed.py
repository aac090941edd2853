"""Time impl/ beside Hugging Face's T5, and span corruption against length. Exits 1 on a missed target.

python bench/t5_speed.py
"""

import argparse
import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np
import torch

from impl import PCG32, T5, T5Config, span_corrupt
from impl.checkpoint import load_weights
from oracles.hf_model import fresh_hf_t5

TINY = {"vocab_size": 256, "d_model": 32, "d_kv": 8, "d_ff": 64, "num_heads": 4, "num_layers": 2}
# name, settings, batch size, source length, target length
SIZES = [("tiny", TINY, 2, 16, 8), ("t5-small", {}, 1, 32, 16), ("t5-small", {}, 4, 512, 64)]
LINEAR_SLACK = 1.5  # ten times the tokens may take fifteen times as long; quadratic would take a hundred


class Case(NamedTuple):
    name: str
    ours: Callable[[], object]
    baseline: Callable[[], object]
    limit: float = 1.0  # of our time over the baseline's


def model_cases() -> Iterator[Case]:
    for name, settings, batch_size, source_length, target_length in SIZES:
        # With no EOS, both sides generate as many tokens. sdpa is Hugging Face's default attention.
        ours = T5(T5Config(**settings, eos_token_id=[])).eval()
        theirs = fresh_hf_t5(
            **settings, eos_token_id=None, decoder_start_token_id=0, attn_implementation="sdpa"
        ).eval()
        load_weights(ours, theirs.state_dict())
        source = torch.randint(2, 256, (batch_size, source_length))
        target = torch.randint(2, 256, (batch_size, target_length))
        mask = torch.ones_like(source)
        mask[1:, source_length * 3 // 4 :] = 0
        torch.testing.assert_close(
            ours(source, mask, target), theirs(source, mask, target).logits, rtol=0, atol=1e-3
        )

        yield Case(
            f"bias, {name}, {source_length} x {source_length}",
            partial(ours.encoder.position_bias, source_length, source_length),
            partial(
                theirs.encoder.block[0].layer[0].SelfAttention.compute_bias, source_length, source_length
            ),
        )
        shape = f"{name}, {batch_size} x ({source_length} in, {target_length} out)"
        yield Case(
            f"forward, {shape}",
            partial(ours, source, mask, target),
            partial(theirs, source, mask, target, use_cache=False),
        )
        yield Case(
            f"generate, {shape}",
            partial(ours.generate, source, mask, max_new_tokens=target_length),
            partial(theirs.generate, source, attention_mask=mask, max_new_tokens=target_length),
        )


def span_cases() -> Iterator[Case]:
    def corrupt(length: int) -> Callable[[], object]:
        return partial(span_corrupt, np.arange(length), 0.15, 3.0, 2 * length, PCG32(0))

    for length in 10_000, 100_000, 1_000_000:
        name = f"span_corrupt, {length:,} tokens against a tenth"
        yield Case(name, corrupt(length), corrupt(length // 10), limit=10 * LINEAR_SLACK)


def best_seconds(case: Case, rounds: int) -> tuple[float, float]:
    """The sides take turns, so that a busy spell on the machine slows both."""
    timers = timeit.Timer(case.ours), timeit.Timer(case.baseline)
    calls = [timer.autorange()[0] for timer in timers]  # this warms them up too
    times = [[timer.timeit(n) / n for timer, n in zip(timers, calls, strict=True)] for _ in range(rounds)]
    ours, baseline = np.min(times, axis=0)
    return ours, baseline


@torch.no_grad()
def main() -> int:
    parser = argparse.ArgumentParser(description="Time impl/ beside Hugging Face's T5.")
    parser.add_argument(
        "--rounds", type=int, default=5, help="timings of each side, of which the best counts"
    )
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)

    print(f"{'case':<48}{'impl ms':>10}{'baseline ms':>13}{'ratio':>7}{'limit':>7}")
    missed = 0
    for cases in model_cases(), span_cases():
        for case in cases:
            ours, baseline = best_seconds(case, options.rounds)
            ratio = ours / baseline
            missed += ratio > case.limit
            row = f"{case.name:<48}{ours * 1e3:>10.3f}{baseline * 1e3:>13.3f}{ratio:>7.2f}{case.limit:>7.2f}"
            print(row + ("  MISSED" if ratio > case.limit else ""), flush=True)
    print(f"Targets missed: {missed}" if missed else "Every target is met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
