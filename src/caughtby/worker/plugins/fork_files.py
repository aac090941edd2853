"""The files of a job whose forks try mutants one after another. Each fork has to start from the same ones."""

import itertools
import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from caughtby.engine.messages import Site
from caughtby.model.mutant import Edit, SourceFile
from caughtby.worker.files.cleanup import remove
from caughtby.worker.files.edits import path_in_repository
from caughtby.worker.files.workspace import Listing, listing

_DAY = 86_400


class ForkFiles:
    def __init__(self, site: Site, changeable: Sequence[str]) -> None:
        """Whatever the job changes outside its temporary folder shows in the folders `changeable`."""
        self._site, self._changeable = site, changeable
        # As in edits.py, each edit gets a second of its own. These lie beyond those of any job.
        self._stamps = itertools.count(int(time.time()) + 30 * _DAY)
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
        self._in_temp, self._elsewhere = _contents(self._site.temp), self._contents_elsewhere()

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
        """Removes new temporary files. False if the fork has changed any other."""
        temp = self._site.temp
        in_temp = _contents(temp)
        if os.path.realpath(temp) != temp or not in_temp.items() >= self._in_temp.items():
            return False
        for path in in_temp.keys() - self._in_temp.keys():
            if os.path.dirname(path) in self._in_temp or "/" not in path:
                remove(os.path.join(temp, path))
        return self._contents_elsewhere() == self._elsewhere

    def _contents_elsewhere(self) -> list[Listing]:
        return [_without_bytecode(_contents(folder)) for folder in self._changeable]


def _rewrite(path: str, content: bytes, stamp: int) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_NOFOLLOW)
    try:
        os.ftruncate(descriptor, os.write(descriptor, content))
        os.utime(descriptor, ns=(stamp, stamp))
    finally:
        os.close(descriptor)


def _contents(folder: str) -> Listing:
    """Pytest points a link at each new temporary folder, which no test looks at."""
    found = listing(folder).items()
    return {
        path: about[:3] for path, about in found if not (path.endswith("current") and stat.S_ISLNK(about[0]))
    }


def _without_bytecode(found: Listing) -> Listing:
    """Or the folders that are only listed for what is in them."""
    parents = {path.rpartition("/")[0] for path in found}
    return {
        path: about
        for path, about in found.items()
        if path not in parents and not path.endswith((".pyc", "__pycache__"))
    }
