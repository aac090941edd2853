"""Deals likely survivors into groups, each of which shares one run of the whole suite."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from caughtby.engine.plan.reach import Plan
from caughtby.model.mutant import Edit, SourceFile, apply_edits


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


def deal_once(plans: Sequence[Plan]) -> list[list[Plan]]:
    """Into few groups. Mutants of one statement meet only if no test reaches it."""
    groups: list[_Group] = []
    for plan in plans:
        suitable = (group for group in groups if plan.probe not in group.running and group.has_room_for(plan))
        _first(groups, suitable).add(plan)
    return [group.plans for group in groups]


def deal_twice(plans: Sequence[Plan]) -> list[list[Plan]]:
    """Each mutant is alone in a group, or in two that have no other statement's mutant in common.

    One mutant can hide another: it undoes what the other did, or keeps the tests from looking.
    """
    groups = _twice_each(plans)
    return [group.plans for group in groups] if len(groups) < len(plans) else [[plan] for plan in plans]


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


def combine(plans: Sequence[Plan]) -> dict[str, bytes]:
    """The files with all the edits."""
    edits = defaultdict[SourceFile, list[tuple[int, int, str]]](list)
    for plan in plans:
        [edit] = plan.mutant.edits
        edits[edit.file].append((edit.start, edit.end, edit.text))
    return {file.path: file.encode(apply_edits(file.text, own)) for file, own in edits.items()}
