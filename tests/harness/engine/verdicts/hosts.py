"""Imitates the hosts that caughtby runs on, and puts a project in a throwaway repository."""

import ctypes
import errno
import os
import platform
import socket
import stat
import struct
import subprocess
import sys
from contextlib import contextmanager
from functools import cache, partial

import pytest

LEVELS = ["overlay", "landlock", "copy"]

# unshare, mount and clone, by machine. The newer calls have the same numbers on all.
SYSTEM_CALLS = {"x86_64": (272, 165, 56), "aarch64": (97, 40, 220)}
CLONE3, LANDLOCK_CALLS = 435, (444, 445, 446)
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_RDONLY, MS_REMOUNT, MS_BIND, MS_REC, MS_PRIVATE = 1, 32, 1 << 12, 1 << 14, 1 << 18
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
LOAD, IF_EQUAL, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x45, 0x06
ALLOW, FAIL = 0x7FFF0000, 0x50000


def _call(name, *args):
    args = [ctypes.c_ulong(arg) if isinstance(arg, int) else arg for arg in args]
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*args):
        raise OSError(ctypes.get_errno(), name)


def _refuse(*, landlock):
    """Refuse namespaces to this process and its children, as a container's seccomp filter does."""
    unshare, mount, clone = SYSTEM_CALLS[platform.machine()]
    refused = {unshare: errno.EPERM, mount: errno.EPERM, CLONE3: errno.ENOSYS}
    if landlock:
        refused |= dict.fromkeys(LANDLOCK_CALLS, errno.ENOSYS)
    program = [(LOAD, 0, 0, 0)]  # the number of the call
    for number, error in refused.items():
        program += [(IF_EQUAL, 0, 1, number), (RETURN, 0, 0, FAIL | error)]
    program += [
        (IF_EQUAL, 0, 3, clone),
        (LOAD, 0, 0, 16),  # its first argument
        (IF_ANY_BIT, 0, 1, CLONE_NEWNS | CLONE_NEWUSER),
        (RETURN, 0, 0, FAIL | errno.EPERM),
        (RETURN, 0, 0, ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    _call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call(
        "prctl", PR_SET_SECCOMP, SECCOMP_MODE_FILTER, struct.pack("HP", len(program), ctypes.addressof(code))
    )


@cache
def can_unshare(*options):
    command = ["unshare", *options, "true"]
    return sys.platform == "linux" and subprocess.run(command, capture_output=True).returncode == 0


def _has_landlock():
    return ctypes.CDLL(None).syscall(LANDLOCK_CALLS[0], None, ctypes.c_size_t(0), 1) > 0


def _enter_private_mounts():
    _call("unshare", CLONE_NEWNS)
    _call("mount", None, b"/", None, MS_REC | MS_PRIVATE, None)


def mount_read_only(folder):
    _call("mount", bytes(folder), bytes(folder), None, MS_BIND, None)
    _call("mount", None, bytes(folder), None, MS_BIND | MS_REMOUNT | MS_RDONLY, None)
    os.chdir(os.getcwd())


def mount_empty(folder, options=None):
    _call("mount", b"tmpfs", bytes(folder), b"tmpfs", 0, options)


def run_on(situation, level, mounts=None):
    """Make `level` the best confinement to be had. `mounts` is called in a private mount namespace."""
    if sys.platform != "linux" or platform.machine() not in SYSTEM_CALLS:
        pytest.skip("imitates Linux hosts")
    if level == "overlay" and not (can_unshare("--mount") or can_unshare("--mount", "--map-root-user")):
        pytest.skip("this host refuses namespaces")
    if level == "landlock" and not _has_landlock():
        pytest.skip("this host has no Landlock")
    if mounts and not can_unshare("--mount"):
        pytest.skip("needs the right to mount")

    def prepare():
        if mounts:
            _enter_private_mounts()
            mounts()
        if level != "overlay":
            _refuse(landlock=level == "copy")

    situation.project.start = partial(situation.project.start, preexec_fn=prepare)


def enclose(situation):
    """Move the project to backend/ of a new repository, which is returned."""
    project, repository = situation.project, situation.root
    project.git("init", "--quiet", "--template=")
    (repository / "pyproject.toml").unlink()
    project.write({".gitignore": "ignored/\n", "shared/a.txt": "11", "backend/pyproject.toml": ""})
    situation.root = project.root = repository / "backend"
    situation.env["PWD"] = str(situation.root)
    return repository


def commit(situation):
    situation.project.git("add", "--all")
    situation.project.git("-c", "maintenance.auto=false", "commit", "--quiet", "--message=First")


def snapshot(folder):
    """The mode and content of all that is in a folder, .git included."""
    found = {}
    for path in folder.rglob("*"):
        if ".caughtby" not in path.parts:
            mode = path.lstat().st_mode
            content = (
                os.readlink(path) if stat.S_ISLNK(mode) else stat.S_ISREG(mode) and hash(path.read_bytes())
            )
            found[str(path.relative_to(folder))] = (stat.filemode(mode), content)
    return found


def functions(*names):
    """A source with one mutant for each name, from 11 to 12."""
    return "".join(f"def {name}():\n    return 11\n\n" for name in names)


def by_function(mutants):
    """The statuses of the mutants of `functions`."""
    return {name.split(":")[1]: mutant.status for name, mutant in mutants.items()}


# A project's test calls this to stand still in a `paused_run`. Files would not do: they are confined.
WAIT = """
import contextlib, os, socket

def wait():
    with contextlib.suppress(KeyError, OSError):
        with socket.create_connection(("127.0.0.1", int(os.environ["PAUSE_PORT"]))) as connection:
            connection.recv(1)
"""


@contextmanager
def paused_run(situation, *args):
    """Start caughtby, and hold it where a test first calls `wait`. After the block it runs to its end."""
    done = subprocess.CompletedProcess(args, None)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(0.05)
        situation.env["PAUSE_PORT"] = str(server.getsockname()[1])
        with situation.project.start(*args) as process:
            del situation.env["PAUSE_PORT"]
            try:
                with _accept(server, process):
                    yield done
                    server.close()
                done.stdout, done.stderr = process.communicate(timeout=300)
                done.returncode = process.returncode
            finally:
                process.kill()


def _accept(server, process):
    while process.poll() is None:
        try:
            return server.accept()[0]
        except TimeoutError:
            continue
    pytest.fail(f"The run ended before any test waited: {process.communicate()}")
