"""What a test has done to an object between two calls of the project, by means that are not recorded."""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from caughtby.commands.explain.worker.spelling import Speller, Unspellable, is_network


class State(NamedTuple):
    attributes: dict[str, object]  # the public ones
    calls: set[str]  # of the methods that would put it in its mode, dtype or position


def state_of(value: Any, speller: Speller) -> State:
    attributes = {name: held for name, held in getattr(value, "__dict__", {}).items() if name[:1] != "_"}
    calls = set()
    with suppress(Exception):  # it may be closed, or half made
        if is_network(value):
            calls.add("train()" if attributes.pop("training") else "eval()")
            calls.add(f"to({speller.spell(next(value.parameters()).dtype)})")
        elif isinstance(value, io.StringIO | io.BytesIO):
            calls.add(f"seek({value.tell()})")
    return State(attributes, calls)


def catching_up(name: str, before: State, now: State, speller: Speller) -> Iterator[str]:
    """The statements that take the variable `name` from one state to the other."""
    yield from (f"{name}.{call}" for call in sorted(now.calls - before.calls))
    for attribute, held in now.attributes.items():
        if attribute not in before.attributes or before.attributes[attribute] is not held:
            with suppress(Unspellable):
                yield f"{name}.{attribute} = {speller.spell(held)}"
