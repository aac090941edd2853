"""Chooses how jobs see the repository, by what this system allows, and makes the files for it."""

import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from caughtby.engine.messages import RunFolder, View
from caughtby.engine.processes.repository_copy import RepositoryCopy
from caughtby.worker.files import landlock

_MOST_PLACES = 48  # each takes a fifth of a millisecond whenever a job has written outside the repository
_NO_FILES = ("/proc", "/sys", "/dev")


class Views:
    def __init__(self, repository: Path, run: RunFolder, writable: tuple[str, ...]) -> None:
        self._repository, self._run = repository, run
        self._base = View(overlay=False, landlock=landlock.is_available(), writable=writable)
        self._lock = threading.Lock()
        self._copies: dict[str, View] = {}

    def overlay(self) -> View:
        """Raises OSError if it is plain that it cannot work."""
        if sys.platform != "linux":
            raise OSError("this is not Linux")
        if any(map(self._is_inside, _mount_points())):
            raise OSError("something is mounted inside the repository")
        return replace(self._base, overlay=True, places=self._places)

    def linked_copy(self) -> View:
        """Links may lead to the repository only if Landlock keeps jobs from writing through them."""
        if os.name == "nt":  # where making a link takes a privilege
            return self.full_copy()
        return self._copy("linked", self._repository if self._base.landlock else Path(self._run.path, "data"))

    def full_copy(self, *, mounted: bool = False) -> View:
        if mounted:
            return replace(self._copy("mounted", None), overlay=True, places=self._places)
        return self._copy("full", None)

    def unconfined_copy(self) -> View:
        """Only for the unmutated tests, to tell whether it is the confinement that fails them."""
        return replace(self._copy("unconfined", None), landlock=False)

    def in_place(self) -> View | None:
        """The user's own checkout, read-only."""
        return self._base if self._base.landlock else None

    def _copy(self, name: str, data: Path | None) -> View:
        with self._lock:
            if name not in self._copies:
                folder = Path(self._run.path, name)
                links = self._base.landlock and name in ("linked", "full")
                copy = RepositoryCopy(
                    self._repository, folder, data, Path(self._run.snapshot), link_environments=links
                )
                self._copies[name] = replace(
                    self._base, copy_of=str(folder), environments=tuple(copy.environments)
                )
            return self._copies[name]

    def _is_inside(self, path: str) -> bool:
        return path.startswith(f"{self._repository}/")

    @cached_property
    def _places(self) -> tuple[str, ...]:
        """The folders that the user can write to. Those on the way to the usual ones come first."""
        usual = [
            str(self._repository),
            os.path.realpath(Path.home()),
            os.path.dirname(self._run.path),
            "/tmp",
        ]

        def leads_to_usual(folder: str) -> bool:
            return any(f"{path}/".startswith(f"{folder}/") for path in usual)

        found = ["/dev/shm", *_writable_folders("/", _mount_points(), leads_to_usual)]
        outside = (folder for folder in found if not self._is_inside(f"{folder}/"))
        return tuple(sorted(outside, key=lambda folder: not leads_to_usual(folder))[:_MOST_PLACES])


def _writable_folders(parent: str, mounts: Iterable[str], is_wanted: Callable[[str], bool]) -> Iterator[str]:
    """An overlay cannot cover a folder that has a mount inside, so look within those too."""
    with suppress(OSError), os.scandir(parent) as listing:
        for folder in sorted(entry.path for entry in listing if entry.is_dir(follow_symlinks=False)):
            if folder in _NO_FILES:
                continue
            if os.access(folder, os.W_OK) and not any(mount.startswith(f"{folder}/") for mount in mounts):
                yield folder
            elif parent == "/" or is_wanted(folder):
                yield from _writable_folders(folder, mounts, is_wanted)


def _mount_points() -> list[str]:
    rows = Path("/proc/self/mountinfo").read_bytes().splitlines()
    escaped = (row.split()[4] for row in rows)
    return [
        os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), at)) for at in escaped
    ]


def not_enforced(view: View, why_no_overlay: str, folders: list[str]) -> str:
    """One line on what mutants can still do; empty if they can do nothing. The tests write in `folders`."""
    if view.overlay:
        return ""
    if not view.landlock:
        return (
            "Not enforced: mutants run in a copy, but can change any file by its absolute path "
            f"(no overlay: {why_no_overlay}; no Landlock)."
        )
    also = f", and anything in {', '.join(folders)}, where the tests write" if folders else ""
    return (
        f"Not enforced: mutants can change the modes and times of files{also} (no overlay: {why_no_overlay})."
    )
