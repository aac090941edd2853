"""Sets up a worker process: where it imports from, where it writes, and what happens when its parent dies."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from typing import Any

from caughtby.engine.protocol import Site

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_OURS = ("caughtby", "msgspec", "psutil")


@cache
def _prctl() -> Any:
    import ctypes

    return ctypes.CDLL(None).prctl


def adopt_orphans() -> None:
    """Processes that a test leaves behind become our children, even those that detach, so we can end them."""
    if sys.platform == "linux":
        _prctl()(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    if sys.platform == "linux":
        _prctl()(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)


def limit_files(size: int) -> None:
    """Captured output goes to a file, so a flood of it would fill the disk."""
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if size:
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def enter(site: Site) -> None:
    """Make this process look as if pytest had been started in the copy."""
    os.chdir(site.tree)
    roots = [os.path.normpath(os.path.join(site.tree, root)) for root in site.import_roots]
    real = {os.path.normpath(os.path.join(site.root, root)) for root in site.import_roots}
    sys.path[:] = roots + [entry for entry in sys.path if os.path.realpath(entry) not in real]
    sys.path_importer_cache.pop(".", None)
    os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), site.temp), PWD=site.tree)
    _prepend_path(os.environ, roots)
    tempfile.tempdir = site.temp
    sys.argv[:] = ["pytest"]
    if site.editable:
        _keep_subprocesses_in(roots)
    output = os.open(site.output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.close(output)


@contextmanager
def caching_bytecode(tree: str) -> Iterator[None]:
    """PYTHONDONTWRITEBYTECODE is for the user's folders, not for our copy, which is imported often."""
    if not sys.dont_write_bytecode:
        yield
        return
    loader: Any = SourceFileLoader
    store = loader.set_data
    loader.set_data = lambda self, path, *args, **kw: path.startswith(tree) and store(self, path, *args, **kw)
    sys.dont_write_bytecode = False
    try:
        yield
    finally:
        loader.set_data, sys.dont_write_bytecode = store, True


def make_way_for(site: Site) -> None:
    """If the project is one of the packages that this worker is made of, let the tests import their own."""
    for name in list(sys.modules):
        if (top := name.partition(".")[0]) in _OURS and top in site.project_names:
            del sys.modules[name]


def _prepend_path(environment: Any, roots: list[str]) -> None:
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [*roots, environment.get("PYTHONPATH")]))


def _keep_subprocesses_in(roots: list[str]) -> None:
    """A subprocess with its own environment would find the editable install, which is not mutated."""
    start = subprocess.Popen.__init__

    def start_in_copy(self: Any, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("env") is not None and roots[0] not in kwargs["env"].get("PYTHONPATH", ""):
            kwargs["env"] = dict(kwargs["env"])
            _prepend_path(kwargs["env"], roots)
        start(self, *args, **kwargs)

    subprocess.Popen.__init__ = start_in_copy  # type: ignore[method-assign]
