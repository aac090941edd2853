"""Pretrain a tiny T5 on a text file with span corruption. Its tokens are bytes, so it needs no tokenizer.

python examples/pretrain.py book.txt --steps 2000
"""

import argparse
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import torch
from rich.console import Console
from rich.progress import track

from impl import PCG32, T5, PackingCollator, T5Config, Vocabulary
from impl.packing import Batch

# The 256 bytes, then padding, EOS and 16 sentinels.
VOCABULARY = Vocabulary(size=274, n_sentinels=16, pad_id=256, eos_id=257)
CONFIG = T5Config(
    vocab_size=VOCABULARY.size,
    d_model=64,
    d_kv=16,
    d_ff=128,
    num_heads=4,
    num_layers=2,
    dropout_rate=0.0,
    pad_token_id=VOCABULARY.pad_id,
    eos_token_id=VOCABULARY.eos_id,
    decoder_start_token_id=VOCABULARY.pad_id,
)
COLLATOR = PackingCollator(VOCABULARY, batch_size=16, input_length=32)
BATCH_BYTES = COLLATOR.batch_size * COLLATOR.raw_length


def random_rows(text: bytes, rng: PCG32) -> Iterator[bytes]:
    while True:
        start = rng.below(len(text) - COLLATOR.raw_length + 1)
        yield text[start : start + COLLATOR.raw_length]


@torch.no_grad()
def mean_loss(model: T5, batches: list[Batch]) -> float:
    model.eval()
    return sum(model.loss(*batch).item() for batch in batches) / len(batches)


def pretrain(text: bytes, steps: int, seed: int) -> None:
    """Train on the start of `text`, and report the loss on its last tenth."""
    torch.manual_seed(seed)
    rng = PCG32(seed)
    split = len(text) - max(len(text) // 10, BATCH_BYTES)
    held_out = list(islice(COLLATOR.batches([text[split:]], rng), 16))
    training = COLLATOR.batches(random_rows(text[:split], rng), rng)

    model = T5(CONFIG)
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)
    console = Console()
    for step in track(range(steps + 1), description="Training", console=console):
        if step > 0:
            model.train().loss(*next(training)).backward()
            optimizer.step()
            optimizer.zero_grad()
        if step % max(steps // 5, 1) == 0 or step == steps:
            console.print(f"step {step:>5}  held-out loss {mean_loss(model, held_out):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Pretrain a tiny T5 on a text file with span corruption.")
    parser.add_argument("file", type=Path, help="UTF-8 text")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    if options.steps < 1:
        parser.error("--steps must be at least 1")
    try:
        text = options.file.read_text(encoding="utf-8-sig").encode()
    except OSError as error:
        parser.error(f"cannot read {options.file}: {error.strerror}")
    except UnicodeDecodeError:
        parser.error(f"{options.file} is not UTF-8 text; save it as UTF-8")
    if len(text) < 2 * BATCH_BYTES:
        parser.error(f"{options.file} has {len(text)} bytes; give a text of at least {2 * BATCH_BYTES}")
    torch.set_num_threads(1)  # a model this small gains little from more, and loses much on a busy machine
    pretrain(text, options.steps, options.seed)


if __name__ == "__main__":
    main()
