"""A T5 reference, written to be read."""

from impl.buckets import T5RelativeBias, t5_relative_bucket
from impl.pcg32 import PCG32
from impl.spans import noise_span_counts, random_spans_noise_mask, span_corrupt

__all__ = [
    "PCG32",
    "T5RelativeBias",
    "noise_span_counts",
    "random_spans_noise_mask",
    "span_corrupt",
    "t5_relative_bucket",
]
