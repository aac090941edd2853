"""For recompute.py: what each module-level statement ran, and what the modules came to hold."""

import dis
import enum
import functools
import locale
import re
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from caughtby.engine.protocol import STEP, Namespace
from caughtby.engine.worker.watch import namespace_of, project_path

# Calling into these changes nothing that a test could notice.
_PURE_LIBRARIES = {
    *("abc", "base64", "builtins", "collections", "fractions", "functools", "itertools", "math", "operator"),
    *(
        "re",
        "string",
        "struct",
        "textwrap",
        "typing",
        "typing_extensions",
        "unicodedata",
        "types",
        "__future__",
    ),
    *("_functools", "_operator", "_struct"),
}
_LOCALE_QUERIES = ("strxfrm", "strcoll", "localeconv", "getlocale")
_ATOMS = (int, float, complex, bool, str, bytes, range, re.Pattern, type(None), type(...))
_DESCRIPTORS = (
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
    types.WrapperDescriptorType,
    types.MethodDescriptorType,
)


class Steps:
    """Stands in for the table of marks while the project is being imported."""

    def __init__(self, marks: dict[int, int]) -> None:
        self._marks = marks
        self.hits: dict[int, set[int]] = {}  # by the probe of a module-level statement, in order
        self.loose: set[int] = set()
        self.guarded: set[str] = set()  # modules imported where an exception would be handled
        self.locale = locale.setlocale(locale.LC_ALL)
        self._current = self.loose

    def __setitem__(self, probe: int, mark: int) -> None:
        if mark == STEP:
            self._current = self.loose if probe in self.hits else self.hits.setdefault(probe, set())
        self._marks[probe] = 1
        self._current.add(probe)

    @contextmanager
    def apart(self, *, ignoring: bool) -> Iterator[None]:
        """For the import of another module."""
        outer, self._current = self._current, set() if ignoring else self.loose
        try:
            yield
        finally:
            self._current = outer

    def note_handlers(self, path: str, tree: str) -> None:
        frame: types.FrameType | None = sys._getframe()
        while frame := frame and frame.f_back:
            code, at = frame.f_code, frame.f_lasti
            handled = code.co_filename.startswith(tree) and code.co_exceptiontable
            entries: Any = dis.Bytecode(code).exception_entries if handled else ()  # type: ignore[attr-defined]
            if code.co_name == "importorskip" or any(entry.start <= at < entry.end for entry in entries):
                self.guarded.add(path)


def describe_namespaces(tree: str, sources: set[str], steps: Steps) -> dict[str, Namespace]:
    spaces: dict[str, Namespace] = {}
    judge = _Immutability(tree, sources, same_locale=steps.locale == locale.setlocale(locale.LC_ALL))
    for module in list(sys.modules.values()):
        if not (path := project_path(module, tree)):
            continue
        names = namespace_of(module)
        space = Namespace(
            str(names.get("__name__")), str(names.get("__package__") or ""), guarded=path in steps.guarded
        )
        if spaces.setdefault(path, space).name != space.name or "__getattr__" in names:
            spaces[path].guarded = True  # imported twice, or with names that are made on demand
        for name, value in list(names.items()):
            if issubclass(type(value), types.ModuleType) and (target := project_path(value, tree)):
                space.modules[name] = target
            elif path not in sources or not judge.holds(value):
                space.mutable.add(name)
    for space in spaces.values():
        space.modules = {name: target for name, target in space.modules.items() if target in spaces}
    return spaces


class _Immutability:
    def __init__(self, tree: str, sources: set[str], *, same_locale: bool) -> None:
        self._same_locale = same_locale
        self._files = {tree + path for path in sources}
        self._known: dict[int, tuple[object, bool]] = {}

    def holds(self, value: Any) -> bool:
        """Code can use it, but has no ordinary way to change it or anything else through it."""
        if type(value) in _ATOMS or type(value) in _DESCRIPTORS:
            return True
        if id(value) not in self._known:
            self._known[id(value)] = value, True
            try:
                parts = self._parts(value)
                self._known[id(value)] = value, parts is not None and all(map(self.holds, parts))
            except (RecursionError, ValueError, AttributeError):
                self._known[id(value)] = value, False
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> list[object] | None:
        kind = type(value)
        if kind in (tuple, frozenset):
            return list(value)
        if kind in (staticmethod, classmethod):
            return [value.__func__]
        if issubclass(kind, types.BuiltinMethodType) and not isinstance(
            value.__self__, types.ModuleType | None
        ):
            return [value.__self__]
        if kind is property:
            return [value.fget, value.fset]
        if kind is functools.partial:
            return [value.func, *value.args, *value.keywords.values()]
        if kind is types.FunctionType and value.__code__.co_filename in self._files:
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return [*cells, value.__defaults__, *(value.__kwdefaults__ or {}).values(), *vars(value).values()]
        if issubclass(kind, enum.Enum):
            return [value._value_]
        if issubclass(kind, enum.EnumType):
            return list(value.__members__.values())
        if (
            issubclass(kind, type)
            and namespace_of(sys.modules.get(value.__module__)).get("__file__") in self._files
        ):
            members = (
                item for name, item in vars(value).items() if name not in ("__annotations__", "_abc_impl")
            )
            return [kind, *value.__bases__, *members]
        if issubclass(kind, types.ModuleType):
            owner = namespace_of(value).get("__name__")
        elif issubclass(kind, type | types.FunctionType | types.BuiltinFunctionType):
            owner = value.__module__
        else:
            owner = kind.__module__ if kind.__module__ in ("typing", "__future__", "operator") else None
        if self._same_locale and (
            value is locale or (owner in ("locale", "_locale") and value.__name__ in _LOCALE_QUERIES)
        ):
            return []
        return [] if str(owner).partition(".")[0] in _PURE_LIBRARIES else None
