"""Values as plain data, in which two solutions agree whenever they behave alike. Runs beside the tests."""

import dataclasses
import enum
import random
import re
import types
from collections.abc import Callable, Mapping
from hashlib import blake2b
from itertools import islice
from numbers import Integral, Real
from pathlib import PurePath
from string.templatelib import Template
from typing import Any

import pytest

from caughtby.commands.learn.calls import Leaf

_MAX_DEPTH, _MAX_ITEMS, _MAX_FLOATS, _MAX_SHOWN = 6, 1000, 1000, 70
_TEST_TOOLS = ("hypothesis", pytest.FixtureRequest.__module__.partition(".")[0])


def fingerprint(data: object) -> str:
    return blake2b(repr(data).encode(errors="backslashreplace"), digest_size=12).hexdigest()


class Stateful(Exception):
    """Plain data was asked for."""


class Flattened:
    """How a learner's class keeps its state is the learner's affair, so its objects go by their history."""

    def __init__(
        self, is_own: Callable[[object], bool], history: Mapping[int, str], *, plain: bool = False
    ) -> None:
        self.leaves: list[Leaf] = []
        self.own: list[object] = []
        self.coarse = False
        self._is_own, self._history, self._plain = is_own, history, plain
        self._seen: set[int] = set()

    def digest(self) -> str:
        """Rounded, as an argument may be the result of an earlier call."""
        return fingerprint(
            [
                [f"{x:.3e}" for x in leaf[:: len(leaf) // 50 + 1]] if isinstance(leaf, list) else leaf
                for leaf in self.leaves
            ]
        )

    def add(self, value: Any, depth: int = 0) -> None:
        put = self.leaves.append
        if value is None or isinstance(value, bool | str | bytes | enum.Enum | complex | range):
            put(text if len(text := ascii(value)) < 200 else fingerprint(text))
        elif isinstance(value, Integral):
            put(int(value) if abs(int(value)) < 2**63 else fingerprint(hex(int(value))))
        elif isinstance(value, Real):
            put(float(value))
        elif depth > _MAX_DEPTH or isinstance(value, PurePath):  # each run has folders of its own
            put("...")
        elif isinstance(value, list | tuple):
            put(f"[{len(value)}")
            for item in islice(value, _MAX_ITEMS):
                self.add(item, depth + 1)
        elif isinstance(value, set | frozenset):
            self.add(sorted(value, key=repr), depth)
        elif isinstance(value, Mapping):
            self.add(sorted(value.items(), key=lambda item: repr(item[0])), depth)
        elif isinstance(value, Template):
            fields = [(field.value, field.conversion, field.format_spec) for field in value.interpolations]
            self.add(("t-string", value.strings, fields), depth)
        elif _is_array(value):
            self._add_array(value)
        else:
            self._add_object(value, depth + 1)

    def _add_array(self, array: Any) -> None:
        dtype = str(array.dtype).removeprefix("torch.")
        items = array.reshape(-1)
        if not array.shape and not getattr(array, "requires_grad", False):
            self.add(array.item(), _MAX_DEPTH)
        elif "float" in dtype:
            self.leaves.append(f"{dtype}{list(array.shape)}{getattr(array, 'requires_grad', False)}")
            self.leaves.append([float(x) for x in items[:: len(items) // _MAX_FLOATS | 1].tolist()])
            self.coarse |= dtype.endswith("16")
        elif "complex" in dtype:
            self._add_array(array.real)
            self._add_array(array.imag)
        else:
            self.leaves.append(f"{dtype}{list(array.shape)}{fingerprint(items.tolist())}")

    def _add_object(self, value: Any, depth: int) -> None:
        kind = type(value)
        self.leaves.append(value.__name__ if isinstance(value, type | types.FunctionType) else kind.__name__)
        if id(value) in self._seen or isinstance(value, type | types.ModuleType):
            return
        self._seen.add(id(value))
        if dataclasses.is_dataclass(value):
            self.add([getattr(value, field.name, None) for field in dataclasses.fields(value)], depth)
            return
        if self._plain:
            raise Stateful
        if self._is_own(value):
            self.own.append(value)
            self.leaves.append(self._history.get(id(value), ""))
        if isinstance(value, types.MethodType):
            self.add(value.__self__, depth)
        elif isinstance(value, random.Random):
            self.leaves.append(fingerprint(value.getstate()))
        elif hasattr(kind, "state_dict"):  # a model's weights are public, as checkpoints hold them
            self.add(value.state_dict(), depth)
        elif hasattr(kind, "bit_generator"):
            self.add(value.bit_generator.state, depth)
        elif hasattr(kind, "get_state"):
            self.add(value.get_state(), depth)
        elif not self._is_own(value) and not kind.__module__.startswith(_TEST_TOOLS):
            self.add(getattr(value, "__dict__", None), depth)


def _is_array(value: object) -> bool:
    return not isinstance(value, type) and all(
        hasattr(type(value), name) for name in ("shape", "dtype", "tolist")
    )


def show(value: Any) -> str:
    text = _shown(value, 3)
    return text if len(text) <= _MAX_SHOWN else f"{text[: _MAX_SHOWN - 3]}..."


def _shown(value: Any, depth: int) -> str:
    if _is_array(value):
        small = len(value.shape) < 2 or len(value.reshape(-1)) <= 16
        return (
            _shown((value[:24] if value.shape else value).tolist(), depth)
            if small
            else f"<array {list(value.shape)}>"
        )
    if isinstance(value, list | tuple):
        items = ", ".join(_shown(item, depth - 1) for item in value[:24]) if depth else "..."
        return f"({items})" if isinstance(value, tuple) else f"[{items}]"
    if isinstance(value, float):
        return repr(float(f"{value:.6g}"))
    if value is None or isinstance(value, int | str | bytes | complex | range | dict | set | enum.Enum):
        return re.sub(r" at 0x\w+", "", repr(value))
    return f"<{type(value).__name__}>"
