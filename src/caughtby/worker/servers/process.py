"""Sets up a worker process: where it imports from, where it writes, and what happens when its parent dies."""

import importlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from typing import Any

from caughtby.engine.messages import Site
from caughtby.project import borrowing
from caughtby.project.layout import is_installed
from caughtby.worker.files import linux

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_OURS = ("caughtby", "msgspec", "psutil")


def adopt_orphans() -> None:
    """Processes that a test leaves behind become our children, even those that detach, so we can end them."""
    if sys.platform == "linux":
        linux.call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    if sys.platform == "linux":
        linux.call("prctl", _PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)


def dump_no_core() -> None:
    with suppress(ImportError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def import_roots(site: Site) -> list[str]:
    """The folders that go first on the import path, as the tests see them."""
    roots = [os.path.normpath(os.path.join(site.tree, root)) for root in site.import_roots]
    moved = (_in_copy(site, entry) for entry in sys.path) if site.is_moved else ()
    return list(dict.fromkeys([*roots, *filter(None, moved)]))


def variables(site: Site) -> dict[str, str]:
    """What a job's environment has beyond the server's."""
    temp = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), site.temp)
    return temp | {"PWD": site.tree, "PYTHONPATH": _ahead_of(os.environ, import_roots(site))}


def pytest_args(site: Site) -> list[str]:
    return [argument.replace(site.repository + os.sep, site.top + os.sep) for argument in site.pytest_args]


def enter(site: Site) -> None:
    """Make this process look as if pytest had been started in the project."""
    os.chdir(site.tree)
    roots = import_roots(site)
    os.environ.update(variables(site))
    sys.path[:] = roots + [entry for entry in sys.path if entry not in roots and not _in_copy(site, entry)]
    importlib.invalidate_caches()
    tempfile.tempdir = site.temp
    sys.argv[:] = ["pytest"]
    if site.is_moved:
        sys.meta_path.insert(0, _IntoCopy(site))
        _keep_subprocesses_in(roots)
    output = open_output(site)
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.close(output)


def open_output(site: Site) -> int:
    return os.open(site.output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)


def make_way_for(site: Site) -> None:
    """If the project is one of the packages that this worker is made of, let the tests import their own."""
    borrowing.hide_from_tests()
    for name in list(sys.modules):
        if (top := name.partition(".")[0]) in _OURS and top in site.project_names:
            del sys.modules[name]


def _in_copy(site: Site, path: str) -> str:
    """Where the copy has this part of the user's repository; empty for any other path."""
    if not site.is_moved or is_installed(path := os.path.realpath(path)):
        return ""
    is_inside = (path + os.sep).startswith(site.repository + os.sep)
    return site.top + path.removeprefix(site.repository) if is_inside else ""


class _IntoCopy:
    """A finder that takes from the copy whatever the others, such as an editable install's, would find."""

    def __init__(self, site: Site) -> None:
        self._site = site

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        others = sys.meta_path[sys.meta_path.index(self) + 1 :] if self in sys.meta_path else []
        specs = (finder.find_spec(name, path, target) for finder in others if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        moved = _in_copy(self._site, spec.origin) if spec and spec.origin and spec.has_location else ""
        return spec_from_file_location(name, moved) if moved and os.path.exists(moved) else spec


def _ahead_of(environment: Any, roots: list[str]) -> str:
    return os.pathsep.join(filter(None, [*roots, environment.get("PYTHONPATH")]))


def _keep_subprocesses_in(roots: list[str]) -> None:
    """A subprocess with its own environment would find the editable install, which is not mutated."""
    start = subprocess.Popen.__init__

    def start_in_copy(self: Any, *args: Any, **kwargs: Any) -> None:
        given = kwargs.get("env")
        if given is not None and roots[0] not in given.get("PYTHONPATH", ""):
            kwargs["env"] = {**given, "PYTHONPATH": _ahead_of(given, roots)}
        start(self, *args, **kwargs)

    subprocess.Popen.__init__ = start_in_copy  # type: ignore[method-assign]
