"""Span corruption as a learner might write it: cut points and slices, where the reference has runs."""

import numpy as np

Ids = np.ndarray


def _nearest(x):
    return int(np.rint(x))


def noise_span_counts(length, noise_density, mean_noise_span):
    for name, valid in [
        ("length", length > 1),
        ("noise_density", 0 < noise_density < 1),
        ("mean_noise_span", mean_noise_span >= 1),
    ]:
        if not valid:
            raise ValueError(f"bad {name}")
    hidden = sorted([1, _nearest(noise_density * length), length - 1])[1]
    wanted = _nearest(hidden / mean_noise_span) or 1
    return hidden, min(wanted, hidden, length - hidden)


class Splitter:
    def __init__(self, rng, parts):
        self.rng, self.parts = rng, parts

    def sizes(self, items):
        order = list(range(items - 1))
        top = len(order) - 1
        while top > 0:
            other = self.rng.below(top + 1)
            order[other], order[top] = order[top], order[other]
            top -= 1
        sizes = [1]
        for flag in order:
            if flag < self.parts - 1:
                sizes.append(0)
            sizes[-1] += 1
        return sizes


def span_bounds(length, noise_density, mean_noise_span, rng):
    hidden, count = noise_span_counts(length, noise_density, mean_noise_span)
    splitter = Splitter(rng, count)
    spans, gaps = splitter.sizes(hidden), splitter.sizes(length - hidden)
    at = 0
    for gap, span in zip(gaps, spans, strict=False):
        yield at + gap, at + gap + span
        at += gap + span


def random_spans_noise_mask(length, noise_density, mean_noise_span, rng):
    mask = np.zeros(length, dtype=bool)
    for start, stop in span_bounds(length, noise_density, mean_noise_span, rng):
        mask[start:stop] = True
    return mask


def as_token_ids(ids):
    ids = np.asarray(ids)
    if ids.ndim != 1 or ids.dtype.kind not in "iu":
        raise ValueError("ids have to be 1-D integers")
    return [int(token) for token in ids]


def span_corrupt(ids, noise_density, mean_noise_span, sentinel_start_id, rng, eos_id=None):
    text, first = as_token_ids(ids), int(sentinel_start_id)
    count = noise_span_counts(len(text), noise_density, mean_noise_span)[1]
    if count > first + 1:
        raise ValueError(f"no room for {count} sentinels")
    if clashes := set(text) & set(range(first + 1 - count, first + 1)):
        raise ValueError(f"id {min(clashes)} collides with a sentinel")

    source, target, done = [], [], 0
    for k, (start, stop) in enumerate(span_bounds(len(text), noise_density, mean_noise_span, rng)):
        marker = first - k
        source += [*text[done:start], marker]
        target += [marker, *text[start:stop]]
        done = stop
    tail = [] if eos_id is None else [int(eos_id)]
    return np.int64(source + text[done:] + tail), np.int64(target + tail)
