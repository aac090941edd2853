"""Stops a made-up input from acting outside its process: a varied path could be anybody's file.

This guards against accidents in Python code. It is no sandbox, and does not see what C libraries do.
"""

import os
import sys
import tempfile
from typing import Any

_OUTSIDE = (
    *("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.fork", "os.forkpty"),
    *("os.startfile", "os.kill", "os.killpg", "webbrowser.open", "syslog.syslog", "winreg.SetValue"),
    *("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo"),
    *("socket.gethostbyname", "socket.gethostbyaddr", "winreg.DeleteKey", "winreg.DeleteValue"),
)
# How many of the event's first arguments are paths that it changes.
_CHANGING = {
    **dict.fromkeys(("os.remove", "os.rmdir", "os.mkdir", "os.truncate", "os.chmod", "os.chown"), 1),
    **dict.fromkeys(("os.utime", "os.setxattr", "os.removexattr", "shutil.rmtree", "sqlite3.connect"), 1),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), 2),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


class Refused(BaseException):
    pass


class Guard:
    """Only the worker's own temporary folder may be written to."""

    def __init__(self) -> None:
        self.armed = self.tripped = False
        self._allowed = os.path.realpath(tempfile.gettempdir()) + os.sep
        sys.addaudithook(self._audit)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if not self.armed:
            return
        paths = args[: bool(args[2] & _WRITING)] if event == "open" else args[: _CHANGING.get(event, 0)]
        if event in _OUTSIDE or not all(map(self._is_ours, paths)):
            self.tripped = True  # the code may swallow the exception
            raise Refused

    def _is_ours(self, path: Any) -> bool:
        if isinstance(path, int) or path in (os.devnull, ":memory:"):
            return True
        return (os.path.realpath(os.fsdecode(path)) + os.sep).startswith(self._allowed)
