"""Notices when a test leaves state behind for later tests, and digests what it left.

Running only the tests that reach a mutant is sound only while tests do not talk to each other. They can,
through anything that the project's modules or a wide fixture hold, and through the process itself.
"""

import functools
import gc
import hashlib
import logging
import marshal
import os
import random
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from operator import is_not
from typing import Any

from caughtby.engine.protocol import SHARED
from caughtby.engine.worker.ambient import Additions, process_state
from caughtby.engine.worker.opaque import reader_for

MAX_OBJECTS = 300_000
_CHUNK = 64

_ATOMS = frozenset({int, float, complex, bool, str, bytes, type(None), type(...)})
_FIXED = (tuple, frozenset, type, types.FunctionType, types.MethodType, property, staticmethod, classmethod)
_SEALED = (
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
    types.MethodDescriptorType,
    types.FrameType,
    types.TracebackType,
    types.CodeType,
    types.ModuleType,
    logging.Logger,
    logging.Handler,
)
_TOOLS = frozenset(
    {
        "_pytest",
        "pytest",
        "pluggy",
        "hypothesis",
        "typing",
        "__future__",
        "_abc",
        "_frozen_importlib_external",
    }
)
_BUSY_MODULES = _TOOLS | {"sys", "builtins", "gc"}
# Python and libraries write these for their own use.
_BOOKKEEPING = frozenset({
    "__builtins__", "__spec__", "__loader__", "__warningregistry__", "__slotnames__", "__annotations__",
    "tearDown_exceptions", "_class_cleanups", "_classSetupFailed", "_value2member_map_", "_inverted_",
    "__msgspec_cache__",
})  # fmt: skip
SUSPENDED = {
    types.GeneratorType: "gi_code",
    types.CoroutineType: "cr_code",
    types.AsyncGeneratorType: "ag_code",
}
_MEMO = type(functools.cache(id))
_GLOBAL_RANDOM = random.random.__self__  # type: ignore[attr-defined]


@dataclass
class _Group:
    """The objects of one scope, and what each held when last looked at."""

    objects: list[Any] = field(default_factory=list)
    contents: list[list[Any]] = field(default_factory=list)
    chunks: list[list[Any]] = field(
        default_factory=list
    )  # the referents of each run of objects, for a quick look
    opaque: list[tuple[Any, Any]] = field(default_factory=list)
    values: list[object] = field(default_factory=list)
    links: set[str] = field(default_factory=set)  # other scopes that can be reached from here
    known: list[Any] = field(default_factory=list)  # keeps ids from being used again
    chunked: int = 0

    def referents(self, chunk: int) -> list[Any]:
        return gc.get_referents(*self.objects[chunk * _CHUNK : (chunk + 1) * _CHUNK])

    def chunk_new_objects(self) -> None:
        """Only add to the last chunk: taking it anew would hide a change that has not been looked at."""
        while self.chunked < len(self.objects):
            chunk, offset = divmod(self.chunked, _CHUNK)
            new = self.objects[self.chunked : (chunk + 1) * _CHUNK]
            self.chunks += [[]] * (not offset)
            self.chunks[chunk] = self.chunks[chunk] + gc.get_referents(*new)
            self.chunked += len(new)


class Watch:
    def __init__(self, tree: str, test_files: set[str], *busy: dict[Any, Any]) -> None:
        """Each of `test_files` is a scope of its own; the rest of the project is shared."""
        self._tree, self._test_files = tree + os.sep, test_files
        self._groups = {SHARED: _Group()}
        self._owners: dict[int, tuple[str, int]] = {}  # by id: scope and serial number
        self._memos: set[int] = set()
        self._shallow: set[int] = set()
        self._lazy: set[int] = set()
        self._modules: dict[str, str] = {}  # the project's, with their scopes
        self._seen_modules: set[str] = set()
        self._module_count = 0
        self._tokens: list[object] = []
        self._digest = hashlib.blake2b(digest_size=12)
        self.cover_modules()
        self._additions = Additions(*busy)
        self.cover(SHARED, [self._additions.found])
        self._process = process_state(self._tree)
        self.digest = ""

    def cover(self, scope: str, values: Iterable[object]) -> None:
        """Start watching more values, without counting that as a change."""
        self._groups.setdefault(scope, _Group())
        mark = len(self._tokens)
        self._adopt(scope, list(values))
        del self._tokens[mark:]

    def drop(self, scope: str) -> None:
        for value in self._groups.pop(scope, _Group()).known:
            del self._owners[id(value)]

    def forget_module(self, path: str) -> list[str]:
        """Its names in sys.modules. Whatever is imported under them next is watched anew."""
        names = [name for name, scope in self._modules.items() if scope == path]
        self._seen_modules.difference_update(names)
        self._module_count = 0
        self.drop(path)
        return names

    def cover_modules(self) -> None:
        """Start watching newly imported modules, without counting that as a change."""
        self._cover_new_modules()
        self._tokens.clear()

    @contextmanager
    def overlooking(self) -> Iterator[None]:
        """For the import of a library: what it does to the process, it does whichever test comes first."""
        before = process_state(self._tree)
        try:
            yield
        finally:
            after = process_state(self._tree)
            for key in before.keys() | after.keys():
                if before.get(key) != after.get(key) and before.get(key) == self._process.get(key):
                    self._process = {name: value for name, value in self._process.items() if name != key}
                    self._process |= {key: after[key]} if key in after else {}

    def accept_changes(self) -> None:
        self._changed_objects(SHARED)
        self._tokens.clear()

    def visible_from(self, scopes: Iterable[str]) -> set[str]:
        visible, pending = set(), [SHARED, *scopes]
        while pending:
            if (scope := pending.pop()) in self._groups and scope not in visible:
                visible.add(scope)
                pending += self._groups[scope].links
        return visible

    def changes(
        self, scopes: set[str], files: list[bytes], *, importing: bool = False
    ) -> tuple[set[str], bool]:
        """The scopes that changed since the last call, and whether a functools cache did."""
        changed, memoised = set(), False
        self._additions.refresh()
        for scope in sorted(scopes & self._groups.keys()):
            for value in self._changed_objects(scope):
                if id(value) in self._memos:
                    memoised = True
                else:
                    changed.add(scope)
        process = process_state(self._tree)
        if importing:  # pytest itself extends the import path
            self._process["import path"] = process["import path"]
        if (not importing and self._cover_new_modules()) | (process != self._process) or files:
            changed.add(SHARED)
            self._tokens += [repr(process), files]
            self._process = process
        if len(self._owners) > MAX_OBJECTS:  # too much to follow, so assume the worst
            changed.add(SHARED)
            self._tokens.append(os.urandom(8))
        if self._tokens or self.digest:
            self._digest.update(marshal.dumps(self._tokens, 2))
            self.digest = self._digest.hexdigest()
            self._tokens.clear()
        return changed, memoised

    def _changed_objects(self, scope: str) -> list[object]:
        group = self._groups[scope]
        changed = []
        for index, (value, read) in enumerate(group.opaque):
            if (now := read(value)) != group.values[index]:
                group.values[index] = now
                self._tokens += [index, repr(now)]
                changed.append(value)
        for chunk in range(len(group.chunks)):
            now, before = group.referents(chunk), group.chunks[chunk]
            if len(now) == len(before) and not any(map(is_not, now, before)):
                continue
            group.chunks[chunk] = now
            for index in range(chunk * _CHUNK, min((chunk + 1) * _CHUNK, len(group.objects))):
                value = group.objects[index]
                if not _same(contents := self._contents(value), group.contents[index]):
                    group.contents[index] = contents
                    self._tokens += [scope, index]
                    self._adopt(scope, contents, deep=id(value) not in self._shallow)
                    changed.append(value)
        return changed

    def _cover_new_modules(self) -> bool:
        if len(sys.modules) == self._module_count:
            return False
        self._module_count = len(sys.modules)
        found = []
        for name in sorted(sys.modules.keys() - self._seen_modules):
            self._seen_modules.add(name)
            if path := project_path(sys.modules[name], self._tree):
                self._modules[name] = path if path in self._test_files else SHARED
                found.append((self._modules[name], namespace_of(sys.modules[name])))
        fresh = [(scope, names) for scope, names in found if id(names) not in self._owners]
        for scope, names in fresh:
            self._groups.setdefault(scope, _Group())
            self._register(scope, names)
        for scope, names in sorted(fresh, key=lambda pair: pair[0]):  # shared objects are claimed first
            self._adopt(scope, self._keep(scope, names))
        return bool(fresh)

    def _register(self, scope: str, value: object) -> None:
        self._owners[id(value)] = (scope, len(self._groups[scope].known))
        self._groups[scope].known.append(value)

    def _keep(self, scope: str, value: object) -> list[Any]:
        contents = self._contents(value)
        self._groups[scope].objects.append(value)
        self._groups[scope].contents.append(contents)
        return contents

    def _adopt(self, scope: str, values: list[Any], *, deep: bool = True) -> None:
        """Watch everything new that these values lead to, and describe it in the digest."""
        group, tokens, pending = self._groups[scope], self._tokens, list(values)
        while pending and len(self._owners) <= MAX_OBJECTS:
            kind = type(value := pending.pop())
            if kind in _ATOMS:
                tokens.append(value)
                continue
            if kind is tuple and all(type(item) in _ATOMS for item in value):  # modules share equal constants
                tokens.append(value)
                continue
            if owner := self._owners.get(id(value)):
                tokens.append(owner)
                group.links.add(owner[0])
                continue
            tokens.append(_label(value))
            if not deep:
                continue
            if issubclass(kind, types.ModuleType):
                self._adopt_library(value)
                pending += self._unlisted_namespace(value)
                continue
            if value is _GLOBAL_RANDOM:  # see chance.py
                continue
            if read := reader_for(kind) or _table_reader(value):
                self._register(scope, value)
                group.opaque.append((value, read))
                group.values.append(read(value))
                tokens.append(repr(group.values[-1]))
                pending += gc.get_referents(value) if kind.__name__.endswith("_iterator") else ()
            elif not self._is_sealed(value):
                self._register(scope, value)
                if kind is _MEMO:
                    parts = [part for part in gc.get_referents(value) if type(part) is dict]
                    self._memos.update(id(part) for part in (value, *parts) if part is not vars(value))
                namespace_of(value)  # made on first use, which must not look like a change
                fixed = issubclass(kind, _FIXED) and (kind in _FIXED or issubclass(kind, type))
                contents = self._contents(value) if fixed else self._keep(scope, value)
                tokens.append(len(contents))
                pending += contents
        group.chunk_new_objects()
        self._groups[SHARED].chunk_new_objects()

    def _adopt_library(self, module: types.ModuleType) -> None:
        names = namespace_of(module)
        is_library = not project_path(module, self._tree) and names.get("__name__") not in _BUSY_MODULES
        if is_library and id(names) not in self._owners:
            # Of a library, watch only the surface: its names, and the plain containers among the public ones.
            public = [
                item for name, item in names.items() if type(item) in (dict, list, set) and name[:1] != "_"
            ]
            if "__getattr__" in names or hasattr(type(module), "__getattr__"):
                self._lazy.add(id(names))
            for surface in (names, *public):
                if id(surface) not in self._owners:
                    self._register(SHARED, surface)
                    self._shallow.add(id(surface))
                    self._keep(SHARED, surface)

    def _unlisted_namespace(self, module: types.ModuleType) -> list[dict[str, Any]]:
        """For a module of the project that was loaded from its file, and is not in sys.modules."""
        name = str(namespace_of(module).get("__name__"))
        if not project_path(module, self._tree) or sys.modules.get(name) is module:
            return []
        self._modules.setdefault(name, SHARED)
        return [namespace_of(module)]

    def _is_sealed(self, value: Any) -> bool:
        kind = type(value)
        if issubclass(kind, type):
            return _module_of(value) not in self._modules
        if kind is types.FunctionType:
            of_a_library = not value.__closure__ and value.__globals__.get("__name__") not in self._modules
            return (
                of_a_library
                or "is_hypothesis_test" in vars(value)
                or value.__qualname__.startswith("singledispatch.")
            )
        if kind is types.BuiltinFunctionType:
            return isinstance(value.__self__, types.ModuleType | None)
        return issubclass(kind, _SEALED) or _module_of(kind).partition(".")[0] in _TOOLS

    def _contents(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind is dict:
            hidden = "_" if id(value) in self._shallow else "_hypothesis"
            kept = (
                (key, item)
                for key, item in list(value.items())
                if type(key) is not str
                or not (key in _BOOKKEEPING or key.startswith(hidden) or _is_submodule(value, key, item))
            )
            if id(value) in self._lazy:  # it fills itself with what it is asked for
                kept = (pair for pair in kept if not callable(pair[1]))
            return [part for pair in kept for part in pair]
        if kind is types.FunctionType:
            vars(value)  # made on first use, which must not look like a change
            outside = value.__builtins__, value.__globals__, value.__annotations__
            parts = [part for part in gc.get_referents(value) if all(part is not other for other in outside)]
            return parts + [value.__globals__] * (id(value.__globals__) in self._owners)
        keys = list(dict.keys(value)) if issubclass(kind, dict) else []
        return keys + gc.get_referents(value)


def namespace_of(module: object) -> dict[str, Any]:
    """Without waking a lazy module."""
    try:
        return object.__getattribute__(module, "__dict__")  # type: ignore[no-any-return]
    except AttributeError:
        return {}


def project_path(module: object, prefix: str) -> str:
    file = namespace_of(module).get("__file__")
    if not isinstance(file, str) or not file.startswith(prefix):
        return ""
    file = os.path.normpath(file)  # many tests put something like tests/../src on the import path
    return file.removeprefix(prefix).replace(os.sep, "/") if file.startswith(prefix) else ""


def _module_of(kind: type) -> str:
    return (
        str(type.__dict__["__module__"].__get__(kind))
        if "__module__" in vars(kind) or not kind.__flags__ & 512
        else ""
    )


def _table_reader(value: Any) -> Callable[[Any], object] | None:
    """A long table of plain values is quicker to compare with a copy than to go through."""
    if type(value) not in (list, set) or len(value) < _CHUNK or not _ATOMS.issuperset(map(type, value)):
        return None
    copy, first = value.copy(), hash(tuple(value))
    return lambda now: first if now == copy else hash(repr(now))


def _is_submodule(names: dict[str, Any], key: str, value: object) -> bool:
    """An import puts it there."""
    return issubclass(type(value), types.ModuleType) and f"{names.get('__name__')}.{key}" in sys.modules


def _same(new: list[Any], old: list[Any]) -> bool:
    return len(new) == len(old) and all(
        a is b or (type(a) is type(b) and type(a) in (str, bytes, int) and a == b)
        for a, b in zip(new, old, strict=True)
    )


def _behaviour(code: types.CodeType) -> object:
    return [code.co_code, *map(_label, code.co_consts), code.co_names]


def _label(value: Any) -> object:
    kind = type(value)
    if kind is types.CodeType:
        # A closure or lambda carries a mutant to whichever test calls it later.
        return _behaviour(value) if "<" in value.co_qualname else 0
    if kind in SUSPENDED:  # and so does a call that is half done
        return _behaviour(getattr(value, SUSPENDED[kind]))
    if issubclass(kind, type):
        return value.__qualname__
    if kind in _ATOMS or (not gc.is_tracked(value) and kind not in (tuple, dict)) or _module_of(kind) == "re":
        with suppress(Exception):
            return repr(value).partition(" at 0x")[0] + str(getattr(value, "pattern", ""))
    return getattr(value, "__qualname__", 0) if kind is types.BuiltinFunctionType else kind.__qualname__
