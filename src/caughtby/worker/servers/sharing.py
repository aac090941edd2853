"""Finds what forks would share, or lack, if the project's code made it before them."""

import os
import stat
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


class Resources:
    """Make one before the project's code runs."""

    def __init__(self) -> None:
        self._files = {(found.st_dev, found.st_ino) for found in _open_files().values()}
        self._memory = _shared_memory()

    def new_and_shared(self) -> str:
        """How that code keeps forks from being independent of each other; empty if it does not."""
        if threading.active_count() > 1:
            return "starts a thread"
        with suppress(ChildProcessError):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            return "starts a process"
        if _shared_memory() - self._memory:
            return "makes shared memory or a lock between processes"
        for descriptor, found in _open_files().items():
            if (found.st_dev, found.st_ino) not in self._files and not _can_be_rewound(descriptor, found):
                return "opens a socket, a pipe or a file to write to"
        return ""


def rewinder() -> Callable[[], None]:
    """Gives a function that undoes what a fork did to open files, such as those that hold captured output."""
    files = {fd: found for fd, found in _open_files().items() if stat.S_ISREG(found.st_mode)}
    offsets = {}
    for fd in files:
        with suppress(OSError):  # it only stands for a path or a namespace
            offsets[fd] = os.lseek(fd, 0, os.SEEK_CUR)
    sizes = {fd: found.st_size for fd, found in files.items() if fd in (1, 2) or not found.st_nlink}

    def rewind() -> None:
        for fd, offset in offsets.items():
            with suppress(OSError):  # the garbage collector has closed it
                if os.path.samestat(now := os.fstat(fd), files[fd]):
                    if now.st_size != sizes.get(fd, now.st_size):
                        os.ftruncate(fd, sizes[fd])
                    os.lseek(fd, offset, os.SEEK_SET)

    return rewind


def _open_files() -> dict[int, os.stat_result]:
    found = {}
    for name in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            found[int(name)] = os.fstat(int(name))
    return found


def _can_be_rewound(descriptor: int, found: os.stat_result) -> bool:
    if stat.S_ISREG(found.st_mode):
        writable = os.lstat(f"/proc/self/fd/{descriptor}").st_mode & stat.S_IWUSR
        return not writable or found.st_nlink == found.st_size == 0  # as pytest captures output in
    return stat.S_ISDIR(found.st_mode) or stat.S_ISCHR(found.st_mode)


def _shared_memory() -> set[bytes]:
    return {line for line in Path("/proc/self/maps").read_bytes().splitlines() if b" rw-s " in line}
