"""Gives a scenario's calls the keywords that they leave out. An untested option is a common gap."""

import ast
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from caughtby.commands.explain.records import Scenario
from caughtby.commands.explain.worker.syntax import expression, literal, value_of


def with_option(steps: Scenario, index: int, name: str, value: ast.expr) -> Scenario:
    step, tree = steps[index], ast.parse(steps[index].code)
    call: Any = tree.body[0].value  # type: ignore[attr-defined]
    call.keywords.append(ast.keyword(name, value))
    options = tuple(option for option in step.options if option[0] != name)
    return (*steps[:index], replace(step, code=ast.unparse(tree), options=options), *steps[index + 1 :])


def with_each_option(steps: Scenario, names: set[str]) -> Iterator[Scenario]:
    """One at a time, those that have one of these names."""
    for index in reversed(range(len(steps))):
        for name, code in (option for option in steps[index].options if option[0] in names):
            for value in (expression(code), *map(literal, _others(value_of(expression(code))))):
                yield with_option(steps, index, name, value)


def _others(value: object) -> tuple[object, ...]:
    if isinstance(value, bool):
        return (not value,)
    if isinstance(value, int | float):
        return value + 1, type(value)(0), type(value)(-1)
    return (value + "b", "") if isinstance(value, str) else ()
