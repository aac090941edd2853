"""What a test could assert about a value, most telling first. Private attributes are left alone."""

import dataclasses
import enum
import io
import math
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from string.templatelib import Template
from typing import Any

from caughtby.commands.explain.records import Check
from caughtby.commands.explain.worker.calls import members
from caughtby.commands.explain.worker.numeric_checks import NumericChecker
from caughtby.commands.explain.worker.project import Project
from caughtby.commands.explain.worker.spelling import Speller, is_a, is_array, is_network

_MOST_ITEMS = 40  # looked at one by one
_MOST_WRITTEN = 1000  # items in one literal
_MOST_DEPTH = 4
_SCALARS = (type(None), bool, int, str, bytes)
ADDRESS = re.compile(" at 0x[0-9a-fA-F]+")


class Checker:
    def __init__(self, project: Project, speller: Speller) -> None:
        self._project, self._speller, self._numeric = project, speller, NumericChecker(speller)

    def of(self, subject: str, value: Any, depth: int = 0) -> list[Check]:
        checks: list[Check] = []
        if depth <= _MOST_DEPTH:
            with suppress(Exception):  # keep what was learnt before the value misbehaved
                checks.extend(self._contents(subject, value, depth + 1))
        if depth == 0 and value is not None and not callable(value):
            with suppress(Exception):
                checks.append(Check(f"type({subject})", f"is {self._speller.spell(type(value))}"))
        return checks

    def of_gradients(self, subject: str, value: Any) -> list[Check]:
        checks: list[Check] = []
        with suppress(Exception):
            checks.extend(self._numeric.gradients(subject, value))
        return checks

    def of_files(self, folder: Path) -> Iterator[Check]:
        """`folder` goes by the name `tmp_path`."""
        paths = sorted(islice(folder.rglob("*"), _MOST_ITEMS))
        for path in paths:
            if path.is_file() and path.stat().st_size <= _MOST_WRITTEN:
                yield self._equal(f"({self._speller.spell(path)}).read_bytes()", path.read_bytes())
        if len(paths) < _MOST_ITEMS:
            names = sorted(path.name for path in paths)
            yield self._equal("sorted(path.name for path in tmp_path.rglob('*'))", names)

    def _contents(self, subject: str, value: Any, depth: int) -> Iterator[Check]:
        if isinstance(value, BaseException):
            yield Check(f"type({subject})", f"is {self._speller.spell(type(value))}")
            yield from self.of(f"{subject}.__cause__", value.__cause__, depth)
        if value is None or isinstance(value, bool | enum.Enum | type):
            yield Check(subject, f"is {self._speller.spell(value)}")
        elif is_array(value):
            yield from self._numeric.array(subject, value)
        elif isinstance(value, io.StringIO | io.BytesIO):
            yield self._equal(f"{subject}.getvalue()", value.getvalue())
        elif is_a(value, "numpy", "generic"):
            yield self._equal(subject, value.item())
        elif isinstance(value, float) or _is_exact(value) or _is_floats(value):
            yield self._equal(subject, value)
        elif isinstance(value, list | tuple | dict):
            yield Check(f"len({subject})", f"== {len(value)}")
            for key in islice(value if isinstance(value, dict) else range(len(value)), _MOST_ITEMS):
                if _is_exact(key):
                    yield from self.of(f"{subject}[{self._speller.spell(key)}]", value[key], depth)
        elif isinstance(value, Template):  # it compares by identity
            yield from self.of(f"{subject}.values", value.values, depth)
            yield self._equal(f"{subject}.strings", value.strings)
        elif stand_in := self._speller.stand_in(value):
            # A generator shows its state by what it draws next.
            draw = "{}.get_state().sum().item()" if "manual_seed" in stand_in else "{}.random()"
            yield self._equal(draw.format(subject), eval(draw.format("value")))
        elif type(value).__module__.partition(".")[0] in sys.stdlib_module_names:
            if not callable(value) and not _compares_by_identity(type(value)):
                yield self._equal(subject, value)
        else:
            yield from self._object(subject, value, depth)

    def _equal(self, subject: str, value: Any) -> Check:
        expected = self._speller.spell(value)
        numbers = [value] if isinstance(value, float) else value if _is_floats(value) else []
        if not all(map(_is_exact, numbers)):  # the last digits may differ on another machine
            nan = ", nan_ok=True" * any(map(math.isnan, numbers))
            expected = f"{self._speller.module('pytest')}.approx({expected}{nan})"
        return Check(subject, f"== {expected}")

    def _object(self, subject: str, value: Any, depth: int) -> Iterator[Check]:
        kind = type(value)
        names = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
        names += [*getattr(value, "__dict__", ()), *getattr(kind, "__slots__", ())]
        names += [
            name for name, role, getter in members(kind) if role == "get" and self._project.home(getter)
        ]
        if isinstance(value, Collection):
            yield Check(f"len({subject})", f"== {len(value)}")
            if len(value) <= _MOST_WRITTEN:
                yield from self.of(f"list({subject})", list(value), depth)
        for name in dict.fromkeys(names):
            if name.isidentifier() and not name.startswith("_"):
                with suppress(Exception):
                    yield from self.of(f"{subject}.{name}", getattr(value, name), depth + 1)
        if is_network(value):
            yield from self._numeric.network(subject, value)
        elif not ADDRESS.search(text := repr(value)) and len(text) <= _MOST_WRITTEN:
            yield Check(f"repr({subject})", f"== {text!r}")
        if isinstance(value, Mapping) and len(value) <= _MOST_WRITTEN:  # last, as reading may change a cache
            yield from self.of(f"dict({subject})", dict(value), depth)


def _is_exact(value: Any, depth: int = 0) -> bool:
    """Plain data that `==` can be trusted with."""
    if type(value) is float:
        return len(repr(value)) <= 8 and not math.isnan(value)
    if type(value) in (list, tuple, set, frozenset, dict):
        items = value.items() if type(value) is dict else value
        return (
            len(value) <= _MOST_WRITTEN and depth < 10 and all(_is_exact(item, depth + 1) for item in items)
        )
    return type(value) in _SCALARS


def _compares_by_identity(kind: type) -> bool:
    return not any("__eq__" in vars(base) for base in kind.__mro__[:-1])


def _is_floats(value: Any) -> bool:
    flat = type(value) in (list, tuple) and len(value) <= _MOST_WRITTEN
    return flat and all(type(item) in (int, float) for item in value)
