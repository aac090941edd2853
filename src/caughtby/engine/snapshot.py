"""Tells whether a job changed a worker's files, as the recorder does not see what C code writes."""

import os
from collections.abc import Container
from pathlib import Path

from caughtby.engine.protocol import Site
from caughtby.project.layout import TOOL_FOLDERS, walk


class Snapshot:
    """Looked at after every job, so of the project's files it holds only those that tests read."""

    def __init__(self, site: Site, reads: Container[str] | None) -> None:
        folders, files = [site.tree, site.temp], []
        for top in (site.tree, site.temp):
            for path, entry in walk(Path(top)):
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif reads is None or top == site.temp or f"file:{path}" in reads:
                    files.append(entry.path)
        self._names = {folder: _names_in(folder) for folder in folders}
        self._stamps = {path: _stamp(path) for path in (*folders, *files)}

    def is_outdated(self) -> bool:
        try:
            for path, before in self._stamps.items():
                if (now := _stamp(path)) != before:
                    # Making and undoing an edit changes the time of its folder.
                    if path not in self._names or now[0] != before[0] or _names_in(path) != self._names[path]:
                        return True
                    self._stamps[path] = now
        except OSError:
            return True
        return False


def _stamp(path: str) -> tuple[int, int, int]:
    found = os.lstat(path)
    return found.st_mode, found.st_size, found.st_mtime_ns


def _names_in(folder: str) -> set[str]:
    """Other than pytest's own temporary folders, which are new for each test."""
    return {name for name in os.listdir(folder) if not name.startswith("pytest-of-")} - TOOL_FOLDERS
