"""Writes a value as Python source that makes it again."""

import ast
import builtins
import dataclasses
import enum
import functools
import inspect
import io
import keyword
import math
import operator
import os
import pathlib
import random
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import suppress
from string.templatelib import Template
from types import ModuleType
from typing import Any

from caughtby.commands.explain.names import fixtures_in, free_name, names_in, substitute
from caughtby.commands.explain.records import Preamble
from caughtby.commands.explain.worker.definitions import copy_definition
from caughtby.commands.explain.worker.project import Project

MAX_ITEMS = 2000
MAX_LENGTH = 40_000
_NOISE_SIZES = range(13, 1_000_000)  # of the tensors that are drawn anew if they look random
_ALIASES = {"numpy": "np"}
# By the module in which their members say that they are defined.
_PUBLIC_MODULES = {
    operator.add.__module__: "operator",
    functools.reduce.__module__: "functools",
    io.StringIO.__module__: "io",
    os.path.join.__module__: "os.path",
}


class Unspellable(Exception):
    pass


def is_a(value: object, module: str, *names: str) -> bool:
    """Whether a value is of a library's class, without importing the library."""
    library = sys.modules.get(module)
    return any(isinstance(value, getattr(library, name, ())) for name in names)


def is_array(value: object) -> bool:
    return is_a(value, "numpy", "ndarray") or is_a(value, "torch", "Tensor")


def is_network(value: object) -> bool:
    return is_a(value, "torch.nn", "Module")


def part_of(subject: str, name: str) -> str:
    """How a person reaches what torch calls `blocks.0.weight`."""
    for part in filter(None, name.split(".")):
        plain = part.isidentifier() and not keyword.iskeyword(part)
        subject += f".{part}" if plain else f"[{part}]" if part.isdigit() else f"[{part!r}]"
    return subject


def spell_float(value: float) -> str:
    return repr(value) if math.isfinite(value) else f"float('{value}')"


class Speller:
    def __init__(self, project: Project, preamble: Preamble) -> None:
        self.preamble = preamble
        self.known: Callable[[object], str] = lambda _: ""  # names the objects that a scenario already has
        self.temporary: Callable[[str], str] = lambda _: ""  # gives the temporary folder that holds a path
        self._project = project
        self._copies: dict[object, str] = {}

    def spell(self, value: Any) -> str:
        try:
            text = self._spell(value)
        except Exception as error:  # it is the user's value, and may do anything when looked at
            raise Unspellable from error
        if len(text) > MAX_LENGTH:
            raise Unspellable
        return text

    def module(self, name: str) -> str:
        return self._bind(f"import {name}", _ALIASES.get(name, name.rpartition(".")[2]), name)

    def stand_in(self, value: object) -> str:
        """A generator's state is unreadable, and any other serves the search as well."""
        if type(value) is random.Random:
            return f"{self.module('random')}.Random(0)"
        if is_a(value, "numpy.random", "Generator"):
            return f"{self.module('numpy')}.random.default_rng(0)"
        if is_a(value, "numpy.random", "RandomState"):
            return f"{self.module('numpy')}.random.RandomState(0)"
        return (
            f"{self.module('torch')}.Generator().manual_seed(0)" if is_a(value, "torch", "Generator") else ""
        )

    def _spell(self, value: Any) -> str:
        kind = type(value)
        if (kind is str or isinstance(value, pathlib.Path)) and (folder := self.temporary(str(value))):
            inside = pathlib.Path(value).relative_to(folder).as_posix()
            path = "tmp_path" if inside == "." else f"tmp_path / {inside!r}"
            return f"str({path})" if kind is str else path
        if value is None or kind in (bool, int, str, bytes, range, bytearray):
            return repr(value)
        if kind is float:
            return spell_float(value)
        if kind in (list, tuple, set, frozenset, dict):
            return self._container(value)
        if name := self.known(value):
            return name
        if isinstance(value, enum.Enum):
            member = kind.__members__.get(value.name) is value and value.name.isidentifier()
            return self._spell(kind) + (f".{value.name}" if member else f"({self._spell(value.value)})")
        for way in (self._numeric, self.stand_in, self._definition, self._record, self._standard):
            with suppress(Unspellable):
                if text := way(value):
                    return text
        return self._global(value)

    def _all(self, values: Iterable[object]) -> list[str]:
        return [self._spell(value) for value in values]

    def _call(self, function: object, args: Iterable[object], keywords: dict[str, object]) -> str:
        arguments = [*self._all(args), *(f"{name}={self._spell(value)}" for name, value in keywords.items())]
        return f"{self._spell(function)}({', '.join(arguments)})"

    def _container(self, value: Any) -> str:
        if len(value) > MAX_ITEMS:
            raise Unspellable
        if isinstance(value, dict):
            pairs = zip(self._all(value), self._all(value.values()), strict=True)
            return "{" + ", ".join(f"{key}: {item}" for key, item in pairs) + "}"
        items = self._all(value)
        if isinstance(value, list):
            return f"[{', '.join(items)}]"
        if isinstance(value, tuple):
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        braces = f"{{{', '.join(sorted(items))}}}" if items else ""
        return braces if braces and isinstance(value, set) else f"{type(value).__name__}({braces})"

    def _numeric(self, value: Any) -> str:
        if is_a(value, "numpy", "dtype"):
            plain = value.kind in "iuf"
            return f"{self.module('numpy')}.{value.name}" if plain else repr(str(value))
        if is_a(value, "torch", "dtype"):
            return self.module("torch") + str(value).removeprefix("torch")
        if is_a(value, "numpy", "number", "bool_"):
            return f"{self._spell(type(value))}({self._spell(value.item())})"
        if is_network(value) and type(value).__module__.startswith("torch.nn.") and "\n" not in repr(value):
            return f"{self.module('torch')}.nn.{value!r}"  # one of torch's own layers, with new weights
        if not is_array(value):
            return ""
        tensor = is_a(value, "torch", "Tensor")
        keywords = f"dtype={self._spell(value.dtype)}" + ", requires_grad=True" * (
            tensor and value.requires_grad
        )
        if tensor and (spread := _spread_of_noise(value)):
            return f"{self.module('torch')}.normal(0.0, {spread}, {tuple(value.shape)}, {keywords})"
        if math.prod(value.shape) > MAX_ITEMS:
            raise Unspellable
        make = f"{self.module('torch')}.tensor" if tensor else f"{self.module('numpy')}.array"
        text = f"{make}({self._spell(value.tolist())}, {keywords})"
        return f"{text}.reshape({tuple(value.shape)})" if 0 in value.shape[:-1] else text

    def _definition(self, value: Any) -> str:
        if isinstance(value, ModuleType):
            return self.module(value.__name__)
        owner = getattr(value, "__self__", None) if inspect.isroutine(value) else None
        if owner is not None and not isinstance(owner, ModuleType):
            if owner is getattr(random.random, "__self__", None):
                return f"{self.module('random')}.{value.__name__}"
            return f"{self.spell(owner)}.{value.__name__}"
        if hasattr(value, "__objclass__"):
            return f"{self._spell(value.__objclass__)}.{value.__name__}"
        if not callable(value) or not isinstance(getattr(value, "__qualname__", None), str):
            return ""
        if (home := self._project.home(value)) and self._project.is_test(home):
            return self._copy(value)
        top, dot, rest = str(value.__qualname__).partition(".")
        if vars(builtins).get(top) is value and not dot:
            return top
        home = _PUBLIC_MODULES.get(value.__module__, value.__module__) or ""
        found = functools.reduce(
            lambda holder, name: getattr(holder, name, None),
            value.__qualname__.split("."),
            sys.modules.get(home),
        )
        return self._import(home, top) + dot + rest if found is value else ""

    def _copy(self, value: Any) -> str:
        """A test file cannot always be imported, so what it defines is copied."""
        if value not in self._copies:
            self._copies[value] = ""  # for good, if it cannot be copied
            if (node := copy_definition(value, self.spell)) is None:
                raise Unspellable
            if isinstance(node, ast.Lambda):
                self._copies[value] = f"({ast.unparse(node)})"
            elif not fixtures_in([ast.unparse(node)]):  # outside the test, it could not see them
                same = (name for name, statement in self.preamble.items() if statement == ast.unparse(node))
                node.name = self._copies[value] = next(same, "") or free_name(node.name, self.preamble)
                self.preamble[node.name] = ast.unparse(node)
        return self._copies[value]

    def _record(self, value: Any) -> str:
        kind = type(value)
        if isinstance(value, tuple) and hasattr(value, "_asdict"):
            return self._call(kind, (), value._asdict())
        if dataclasses.is_dataclass(kind):
            fields = [field for field in dataclasses.fields(kind) if field.init]
            given = {
                f.name: getattr(value, f.name) for f in fields if getattr(value, f.name) is not f.default
            }
            return self._call(kind, (), given)
        if kind is OrderedDict:
            return self._call(kind, [dict(value)], {})
        if kind in (io.StringIO, io.BytesIO):
            return self._call(kind, filter(None, [value.getvalue()]), {})
        if isinstance(value, Template):
            return self._call(kind, value, {})
        if is_a(value, "string.templatelib", "Interpolation"):
            return self._call(kind, (value.value, value.expression, value.conversion, value.format_spec), {})
        if kind is functools.partial:
            return self._call(kind, (value.func, *value.args), value.keywords)
        if kind.__name__ in ("list_iterator", "tuple_iterator"):
            _, (items,), *position = value.__reduce__()
            return self._call(iter, [items[sum(position) :]], {})
        return ""

    def _standard(self, value: Any) -> str:
        """Much of the standard library has a repr that is source: dates, decimals, patterns, deques."""
        kind = type(value)
        package = _PUBLIC_MODULES.get(kind.__module__, kind.__module__).partition(".")[0]
        if package not in sys.stdlib_module_names or package == "unittest":
            return ""
        if isinstance(value, pathlib.Path):
            return self._call(pathlib.Path, [str(value)], {})
        text = repr(value)
        meanings: dict[str, Any] = {kind.__name__: kind, package: sys.modules[package]}
        try:
            used = {name: meanings[name] for name in names_in(text)}
            if repr(copy := eval(text, dict(used))) != text or type(copy) is not kind:
                return ""
        except Exception:
            return ""
        return substitute(text, {name: self._spell(meaning) for name, meaning in used.items()})

    def _global(self, value: object) -> str:
        for home, module in self._project.modules().items():
            if not self._project.is_test(self._project.path_of_module(module)):
                for name, candidate in vars(module).items():
                    if candidate is value and not name.startswith("__"):
                        return self._import(home, name)
        raise Unspellable

    def _import(self, home: str, name: str) -> str:
        """From the topmost package that offers it."""
        parts, value = home.split("."), getattr(sys.modules[home], name)
        packages = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
        home = next(p for p in packages if getattr(sys.modules.get(p), "__dict__", {}).get(name) is value)
        if home in ("numpy", "torch"):
            return f"{self.module(home)}.{name}"
        return self._bind(f"from {home} import {name}", name, name)

    def _bind(self, statement: str, wanted: str, bound: str) -> str:
        for name, known in self.preamble.items():
            if known in (statement, f"{statement} as {name}"):
                return name
        name = free_name(wanted, self.preamble)
        self.preamble[name] = statement if name == bound else f"{statement} as {name}"
        return name


def _spread_of_noise(tensor: Any) -> float:
    """0 unless its numbers are scattered about zero, so that any others like them would serve."""
    if not tensor.is_floating_point() or tensor.numel() not in _NOISE_SIZES:
        return 0
    numbers = tensor.detach().flatten()[:: 1 + tensor.numel() // 64].tolist()
    scattered = len(set(numbers)) > 0.7 * len(numbers) and min(numbers) < 0 < max(numbers)
    spread = math.hypot(*numbers) / math.sqrt(len(numbers))
    return 10.0 ** round(math.log10(spread)) if scattered and math.isfinite(spread) else 0
