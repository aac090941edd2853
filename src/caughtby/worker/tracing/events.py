"""Python's audit events, by what they mean."""

import os
from typing import Any

SPAWNS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty")
# With the places, among the arguments, of the paths that may change.
FILE_CHANGES = {
    **dict.fromkeys(("os.mkdir", "os.remove", "os.rmdir", "os.truncate", "shutil.rmtree"), (0,)),
    **dict.fromkeys(("os.chmod", "os.chown", "os.utime", "os.setxattr", "os.removexattr"), (0,)),
    **dict.fromkeys(("open", "sqlite3.connect"), (0,)),
    **dict.fromkeys(("os.link", "os.symlink"), (1,)),
    "os.rename": (0, 1),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


def changed_paths(event: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """As the call was given them: text, bytes, path objects or descriptors."""
    if event == "open" and not args[2] & _WRITING:
        return ()
    return tuple(args[place] for place in FILE_CHANGES.get(event, ()))
