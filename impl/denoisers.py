"""UL2's mixture of denoisers: span corruption at several settings, announced by a mode token."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from impl.pcg32 import Rng
from impl.spans import Ids
from impl.vocabulary import Vocabulary


class Denoiser(NamedTuple):
    mode: str
    mean_noise_span: float
    noise_density: float | None  # None: drawn for each text from 1% to 49%, so a quarter on average


UL2_DENOISERS = (
    # Regular: short spans and little noise, as in T5.
    Denoiser("R", 3, 0.15),
    Denoiser("R", 8, 0.15),
    # Extreme: much noise, long spans, or both.
    Denoiser("X", 3, 0.5),
    Denoiser("X", 8, 0.5),
    Denoiser("X", 64, 0.15),
    Denoiser("X", 64, 0.5),
    # Sequential: continue a prefix. An endless mean span makes one span, and the last span ends the text.
    Denoiser("S", math.inf, None),
)


def denoise(
    ids: ArrayLike, denoiser: Denoiser, mode_ids: Mapping[str, int], vocabulary: Vocabulary, rng: Rng
) -> tuple[Ids, Ids]:
    """The inputs, which open with the token `mode_ids[denoiser.mode]`, and the targets."""
    density = denoiser.noise_density
    if density is None:
        density = (1 + rng.below(49)) / 100
    inputs, targets = vocabulary.corrupt(ids, density, denoiser.mean_noise_span, rng)
    return np.insert(inputs, 0, mode_ids[denoiser.mode]), targets


def ul2_denoise(
    ids: ArrayLike, mode_ids: Mapping[str, int], vocabulary: Vocabulary, rng: Rng
) -> tuple[Ids, Ids]:
    """`denoise` with one of the seven denoisers, each as likely as the others."""
    return denoise(ids, UL2_DENOISERS[rng.below(len(UL2_DENOISERS))], mode_ids, vocabulary, rng)
