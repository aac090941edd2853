"""Imports libraries ahead of the forks: the survey lists what it imports, and others follow along."""

import importlib
import importlib.util
import json
import os
import sys
import time
import warnings
from collections.abc import Callable
from importlib.machinery import ModuleSpec

from caughtby.engine.protocol import Site
from caughtby.engine.worker.loading import collector_paused


class ImportLog:
    """Each line is a module, where it is, and the variables that the project had set by then."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._file = open(site.imports, "ab", buffering=0)  # noqa: SIM115 - open for the life of the process
        self._variables = dict(getattr(os.environ, "_data", {}))
        self._pid = os.getpid()

    def mark(self, stage: str) -> None:
        self._file.write(json.dumps(("", stage, {})).encode() + b"\n")

    def note(self, spec: ModuleSpec) -> None:
        ours = (self._site.run, self._site.temp)
        if spec.origin and not spec.origin.startswith(ours) and os.getpid() == self._pid:
            now = getattr(os.environ, "_data", {})
            changed = now.items() - self._variables.items() if now != self._variables else ()
            variables = {os.fsdecode(name): os.fsdecode(value) for name, value in changed}
            self._file.write(json.dumps((spec.name, spec.origin, variables)).encode() + b"\n")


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
        with open(site.imports, "rb") as log, collector_paused():
            while until not in self._reached and still_wanted():
                log.seek(self._offset)
                if not (line := log.readline()).endswith(b"\n"):
                    time.sleep(0.005)
                    continue
                self._offset += len(line)
                name, origin, variables = json.loads(line)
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
