"""The suite as people speak of it: test functions, their kinds, and the names that claims call them by."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from caughtby.model.outcome import Case

KINDS = ("unit", "property", "boundary", "golden")
OTHER_KIND = "other"


class Function(Struct, frozen=True):
    """A test function, with all its cases."""

    id: str  # the node id without parameters
    name: str  # the shortest spelling that no other test shares
    kind: str
    cases: tuple[Case, ...]

    @property
    def skipped(self) -> bool:
        return all(case.skipped for case in self.cases)

    @property
    def generated(self) -> bool:
        return any(case.generated for case in self.cases)


def function_id(node_id: str) -> str:
    """A path may hold "[" and parameters may hold anything, but the names between them hold neither."""
    path, separator, rest = node_id.partition("::")
    return path + separator + rest.partition("[")[0]


def functions(cases: Sequence[Case], extra_kinds: Sequence[str] = ()) -> tuple[Function, ...]:
    """Grouped by kind; within a kind by file and line, as the order of a run may be random."""
    grouped: dict[str, list[Case]] = defaultdict(list)
    for case in sorted(cases, key=lambda case: (case.path, case.line, function_id(case.id))):
        grouped[function_id(case.id)].append(case)
    kinds = list(dict.fromkeys([*KINDS, *(kind.lower() for kind in extra_kinds), OTHER_KIND]))
    uses = Counter(name for test in grouped for name in _spellings(test))

    def function(test: str, members: list[Case]) -> Function:
        name = next((name for name in _spellings(test) if uses[name] == 1), test)
        marks = {mark.lower() for case in members for mark in case.kinds}
        return Function(test, name, next((k for k in kinds if k in marks), OTHER_KIND), tuple(members))

    found = [function(test, members) for test, members in grouped.items()]
    return tuple(sorted(found, key=lambda test: kinds.index(test.kind)))


def cases_by_name(cases: Sequence[Case]) -> dict[str, list[Case]]:
    """Every name that a claim may use, with the cases that it means."""
    index: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        test = function_id(case.id)
        parameters = case.id.removeprefix(test)
        # A node id starts at pytest's rootdir, which need not be the project's root.
        names = {*_spellings(test), f"{case.path}::{test.partition('::')[2]}"}
        for name in names | {name + parameters for name in names}:
            index[name].append(case)
    return dict(index)


def _spellings(test: str) -> Iterator[str]:
    """From the bare name to the whole id."""
    path, *names = test.split("::")
    for start in reversed(range(len(names))):
        yield "::".join(names[start:])
    folders = path.split("/")
    for start in reversed(range(len(folders))):
        yield "::".join(["/".join(folders[start:]), *names])
