"""A worker's private copy of the project: mutants are real edits to it, undone afterwards."""

import importlib.util
import itertools
import os
import shutil
import stat
import struct
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from caughtby.engine.cleanup import remove
from caughtby.engine.probes import ProbedFile
from caughtby.engine.protocol import Site
from caughtby.engine.surroundings import imitate
from caughtby.model.errors import UsageError
from caughtby.model.mutant import Edit
from caughtby.project.layout import walk

MAX_PROJECT_FILES = 200_000
MAX_PROJECT_BYTES = 4 << 30

# Cached bytecode is trusted by size and whole-second time, so every edit gets a second of its own.
_edit_times = itertools.count(int(time.time()) - 10**8)


def copy_project(origin: Path, target: Path, exclude: Sequence[str] = ()) -> None:
    entries = list(itertools.islice(walk(origin, exclude), MAX_PROJECT_FILES + 1))
    size = sum(entry.stat(follow_symlinks=False).st_size for _, entry in entries)
    if len(entries) > MAX_PROJECT_FILES or size > MAX_PROJECT_BYTES:
        raise UsageError(
            f"{origin} is too large to copy for each worker: the limits are {MAX_PROJECT_FILES:,} files and "
            f"{MAX_PROJECT_BYTES >> 30} GiB. Leave out what the tests do not need with --exclude."
        )
    target.mkdir(parents=True)
    for path, entry in entries:
        _copy_entry(origin, target, path, entry)


def _copy_entry(origin: Path, target: Path, path: str, entry: os.DirEntry[str]) -> None:
    copy = target / path
    if entry.is_symlink():
        # A link within the project must stay within the copy, or a test would write to the original.
        aim = Path(os.path.realpath(entry.path))
        copy.symlink_to(target / aim.relative_to(origin) if aim.is_relative_to(origin) else aim)
    elif entry.is_dir():
        copy.mkdir(exist_ok=True)
    elif entry.is_file() and os.access(entry.path, os.R_OK):
        shutil.copy2(entry.path, copy)


class Workspace:
    def __init__(self, site: Site, probes: Mapping[str, ProbedFile], *, detailed: bool) -> None:
        self.site, self._detailed = site, detailed
        self._tree, self._pristine = Path(site.tree), Path(site.pristine)
        self._probes = probes if site.probed else {}
        copy_project(self._pristine, self._tree)
        imitate(Path(site.root), Path(site.outer), Path(site.outer_tree))
        os.mkdir(site.temp)
        if site.probed:
            Path(site.hits).write_bytes(bytes(max((file.after for file in probes.values()), default=1)))
        self._planted: dict[str, int] = {}
        for path in self._probes:
            self._plant_probes(path)
        self._clean = self._listing()

    @contextmanager
    def fully_probed(self) -> Iterator[None]:
        """For modules that are still to be imported."""
        before = self._detailed
        try:
            self._replant(detailed=True)
            yield
        finally:
            self._replant(detailed=before)

    @contextmanager
    def edited(self, edits: Sequence[Edit]) -> Iterator[None]:
        kept = []
        try:
            for index, edit in enumerate(edits):
                path = f"{self._tree}/{edit.file.path}"
                if not os.path.realpath(path).startswith(f"{self._tree}{os.sep}"):
                    raise UsageError(
                        f"{edit.file.path} is a link out of the project, so it cannot be mutated."
                    )
                path, original = os.path.realpath(path), f"{self.site.folder}/original-{index}"
                mode = 0o644
                if existed := os.path.exists(path):
                    mode = os.stat(path).st_mode
                    os.replace(path, original)
                else:
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                kept.append((edit.file.path, path, original if existed else None))
                with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:  # noqa: B023
                    file.write(edit.file.encode(edit.mutated))
                os.utime(path, (stamp := next(_edit_times), stamp))
            yield
        finally:
            for name, path, original_or_none in kept:
                remove(path)
                if original_or_none and os.path.isdir(os.path.dirname(path)):
                    os.rename(original_or_none, path)
                    self._plant_probes(name)

    def take_hits(self) -> set[int]:
        with open(self.site.hits, "r+b") as table:
            marks = table.read()
            table.seek(0)
            table.write(bytes(len(marks)))
        return {index for index, mark in enumerate(marks) if mark}

    def changed(self) -> bool:
        return self._listing() != self._clean or bool(os.listdir(self.site.temp))

    def restore(self) -> None:
        """Undo whatever the tests did to the copy and to their temporary folder."""
        remove(self.site.temp)
        os.mkdir(self.site.temp)
        for folder in {self.site.tree, self.site.outer_tree}:
            remove(f"{folder}/.pytest_cache")
        self._tree.mkdir(exist_ok=True)
        now = self._listing()
        if now == self._clean:
            return
        for path, signature in now.items():
            if self._clean.get(path) != signature:
                remove(self._tree / path)
        for path, entry in walk(self._pristine):
            if not os.path.lexists(self._tree / path):
                _copy_entry(self._pristine, self._tree, path, entry)
                self._plant_probes(path)
        self._clean = self._listing()

    def _listing(self) -> dict[str, tuple[int, ...]]:
        listing: dict[str, tuple[int, ...]] = {}
        for path, entry in walk(self._tree):
            found = entry.stat(follow_symlinks=False)
            is_folder = stat.S_ISDIR(found.st_mode)
            listing[path] = (
                (found.st_mode,) if is_folder else (found.st_mode, found.st_size, found.st_mtime_ns)
            )
        return listing

    def _replant(self, *, detailed: bool) -> None:
        self._detailed = detailed
        self._planted.clear()
        for path in self._probes:
            with suppress(FileNotFoundError):  # a test removed it; restoring it plants them too
                self._plant_probes(path)

    def _plant_probes(self, path: str) -> None:
        if path not in self._probes or not (bytecode := self._probes[path].bytecode(detailed=self._detailed)):
            return
        source = f"{self._tree}/{path}"
        folder, name = os.path.split(source)
        cached = f"{folder}/__pycache__/{os.path.basename(importlib.util.cache_from_source(name))}"
        if os.path.exists(cached) and os.stat(cached).st_mtime_ns == self._planted.get(path):
            return
        found = os.stat(source)
        header = struct.pack("<III", 0, int(found.st_mtime) & 0xFFFFFFFF, found.st_size)  # PEP 552
        os.makedirs(os.path.dirname(cached), exist_ok=True)
        Path(cached).write_bytes(importlib.util.MAGIC_NUMBER + header + bytecode)
        os.utime(cached, (1, 1))  # tells ours from one that an import wrote
        self._planted[path] = os.stat(cached).st_mtime_ns
