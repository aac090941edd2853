"""A T5 reference, written to be read.

The data:   pcg32, spans, vocabulary, packing, denoisers
The model:  config, buckets, layers, stacks, model, checkpoint
"""

from impl.buckets import T5RelativeBias, t5_relative_bucket
from impl.config import T5Config
from impl.denoisers import UL2_DENOISERS, Denoiser, denoise, ul2_denoise
from impl.model import T5
from impl.packing import PackingCollator, raw_and_target_lengths
from impl.pcg32 import PCG32
from impl.spans import noise_span_counts, random_spans_noise_mask, span_corrupt
from impl.vocabulary import Vocabulary

__all__ = [
    "PCG32",
    "T5",
    "UL2_DENOISERS",
    "Denoiser",
    "PackingCollator",
    "T5Config",
    "T5RelativeBias",
    "Vocabulary",
    "denoise",
    "noise_span_counts",
    "random_spans_noise_mask",
    "raw_and_target_lengths",
    "span_corrupt",
    "t5_relative_bucket",
    "ul2_denoise",
]
