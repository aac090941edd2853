"""Imports libraries once, ahead of the forks: the survey lists what it imports, and the others follow along."""

import importlib
import importlib.util
import os
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from typing import Any

import msgspec

from caughtby.engine.protocol import Site


def find_with_the_others(
    finder: object, name: str, path: Sequence[str] | None, target: Any
) -> ModuleSpec | None:
    for other in sys.meta_path[sys.meta_path.index(finder) + 1 :]:  # type: ignore[arg-type]
        if hasattr(other, "find_spec") and (spec := other.find_spec(name, path, target)):
            return spec
    return None


class ImportLog:
    """Each line is a module, where it is, and the variables that the project had set by then."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._file = open(site.imports, "ab", buffering=0)  # noqa: SIM115 - open for the life of the process
        self._raw = dict(getattr(os.environ, "_data", {}))
        self._pid = os.getpid()

    def start(self) -> None:
        sys.meta_path.insert(0, self)

    def mark(self, stage: str) -> None:
        self._file.write(msgspec.json.encode(("", stage, {})) + b"\n")

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Any = None
    ) -> ModuleSpec | None:
        if sys._getframe(2).f_code.co_name != "_find_and_load_unlocked" or os.getpid() != self._pid:
            return None  # only looked for, not imported
        spec = find_with_the_others(self, name, path, target)
        if spec and spec.origin and not spec.origin.startswith((self._site.run, self._site.temp)):
            raw = getattr(os.environ, "_data", {})
            changed = {
                os.fsdecode(key): os.fsdecode(raw[key]) for key in raw if raw[key] != self._raw.get(key)
            }
            self._file.write(msgspec.json.encode((name, spec.origin, changed)) + b"\n")
        return spec


class _ProjectImported(BaseException):
    """A library imports the project, so it cannot be loaded ahead of it."""


class Follower:
    def __init__(self) -> None:
        self._offset = 0
        self._reached: set[str] = set()
        self._names: tuple[str, ...] = ()
        self._failed: set[str] = set()

    def follow(self, site: Site, until: str, still_wanted: Callable[[], bool]) -> None:
        self._names = site.project_names
        with open(site.imports, "rb") as log:
            while until not in self._reached and still_wanted():
                log.seek(self._offset)
                if not (line := log.readline()).endswith(b"\n"):
                    time.sleep(0.005)
                    continue
                self._offset += len(line)
                name, origin, variables = msgspec.json.decode(line)
                if not name:
                    self._reached |= {origin, "collected"}
                elif name not in sys.modules and name.partition(".")[0] not in self._failed:
                    self._import(name, origin, variables)

    def find_spec(self, name: str, *_: object) -> None:
        if name.partition(".")[0] in self._names:
            raise _ProjectImported

    def _import(self, name: str, origin: str, variables: dict[str, str]) -> None:
        before = {key: os.environ.get(key) for key in variables}
        os.environ.update(variables)
        loaded = set(sys.modules)
        sys.meta_path.insert(0, self)
        try:
            parent = name.rpartition(".")[0]
            with warnings.catch_warnings(action="ignore"):
                spec = importlib.util.find_spec(name) if not parent or parent in sys.modules else None
                if spec and spec.origin == origin:
                    importlib.import_module(name)
        except _ProjectImported:
            top = name.partition(".")[0]
            self._failed.add(top)
            for half_loaded in sys.modules.keys() - loaded:
                if half_loaded.partition(".")[0] == top:
                    del sys.modules[half_loaded]
        except BaseException:  # the tests will meet the same error themselves
            pass
        finally:
            sys.meta_path.remove(self)
            for key, value in before.items():
                os.environ.pop(key, None) if value is None else os.environ.update({key: value})
