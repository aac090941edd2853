"""The files of a job whose forks try mutants one after another. Each fork has to start from the same ones."""

import itertools
import os
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from caughtby.engine.messages import Site
from caughtby.model.mutant import Edit, SourceFile
from caughtby.worker.files.edits import path_in_repository
from caughtby.worker.files.workspace import Listing, is_redirected, listing

_MONTH = 30 * 86_400
_MOST_KEPT_BYTES = 16 << 20  # for each folder


class ForkFiles:
    def __init__(self, site: Site, changeable: Mapping[str, str]) -> None:
        """`changeable` has each folder that the job can change, and the one in which its changes show."""
        self._site = site
        self._folders = [_Folder(*pair) for pair in (*changeable.items(), (site.temp, site.temp))]
        # As in edits.py, each edit gets a second of its own. These lie beyond those of any job.
        self._stamps = itertools.count(int(time.time()) + _MONTH)
        self._paths: dict[str, str] = {}

    def note(self, files: Sequence[SourceFile]) -> None:
        """Call before forks that will edit these files."""
        for file in files:
            if file.path not in self._paths:
                self._paths[file.path] = os.path.join(
                    self._site.top, path_in_repository(self._site, file.path)
                )
                with self.edited(Edit(file, 0, 0, "")):
                    pass  # an overlay shows a file as changed from its first write on
        for folder in self._folders:
            folder.note()

    @contextmanager
    def edited(self, edit: Edit) -> Iterator[None]:
        """For subprocesses, and for modules that are not imported yet."""
        path = self._paths[edit.file.path]
        found, original = os.lstat(path), Path(path).read_bytes()
        if stat.S_ISREG(found.st_mode) and not found.st_mode & stat.S_IWUSR:
            os.chmod(path, found.st_mode | stat.S_IWUSR)
        _rewrite(path, edit.file.encode(edit.mutated), next(self._stamps) * 10**9)
        yield
        with suppress(OSError):  # the mutant has removed it, which `undo_fork` will see
            _rewrite(path, original, found.st_mtime_ns)

    def undo_fork(self) -> bool:
        """False if the files are not again as they were noted."""
        return all(folder.put_back() for folder in self._folders)


class _Folder:
    def __init__(self, path: str, shown_in: str) -> None:
        self._path, self._shown_in = path, shown_in
        self._at_start = self._noted = self._look()
        self._kept: dict[str, bytes] = {}  # what the job's own tests have written

    def note(self) -> None:
        earlier, self._noted = self._noted, self._look()
        room, kept = _MOST_KEPT_BYTES, {}
        for name, about in self._noted.items() - self._at_start.items():
            if stat.S_ISREG(about[0]) and (room := room - about[1]) >= 0:
                with suppress(OSError):
                    is_known = name in self._kept and earlier[name] == about
                    kept[name] = self._kept[name] if is_known else Path(self._path, name).read_bytes()
        self._kept = kept

    def put_back(self) -> bool:
        if (now := self._look()) == self._noted:
            return True
        if is_redirected(self._path):
            return False
        with suppress(OSError, KeyError):  # it cannot be done, as the last look will show
            for name in reversed([name for name, about in now.items() if about != self._noted.get(name)]):
                if stat.S_ISDIR(now[name][0]):
                    with suppress(OSError):  # an overlay also shows old folders, once they were written in
                        os.rmdir(os.path.join(self._path, name))
                else:
                    os.unlink(os.path.join(self._path, name))
            for name, about in self._noted.items():
                if about != now.get(name):
                    self._make(name, *about)
        now = self._look()
        changed = now.items() ^ self._noted.items()
        return all(name not in self._noted and stat.S_ISDIR(about[0]) for name, about in changed)

    def _make(self, name: str, mode: int, _size: int = 0, stamp: int = 0) -> None:
        path = os.path.join(self._path, name)
        if stat.S_ISDIR(mode):
            os.mkdir(path)
        else:
            _rewrite(path, self._kept[name], stamp)
        os.chmod(path, stat.S_IMODE(mode))

    def _look(self) -> Listing:
        """Without bytecode, which Python checks, and pytest's links to its newest folders."""
        return {
            name: about[:3]
            for name, about in listing(self._shown_in).items()
            if not (
                name.endswith((".pyc", "__pycache__"))
                or (name.endswith("current") and stat.S_ISLNK(about[0]))
            )
        }


def _rewrite(path: str, content: bytes, stamp: int) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW)
    try:
        os.ftruncate(descriptor, os.write(descriptor, content))
        os.utime(descriptor, ns=(stamp, stamp))
    finally:
        os.close(descriptor)
