"""Names for tests that are the same in every process of a run."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence


def stable_names(ids: Sequence[str], known: Collection[str]) -> list[str]:
    """Node ids, but with repeats numbered, and with cases named as in the survey where that is clear.

    A case's id can hold the time of day, or a value that a mutant changes.
    """
    seen = Counter[str]()
    names = []
    for id in ids:
        seen[id] += 1
        names.append(id if seen[id] == 1 else f"{id} ({seen[id]})")
    if not known or all(name in known for name in names):
        return names
    lost, new = defaultdict[str, list[str]](list), defaultdict[str, list[int]](list)
    present = set(names)
    for name in known:
        if name not in present:
            lost[name.partition("[")[0]].append(name)
    for place, name in enumerate(names):
        if name not in known:
            new[name.partition("[")[0]].append(place)
    for function, places in new.items():
        if len(places) == len(lost[function]):
            for place, name in zip(places, lost[function], strict=True):
                names[place] = name
    return names
