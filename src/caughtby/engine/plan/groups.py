"""Deals likely survivors into groups, each of which shares one run of the whole suite.

One mutant can hide another: it undoes what the other did, or keeps the tests from looking. So each mutant
that runs is in two groups, and no other statement has a mutant in both. One that no test reaches rides along
once, wherever its edit fits, and has to stay unreached.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from caughtby.engine.plan.reach import Plan
from caughtby.model.mutant import Edit


class _Group:
    def __init__(self) -> None:
        self.plans: list[Plan] = []
        self.running: dict[int, Plan] = {}  # by statement
        self._edits: dict[str, list[Edit]] = defaultdict(list)

    def has_room_for(self, plan: Plan) -> bool:
        [edit] = plan.mutant.edits
        return all(edit.end < other.start or other.end < edit.start for other in self._edits[edit.file.path])

    def add(self, plan: Plan) -> None:
        self.plans.append(plan)
        self._edits[plan.mutant.edits[0].file.path].append(plan.mutant.edits[0])
        if not plan.is_unreached:
            self.running[plan.probe] = plan


def deal_into_groups(plans: Sequence[Plan]) -> list[list[Plan]]:
    running = [plan for plan in plans if not plan.is_unreached]
    groups = _twice_each(running)
    if len(groups) >= 0.75 * len(running):  # sharing saves little, and a mutant that is alone needs one run
        groups = [_Group() for _ in running]
        for group, plan in zip(groups, running, strict=True):
            group.add(plan)
    for plan in plans:
        if plan.is_unreached:
            _first(groups, (group for group in groups if group.has_room_for(plan))).add(plan)
    return [group.plans for group in groups]


def _twice_each(plans: Sequence[Plan]) -> list[_Group]:
    per_statement = Counter(plan.probe for plan in plans)
    # In larger groups, few mutants would find a second one with none of the first one's statements.
    largest = math.ceil(0.75 * math.sqrt(len(per_statement)))
    groups: list[_Group] = []
    met: dict[str, set[int]] = defaultdict(set)  # by mutant: the other statements in its groups

    def fits(plan: Plan, group: _Group) -> bool:
        if len(group.running) >= largest or plan.probe in group.running:
            return False
        are_strangers = met[plan.mutant.id].isdisjoint(group.running) and all(
            plan.probe not in met[other.mutant.id] for other in group.running.values()
        )
        return are_strangers and group.has_room_for(plan)

    for plan in sorted(plans, key=lambda plan: (-per_statement[plan.probe], plan.probe)):
        for _ in range(2):
            group = _first(groups, (group for group in groups if fits(plan, group)))
            met[plan.mutant.id].update(group.running)
            for other in group.running.values():
                met[other.mutant.id].add(plan.probe)
            group.add(plan)
    # A mutant that is alone in one group needs no other.
    alone = {group.plans[0].mutant.id: group for group in groups if len(group.plans) == 1}
    return [*alone.values(), *(group for group in groups if len(group.plans) > 1)]


def _first(groups: list[_Group], suitable: Iterable[_Group]) -> _Group:
    """Or a new one."""
    if not (group := next(iter(suitable), None)):
        groups.append(group := _Group())
    return group


def combine(plans: Sequence[Plan]) -> tuple[dict[str, bytes], dict[str, dict[int, int]]]:
    """The files with all the edits, and where in them each plan's statement starts."""
    files, probes, numbers = {}, defaultdict[str, dict[int, int]](dict), probe_numbers(plans)
    in_order = sorted(plans, key=lambda plan: (plan.mutant.edits[0].file.path, plan.mutant.edits[0].start))
    for file, grouped in groupby(in_order, lambda plan: plan.mutant.edits[0].file):
        members, pieces, done = list(grouped), [], 0
        edits = [plan.mutant.edits[0] for plan in members]
        for edit in edits:
            pieces += [file.text[done : edit.start], edit.text]
            done = edit.end
        files[file.path] = file.encode("".join(pieces) + file.text[done:])
        for plan in members:
            earlier = (edit for edit in edits if edit.start < plan.offset)
            shift = sum(len(edit.text) - (edit.end - edit.start) for edit in earlier)
            probes[file.path][plan.offset + shift] = numbers[plan.mutant.id]
    return files, dict(probes)


def probe_numbers(plans: Sequence[Plan]) -> dict[str, int]:
    """By mutant. Those of one statement share a probe."""
    numbers: dict[tuple[str, int], int] = {}
    places = {plan.mutant.id: (plan.mutant.edits[0].file.path, plan.offset) for plan in plans}
    return {id: numbers.setdefault(place, len(numbers)) for id, place in places.items()}
