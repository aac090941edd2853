"""The present value of each thing that a verdict can depend on, as a digest."""

import os
import sys
import zlib
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from caughtby.engine.surroundings import pytest_files_above
from caughtby.project.layout import walk
from caughtby.project.store import digest

_LARGE = 8 << 20  # bytes; a larger file outside the project is known by its size and time
_ALWAYS_READ = ("PYTHON", "PYTEST_", "HYPOTHESIS", "LC_", "LANG", "TZ", "LD_")
# These differ from one shell or CI job to the next, or the workers set them themselves.
_NOISE = {
    "_",
    "PYTHONHASHSEED",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "TMPDIR",
    "TEMP",
    "TMP",
    "COLUMNS",
    "LINES",
    "PYTEST_CURRENT_TEST",
}
_OF_THE_JOB = (
    "GITHUB_",
    "RUNNER_",
    "ACTIONS_",
    "CI_",
    "SSH_",
    "TERM",
    "TMUX",
    "XDG_SESSION",
    "INVOCATION_",
    "JOURNAL_",
)


class Inputs:
    """Names are those of Trace.reads, and "env:*" for all that a subprocess inherits."""

    def __init__(self, folder: Path, exclude: Sequence[str] = ()) -> None:
        self._folder, self._exclude = folder, exclude
        self._values: dict[str, object] = {}

    @cached_property
    def listing(self) -> dict[str, os.DirEntry[str]]:
        return dict(walk(self._folder, self._exclude))

    def of(self, names: Iterable[str]) -> str:
        return digest([(name, self.value(name)) for name in sorted(set(names))])

    def value(self, name: str) -> object:
        if name not in self._values:
            kind, _, subject = name.partition(":")
            try:
                self._values[name] = self._variable(subject) if kind == "env" else self._path(kind, subject)
            except (OSError, ValueError):
                self._values[name] = None
        return self._values[name]

    def _variable(self, name: str) -> object:
        if name == "*":
            return _variables(name for name in os.environ if not name.startswith(_OF_THE_JOB))
        return _variables([name])

    def _path(self, kind: str, subject: str) -> object:
        inside = not os.path.isabs(subject) and not self._behind_link(subject)
        if kind not in ("file", "dir", "exists") or (
            inside and subject != "." and subject not in self.listing
        ):
            return None
        path = os.path.join(self._folder, subject)
        if kind == "dir" and inside:
            return [entry for entry in self.listing if str(PurePosixPath(entry).parent) == subject]
        if kind == "dir":
            return ascii(sorted(os.listdir(path)))
        found = os.stat(path)
        if not os.path.isfile(path):
            return True
        if kind == "exists":
            return found.st_size
        if not inside and found.st_size > _LARGE:
            return found.st_size, None if path.endswith((".so", ".pyd")) else found.st_mtime_ns
        with open(path, "rb") as file:
            # Libraries are many, and a checksum is enough to notice that one was edited.
            return digest(file.read()) if inside else (found.st_size, zlib.crc32(file.read()))

    def _behind_link(self, subject: str) -> bool:
        entries = (self.listing.get(str(parent)) for parent in PurePosixPath(subject).parents)
        return any(entry and entry.is_symlink() for entry in entries)


def environment(root: Path) -> str:
    """Python, the installed packages, the variables that Python and pytest heed, and caughtby itself."""
    folders = [
        entry for entry in sys.path if os.path.isdir(entry) and os.path.basename(entry).endswith("-packages")
    ]
    installed = [sorted(set(os.listdir(folder)) - {"__pycache__"}) for folder in folders]
    engine = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    variables = _variables(name for name in os.environ if name.startswith(_ALWAYS_READ))
    places = [str(root), sys.prefix, *map(str, pytest_files_above(root))]
    return digest(sys.version, ascii((places, installed)), engine, variables)


def _variables(names: Iterable[str]) -> str:
    return digest(ascii([(name, os.environ.get(name)) for name in sorted(set(names) - _NOISE)]))
