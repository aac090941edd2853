"""numpy's own shuffle, which Hugging Face's span corruption uses, as an oracle for the draw order."""

import numpy as np


class NumpyRng:
    """The draws that `numpy.random.RandomState(seed).shuffle` makes, one at a time."""

    def __init__(self, seed: int) -> None:
        self._state = np.random.RandomState(seed)

    def below(self, n: int) -> int:
        return int(self._state.randint(n))


def numpy_noise_mask(length: int, n_noise: int, n_spans: int, seed: int) -> list[bool]:
    """The mask that two calls of `RandomState(seed).shuffle` give: noise lengths, then kept lengths."""
    state = np.random.RandomState(seed)

    def span_of_each_token(n_tokens: int) -> list[int]:
        starts_a_span = np.arange(n_tokens - 1) < n_spans - 1
        state.shuffle(starts_a_span)
        return [0, *np.cumsum(starts_a_span)]

    noise = [(span, True) for span in span_of_each_token(n_noise)]
    kept = [(span, False) for span in span_of_each_token(length - n_noise)]
    return [is_noise for _, is_noise in sorted(noise + kept)]
