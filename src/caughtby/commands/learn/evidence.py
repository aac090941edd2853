"""Whether a learner's calls show a mistake: pure functions over recordings.

Three versions are compared on the calls that they have in common: the learner's, a suspect, and a base, which
is the reference with the mistakes found so far.
"""

import math
from collections.abc import Iterable, Iterator
from statistics import median
from typing import NamedTuple

from caughtby.commands.learn.calls import Behaviour, Call, Leaf

_SAME = 1e-6  # two runs of the same steps
_ROUNDING, _COARSE_ROUNDING = 1e-3, 3e-2  # the same result by other steps, in single and in half precision


class Sighting(NamedTuple):
    """One call, as each version answered it."""

    yours: Call
    base: Call
    suspect: Call

    @property
    def telling(self) -> bool:
        return distance(self.suspect, self.base) > _SAME

    @property
    def crashed(self) -> bool:
        return self.base.raised or self.suspect.raised

    @property
    def agrees(self) -> bool:
        if differs(self.yours, self.suspect):
            return False
        return not self.telling or 10 * distance(self.yours, self.suspect) <= distance(self.yours, self.base)


class Departure(NamedTuple):
    test: str
    yours: Call
    expected: Call


class Match(NamedTuple):
    functions: frozenset[str]  # where the suspect's mistake arises
    example: Sighting
    misfit: int  # calls to other functions that it leaves unexplained


def distance(one: Call, other: Call) -> float:
    if one.raised != other.raised or len(one.answer) != len(other.answer):
        return math.inf
    return (
        0 if one.answer == other.answer else max(map(_leaf_distance, one.answer, other.answer, strict=True))
    )


def _leaf_distance(one: Leaf, other: Leaf) -> float:
    if one == other:
        return 0
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        # An element near zero carries the rounding of its larger neighbours.
        sizes = [abs(x) for x in one + other if 0 < abs(x) < 1e30]
        typical = median(sizes) if sizes else 0
        return max(_relative(a, b, typical) for a, b in zip(one, other, strict=True))
    if isinstance(one, int | float) and isinstance(other, int | float) and float in (type(one), type(other)):
        return _relative(one, other, 1e-9)
    return math.inf


def _relative(one: float, other: float, floor: float) -> float:
    if one == other or (math.isnan(one) and math.isnan(other)):
        return 0
    gap = abs(one - other) / (max(abs(one), abs(other)) + floor)
    return gap if math.isfinite(gap) else math.inf


def differs(one: Call, other: Call) -> bool:
    return distance(one, other) > (_COARSE_ROUNDING if one.coarse or other.coarse else _ROUNDING)


def departures(yours: Behaviour, base: Behaviour) -> Iterator[Departure]:
    """The calls that the two answer differently."""
    for test, recording in yours.items():
        for key, call in recording.calls.items() if test in base else ():
            if (expected := base[test].calls.get(key)) and differs(call, expected):
                yield Departure(test, call, expected)


def sources_of_trouble(yours: Behaviour, base: Behaviour, tests: set[str]) -> Iterator[Departure]:
    """The departures in the innermost functions. A lost refusal there hides no wrong answer above."""
    found = [departure for departure in departures(yours, base) if departure.test in tests]
    for refused in (False, True):
        alike = [departure for departure in found if departure.expected.raised == refused]
        homes = innermost((departure.yours.function for departure in alike), base)
        yield from (departure for departure in alike if departure.yours.function in homes)


def obscurity(call: Call, expected: Call) -> tuple[bool, int]:
    """The best example shows its difference in print, and is short."""
    return call.shown_answer == expected.shown_answer, len(call.shown + call.shown_answer)


def innermost(functions: Iterable[str], base: Behaviour) -> frozenset[str]:
    """Those that do not merely pass on what went wrong in another of them."""
    found = set(functions)
    below = {f: {g for test in base.values() for g in test.callees.get(f, ())} & found for f in found}
    return frozenset(f for f in found if all(f in below[callee] for callee in below[f]))


def _decisive(yours: Behaviour, base: Behaviour, suspect: Behaviour) -> tuple[list[Sighting], list[Sighting]]:
    """The calls to the functions where the suspect's mistake arises, and the rest.

    What callers make of a wrong result, and where they crash on it, depends on how they are written.
    """
    sightings = [
        Sighting(call, base[test].calls[key], suspect[test].calls[key])
        for test in yours
        if test in base and test in suspect
        for key, call in yours[test].calls.items()
        if key in base[test].calls and key in suspect[test].calls
    ]
    telling = [sighting for sighting in sightings if sighting.telling]
    homes = innermost((sighting.base.function for sighting in telling), base)
    # Wrong answers say more than refusals do, which a learner may word or place differently.
    answered = {sighting.base.function for sighting in telling if not sighting.crashed} & homes
    decisive: list[Sighting] = []
    rest: list[Sighting] = []
    for sighting in sightings:
        function = sighting.base.function
        counts = function in answered and not sighting.crashed if answered else function in homes
        (decisive if counts else rest).append(sighting)
    return decisive, rest


def match(yours: Behaviour, base: Behaviour, suspect: Behaviour) -> Match | None:
    """Where the suspect goes wrong, yours must answer every call as it does, the right answers included."""
    decisive, rest = _decisive(yours, base, suspect)
    telling = [sighting for sighting in decisive if sighting.telling]
    if not telling or not all(sighting.agrees for sighting in decisive):
        return None
    example = min(telling, key=lambda sighting: obscurity(sighting.yours, sighting.base))
    functions = frozenset(sighting.base.function for sighting in telling)
    return Match(functions, example, sum(not sighting.agrees for sighting in rest))


def share_wrong(yours: Behaviour, base: Behaviour, suspect: Behaviour) -> float:
    """Of the calls that the suspect gets wrong, the share that yours gets wrong too, in whatever way."""
    telling = [sighting for sighting in _decisive(yours, base, suspect)[0] if sighting.telling]
    return sum(distance(s.yours, s.base) > _SAME for s in telling) / max(len(telling), 1)
