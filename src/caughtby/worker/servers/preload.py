"""Imports libraries ahead of the forks, as the survey lists them (see tracing/imports.py)."""

import importlib
import importlib.util
import json
import os
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from importlib.machinery import PathFinder

from caughtby.engine.messages import Site
from caughtby.worker.tracing.imports import collector_paused, is_project_file


class _ProjectImported(BaseException):
    """A library imports the project, so it cannot be loaded ahead of it."""


class Preloader:
    def __init__(self) -> None:
        self._offset = 0
        self._is_done = False
        self._failed: set[str] = set()

    def follow(self, site: Site, still_wanted: Callable[[], bool]) -> None:
        """Until the survey is over."""
        self._site = site
        with open(site.run.imports, "rb") as log, collector_paused():
            while not self._is_done and still_wanted():
                log.seek(self._offset)
                if not (line := log.readline()).endswith(b"\n"):
                    time.sleep(0.005)
                    continue
                self._offset += len(line)
                name, origin, variables = json.loads(line)
                if not name:
                    self._is_done = True
                elif name not in sys.modules and name.partition(".")[0] not in self._failed:
                    self._import(name, origin, variables)

    def find_spec(self, name: str, path: Sequence[str] | None, *_: object) -> None:
        spec = None if path else PathFinder.find_spec(name, [self._site.root, *sys.path])
        origin = (spec.origin or next(iter(spec.submodule_search_locations or ()), "")) if spec else ""
        if name.partition(".")[0] in self._site.project_names or is_project_file(self._site, origin):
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
                if value is None:
                    os.environ.pop(key, None)
                else:
                    os.environ[key] = value
