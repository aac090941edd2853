"""A workspace that is a copy of the repository, for where there is no overlay and for the audit."""

import os
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from caughtby.engine.messages import Site
from caughtby.worker.files.cleanup import remove
from caughtby.worker.files.workspace import Listing, Workspace, is_redirected, listing, mode_of, put_file


class Copy:
    """A folder that can be made equal to its origins again. A later origin covers an earlier one."""

    def __init__(self, folder: str, *origins: str) -> None:
        self.folder, self._origins = folder, origins
        for origin in origins:
            copy_over(origin, folder)
        self._clean = listing(folder)
        self._set_up: set[str] = set()  # kept changes, which the origins cannot give back

    def keep_changes(self) -> None:
        now = listing(self.folder)
        self._set_up |= {path for path, _ in now.items() - self._clean.items() if not _is_bytecode(path)}
        self._clean = now

    def put(self, files: Mapping[str, bytes], stamp: int) -> None:
        for path, content in files.items():
            target = os.path.join(self.folder, path)
            put_file(target, content, mode_of(target), stamp)

    def restore(self) -> bool:
        """False if a kept change was lost. New bytecode stays, as Python checks it against its source."""
        if is_redirected(self.folder):
            return False
        now = listing(self.folder)
        changed = {path for path, _ in now.items() ^ self._clean.items()}
        changed = {path for path in changed if path in self._clean or not _is_bytecode(path)}
        if not changed:
            return True
        os.makedirs(self.folder, exist_ok=True)
        for path in sorted(changed & now.keys()):  # parents first, so that no new link is followed
            remove(os.path.join(self.folder, path))
        gone: Listing = {path: was for path, was in self._clean.items() if not changed.isdisjoint(_up(path))}
        for path in gone:
            self._fetch(path)
        self._clean = {path: now for path, now in listing(self.folder).items() if path in self._clean}
        return self._set_up.isdisjoint(gone)

    def _fetch(self, path: str) -> None:
        target = os.path.join(self.folder, path)
        for origin in (os.path.join(folder, path) for folder in reversed(self._origins)):
            if os.path.isdir(origin) and not os.path.islink(origin):
                os.makedirs(target, exist_ok=True)
                os.chmod(target, stat.S_IMODE(self._clean[path][0]))
                return
            if os.path.lexists(origin):
                shutil.copy2(origin, target, follow_symlinks=False)
                return


def copy_over(origin: str | Path, target: str | Path) -> None:
    """A link in the target is replaced, never followed: it may lead to the user's own files."""
    if is_new := not os.path.isdir(target):
        os.makedirs(target)
        os.chmod(target, mode_of(str(origin)) | stat.S_IRWXU)
    for entry in list(os.scandir(origin)):
        twin, is_folder = os.path.join(target, entry.name), entry.is_dir(follow_symlinks=False)
        if not is_new and (os.path.islink(twin) or not is_folder):
            remove(twin)
        if is_folder:
            copy_over(entry.path, twin)
        elif entry.is_symlink():
            os.symlink(os.readlink(entry.path), twin)
        else:
            shutil.copy2(entry.path, twin)


def _is_bytecode(path: str) -> bool:
    return path.endswith((".pyc", "__pycache__"))


def _up(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[: count + 1]) for count in range(len(parts))]


class CopyWorkspace(Workspace):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._copy = Copy(site.copy, site.view.copy_of, *([site.run.probes] if site.probed else []))
        if site.view.landlock:
            _link_siblings(site.repository, site.copy)

    def keep_changes(self) -> None:
        super().keep_changes()
        self._copy.keep_changes()

    def prepare(self, files: Mapping[str, bytes], stamp: int) -> None:
        self._copy.put(files, stamp)

    def changeable(self) -> dict[str, str]:
        return {self._copy.folder: self._copy.folder}

    def undo_job(self) -> bool:
        return all([super().undo_job(), self._copy.restore()])


def _link_siblings(repository: str, copy: str) -> None:
    """Tests may read `../data`. The links are safe only because Landlock keeps jobs from writing there."""
    parent, name = os.path.split(repository)
    if os.access(parent, os.R_OK):
        for sibling in set(os.listdir(parent)) - {name}:
            os.symlink(os.path.join(parent, sibling), os.path.join(os.path.dirname(copy), sibling))
