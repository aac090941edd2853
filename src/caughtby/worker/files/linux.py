"""The system calls of Linux that Python has no function for."""

import ctypes
import os
import struct
from functools import cache
from typing import Any

NEW_MOUNTS, NEW_USER = 0x20000, 0x10000000
BIND, RECURSIVE, PRIVATE = 1 << 12, 1 << 14, 1 << 18
_DETACH = 2
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, 1
_CAPABILITIES_VERSION = 0x20080522
_PR_SET_NO_NEW_PRIVS = 38


@cache
def _libc() -> Any:
    return ctypes.CDLL(None, use_errno=True)


def call(name: str, *args: int | str | bytes | ctypes.Array[ctypes.c_char] | None) -> int:
    """Call a function of the C library, and raise OSError if it fails."""
    words = (
        ctypes.c_long(arg) if isinstance(arg, int) else os.fsencode(arg) if isinstance(arg, str) else arg
        for arg in args
    )
    result: int = getattr(_libc(), name)(*words)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}: {os.strerror(code)}")
    return result


def mount(
    source: str | None, target: str, kind: str | None = None, flags: int = 0, options: str = ""
) -> None:
    call("mount", source, target, kind, flags, options or None)


def unmount(target: str) -> None:
    call("umount2", target, _DETACH)


def set_read_only(target: str, read_only: bool) -> None:
    """For a mount and all those below it."""
    change = (_READ_ONLY, 0) if read_only else (0, _READ_ONLY)
    attributes = struct.pack("=QQQQ", *change, 0, 0)
    call("syscall", _MOUNT_SETATTR, _AT_FDCWD, target, _AT_RECURSIVE, attributes, len(attributes))


def capabilities() -> int:
    """Those in effect, as a bit mask."""
    data = ctypes.create_string_buffer(24)
    call("capget", ctypes.create_string_buffer(struct.pack("=Ii", _CAPABILITIES_VERSION, 0)), data)
    low, _, _, high, _, _ = struct.unpack("=6I", data.raw)
    return int(high << 32 | low)


def set_capabilities(effective: int, permitted: int) -> None:
    halves = (half for shift in (0, 32) for half in (effective >> shift, permitted >> shift, 0))
    data = struct.pack("=6I", *(half & 0xFFFFFFFF for half in halves))
    call("capset", ctypes.create_string_buffer(struct.pack("=Ii", _CAPABILITIES_VERSION, 0)), data)


def forbid_new_privileges() -> None:
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
