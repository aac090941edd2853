"""Lists the libraries that the survey imports, so that other processes can load them ahead of the project."""

import gc
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from os import getpid  # as these are now, before a test can replace them
from time import process_time

from caughtby.engine.messages import Site
from caughtby.project.layout import is_installed


class ImportLog:
    """Each line is a module, where it is, and the variables that had been set for it."""

    def __init__(self, site: Site) -> None:
        self._site, self._pid = site, getpid()
        self._file = open(site.run.imports, "ab", buffering=0)  # noqa: SIM115 - open for the life of the process
        self._environment = os.environ
        self._inherited = dict(os.environ)
        self._before_source: dict[str, str] | None = None  # the variables set by then
        self._for_library: dict[str, str] | None = None  # None outside the import of a library
        self.saw_project = False
        self.library_seconds = 0.0
        self.notes: list[str] = []

    @contextmanager
    def noting(self, spec: ModuleSpec) -> Iterator[None]:
        origin = spec.origin or ""
        if is_project_file(self._site, origin):
            self.saw_project = True
            if self._before_source is None and self._site.relative(origin) in self._site.sources:
                self._before_source = self._changed_variables()
            yield
        elif self._for_library is not None:
            self._note(spec.name, origin, self._for_library)
            yield
        else:
            with self._outermost_library(spec.name) as variables:
                self._note(spec.name, origin, variables)
                yield

    @contextmanager
    def _outermost_library(self, name: str) -> Iterator[dict[str, str]]:
        began, variables = process_time(), self._changed_variables()
        self._for_library = variables
        try:
            with collector_paused():
                yield variables
        finally:
            self._for_library = None
            self._inherited |= self._changed_variables().items() - variables.items()  # by the library itself
            self.library_seconds += (seconds := process_time() - began)
            if seconds > 0.2 and (steering := self._set_since_source(variables)):
                self.notes.append(
                    f"Each run imports {name} anew, as the source may set {steering[0]} for it."
                )

    def _note(self, name: str, origin: str, variables: dict[str, str]) -> None:
        # A mutant could give such a variable another value, which a preloaded library would not see.
        if origin and not self._set_since_source(variables):
            self._write(name, origin, variables)

    def _set_since_source(self, variables: dict[str, str]) -> list[str]:
        earlier = variables if self._before_source is None else self._before_source
        return sorted(name for name, _ in variables.items() - earlier.items())

    def _changed_variables(self) -> dict[str, str]:
        changed = self._environment.items() - self._inherited.items()
        return {name: value for name, value in changed if not name.startswith("PYTEST_")}

    def _write(self, *line: object) -> None:
        if getpid() == self._pid:
            self._file.write(json.dumps(line).encode() + b"\n")


def is_project_file(site: Site, path: str) -> bool:
    """Anything in the repository, or made by its tests, that is no installed package."""
    folders = (site.repository + os.sep, site.run.path + os.sep)
    return bool(path) and os.path.normpath(path).startswith(folders) and not is_installed(path)


def file_of(module: object) -> str:
    """Empty if it has none. A lazy module stays asleep."""
    try:
        file = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return ""
    return os.path.normpath(file) if isinstance(file, str) else ""


@contextmanager
def collector_paused() -> Iterator[None]:
    """Importing a large library makes many objects and little garbage, so do not look for any."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
