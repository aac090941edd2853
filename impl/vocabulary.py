"""A tokenizer's special ids, and span corruption that keeps within them."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from impl.pcg32 import Rng
from impl.spans import Ids, as_token_ids, noise_span_counts, span_corrupt


@dataclass
class Vocabulary:
    """The defaults are T5's. The sentinels are the last ids of the tokenizer."""

    size: int = 32100  # the tokenizer's, not the model's 32128, which has unused rows
    n_sentinels: int = 100
    eos_id: int = 1
    pad_id: int = 0

    def require_sentinels(self, length: int, noise_density: float, mean_noise_span: float) -> None:
        """Past the last sentinel lie real words, which would quietly stand in for more."""
        _, n_spans = noise_span_counts(length, noise_density, mean_noise_span)
        if n_spans > self.n_sentinels:
            raise ValueError(
                f"{length} tokens make {n_spans} spans, but there are only {self.n_sentinels} sentinels: "
                "use shorter texts, longer spans or less noise"
            )

    def corrupt(
        self, ids: ArrayLike, noise_density: float, mean_noise_span: float, rng: Rng
    ) -> tuple[Ids, Ids]:
        """The inputs and targets for one text, each ending in EOS."""
        self.require_sentinels(len(as_token_ids(ids)), noise_density, mean_noise_span)
        return span_corrupt(ids, noise_density, mean_noise_span, self.size - 1, rng, self.eos_id)
