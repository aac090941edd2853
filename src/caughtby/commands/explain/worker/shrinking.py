"""Makes a scenario smaller while it still shows a difference.

Hypothesis would shrink the changes, which leads back to the test's own input, however large that is.
"""

import ast
import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from msgspec.structs import replace

from caughtby.commands.explain.records import Scenario
from caughtby.commands.explain.worker import syntax


def shrink(steps: Scenario, still_differs: Callable[[Scenario], bool], stop: Callable[[], bool]) -> Scenario:
    tried = {steps}

    def improve(candidates: Callable[[Scenario], Iterator[Scenario]]) -> None:
        nonlocal steps
        failed = 0  # after a success, go on from there: those before it would mostly fail again
        while not stop():
            for candidate in islice(candidates(steps), failed, None):
                if stop():
                    return
                if candidate and candidate not in tried:
                    tried.add(candidate)
                    if still_differs(candidate):
                        steps = candidate
                        break
                failed += 1
            else:
                return

    before = None
    while steps != before:
        before = steps
        improve(_fewer_steps)
        improve(lambda steps: _edited(steps, _fewer_items))
        improve(lambda steps: _edited(steps, _simpler_values))
    return steps


def _cuts(length: int, largest: int | None = None) -> Iterator[tuple[int, int]]:
    """Ranges to leave out, the largest and the last first."""
    size = largest or length
    while size:
        yield from ((max(end - size, 0), end) for end in range(length, 0, -size))
        size //= 2


def _fewer_steps(steps: Scenario) -> Iterator[Scenario]:
    return (syntax.without_orphans(steps[:start] + steps[end:]) for start, end in _cuts(len(steps)))


def _edited(steps: Scenario, edits: Callable[[ast.Module], Iterator[None]]) -> Iterator[Scenario]:
    """`edits` yields with each of its changes in place, and undoes it afterwards."""
    for index, step in enumerate(steps):
        tree = ast.parse(step.code)
        for _ in edits(tree):
            yield (*steps[:index], replace(step, code=ast.unparse(tree)), *steps[index + 1 :])


def _fewer_items(tree: ast.Module) -> Iterator[None]:
    for node in list(ast.walk(tree)):
        groups: list[list[list[Any]]] = []  # the lists of one group are cut alike
        if isinstance(node, syntax.Sequence):
            groups = [[node.elts], [row.elts for row in node.elts if isinstance(row, ast.List)]]
        elif isinstance(node, ast.Dict):
            groups = [[node.keys, node.values]]
        elif isinstance(node, ast.Call):
            groups = [[node.keywords]]
        for group in filter(None, groups):
            whole = [list(items) for items in group]
            for start, end in _cuts(len(whole[0]), 1 if isinstance(node, ast.Call) else None):
                for items in group:
                    del items[start:end]
                yield
                for items, saved in zip(group, whole, strict=True):
                    items[:] = saved


def _simpler_values(tree: ast.Module) -> Iterator[None]:
    for slot in list(syntax.all_slots(syntax.arguments(tree))):
        node = slot.node
        # A row of zeros is small, but hides where each item goes. So does noise with no spread.
        in_row = not slot.role and isinstance(slot.holder, list) and len(slot.holder) > 3
        for value in _simpler(syntax.value_of(node)):
            if (not in_row or type(value) is not int) and (value or slot.role != "normal:1"):
                slot.put(syntax.literal(value))
                yield
        if isinstance(node, ast.Tuple) and node.elts:
            slot.put(node.elts[0])
            yield
        if isinstance(node, ast.List) and len(node.elts) > 3 and all(map(_is_integer, node.elts)):
            slot.put(syntax.literal(list(range(len(node.elts)))))
            yield
        slot.put(node)


def _is_integer(node: ast.expr) -> bool:
    return type(syntax.value_of(node)) is int


def _simpler(value: Any) -> Iterator[Any]:
    if type(value) is int:
        sign = -1 if value < 0 else 1
        nearer = (value - sign * (abs(value) >> shift) for shift in range(1, min(value.bit_length(), 12)))
        yield from (n for n in (0, 1, 2, -1, -value, *nearer) if (abs(n), n < 0) < (abs(value), value < 0))
    elif type(value) is float:
        rounded = [round(value, digits) for digits in range(4)] if math.isfinite(value) else []
        yield from (x for x in (0.0, 1.0, 0.5, 2.0, *rounded) if _complexity(x) < _complexity(value))
    elif isinstance(value, bytes):
        yield from (text.encode("latin-1") for text in _simpler(value.decode("latin-1")))
    elif isinstance(value, str):
        yield from (value[:start] + value[end:] for start, end in _cuts(len(value)))
        for index, letter in enumerate(value):
            plainer = "a1"[: "a1".find(letter)] if letter in "a1" else "a1"
            yield from (f"{value[:index]}{plain}{value[index + 1 :]}" for plain in plainer)


def _complexity(number: float) -> tuple[bool, int, float]:
    return not math.isfinite(number), len(repr(number)), abs(number)
