"""From a stream of texts to pretraining batches that all have the same shape."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from impl.pcg32 import Rng
from impl.spans import noise_span_counts
from impl.vocabulary import Vocabulary


def raw_and_target_lengths(
    input_length: int, noise_density: float, mean_noise_span: float
) -> tuple[int, int]:
    """The longest raw text whose inputs fit in `input_length`, and the length of its targets.

    Corruption shortens a text, so 512 inputs take 568 raw tokens. Inputs and targets count their EOS.
    """
    if input_length < 3:
        raise ValueError(f"input_length must be at least 3 (a token, a sentinel, EOS), got {input_length}")

    def corrupted_lengths(raw_length: int) -> tuple[int, int]:
        n_noise, n_spans = noise_span_counts(raw_length, noise_density, mean_noise_span)
        return raw_length - n_noise + n_spans + 1, n_noise + n_spans + 1

    raw_length = 2
    while corrupted_lengths(raw_length + 1)[0] <= input_length:
        raw_length += 1
    return raw_length, corrupted_lengths(raw_length)[1]


class Batch(NamedTuple):
    """The arguments of `T5.loss`."""

    input_ids: Tensor  # [batch_size, input_length]
    attention_mask: Tensor  # likewise
    labels: Tensor  # [batch_size, target_length]


class PackingCollator:
    """Joins texts end to end, cuts them into rows of equal length, and corrupts each row."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        batch_size: int,
        input_length: int,
        noise_density: float = 0.15,
        mean_noise_span: float = 3.0,
    ) -> None:
        if batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, got {batch_size}")
        self.vocabulary = vocabulary
        self.batch_size = batch_size
        self.input_length = input_length
        self.noise = noise_density, mean_noise_span
        self.raw_length, self.target_length = raw_and_target_lengths(input_length, *self.noise)
        vocabulary.require_sentinels(self.raw_length, *self.noise)

    def batches(self, texts: Iterable[Iterable[int]], rng: Rng) -> Iterator[Batch]:
        """Texts are read only as needed. A last stretch that is too short for a batch is left out."""
        stream = chain.from_iterable(texts)
        n_tokens = self.batch_size * self.raw_length
        while len(tokens := list(islice(stream, n_tokens))) == n_tokens:
            raw_rows = np.split(np.array(tokens), self.batch_size)
            rows = [self.vocabulary.corrupt(row, *self.noise, rng) for row in raw_rows]
            inputs = torch.as_tensor(np.stack([inputs for inputs, _ in rows]))
            labels = torch.as_tensor(np.stack([targets for _, targets in rows]))
            # Under dense noise, the longest inputs that fit can be one short of input_length.
            gap = (0, self.input_length - inputs.shape[1])
            input_ids = F.pad(inputs, gap, value=self.vocabulary.pad_id)
            yield Batch(input_ids, F.pad(torch.ones_like(inputs), gap), labels)
