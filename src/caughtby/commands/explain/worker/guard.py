"""Stops a made-up input from acting outside its process: a varied path could be anybody's file.

The engine confines files, where it can. This also keeps such input from processes and the network.
"""

import os
import sys
import tempfile
from typing import Any

from caughtby.worker.tracing.events import SPAWNS, changed_paths

_OUTSIDE = (
    *SPAWNS,
    *("os.startfile", "os.kill", "os.killpg", "webbrowser.open", "syslog.syslog", "winreg.SetValue"),
    *("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo"),
    *("socket.gethostbyname", "socket.gethostbyaddr", "winreg.DeleteKey", "winreg.DeleteValue"),
)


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
        # Through a link, the file that it leads to could be changed later.
        paths = args[:2] if event in ("os.link", "os.symlink") else changed_paths(event, args)
        if event in _OUTSIDE or not all(map(self._is_ours, paths)):
            self.tripped = True  # the code may swallow the exception
            raise Refused

    def _is_ours(self, path: Any) -> bool:
        if isinstance(path, int) or path in (os.devnull, ":memory:"):
            return True
        return (os.path.realpath(os.fsdecode(path)) + os.sep).startswith(self._allowed)
