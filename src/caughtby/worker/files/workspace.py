"""The files that one server's jobs see. Each job starts from the same ones."""

import os
import stat
from collections.abc import Mapping

from caughtby.engine.messages import Site
from caughtby.worker.files import landlock
from caughtby.worker.files.cleanup import remove

Listing = dict[str, tuple[int, ...]]
_DEVICES = ("/dev", "/proc")


class Workspace:
    """On its own, this leaves the repository where it is and gives no way to edit it."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._in_temp: Listing = {}
        os.makedirs(site.temp)

    def open(self) -> None:
        """Call once, in the server, before any of the user's code runs."""
        view = self.site.view
        if view.landlock:
            others = [*landlock.all_but(self.site.repository), *view.writable]
            landlock.Rules(others).enforce()

    def keep_changes(self) -> None:
        """Let each job start from the files as they are now."""
        self._in_temp = listing(self.site.temp)

    def prepare(self, files: Mapping[str, bytes], stamp: int) -> None:
        """Put in these files, by their paths in the repository, with this time."""

    def confine(self, outside: list[str] | None) -> None:
        """Call in a job's process. `outside` are the folders that the tests write in, once known."""
        site = self.site
        if site.view.landlock and outside is not None:
            own = [site.folder, site.run.exchange, "/dev/shm", *site.view.writable]
            landlock.Rules([*own, *outside], _DEVICES).enforce()

    def changeable(self) -> dict[str, str]:
        """The folders that a job can change, but for its temporary one, and where the changes show."""
        return {}

    def keep_bytecode(self) -> None:
        """Spare later servers the compiling that the last job did."""

    def undo_job(self) -> bool:
        """False if the files cannot be put back."""
        if is_redirected(self.site.temp):
            return False
        now = listing(self.site.temp)
        for path in now.keys() - self._in_temp.keys():
            remove(os.path.join(self.site.temp, path))
        return os.path.isdir(self.site.temp) and now.items() >= self._in_temp.items()


def is_redirected(folder: str) -> bool:
    """Whether a job has put a link in place of a folder of ours. Emptying that would empty another."""
    return os.path.realpath(folder) != os.path.normpath(folder)


def listing(folder: str, below: str = "") -> Listing:
    """A signature of each entry beneath a folder, parents first."""
    found: Listing = {}
    try:
        entries = list(os.scandir(os.path.join(folder, below)))
    except OSError:
        return found
    for entry in entries:
        try:
            path, about = below + entry.name, entry.stat(follow_symlinks=False)
        except OSError:  # a thread has just removed it
            continue
        if stat.S_ISDIR(about.st_mode):
            found[path] = (about.st_mode,)
            found |= listing(folder, path + "/")
        else:
            found[path] = about.st_mode, about.st_size, about.st_mtime_ns, about.st_ctime_ns
    return found


def put_file(path: str, content: bytes, mode: int, stamp: int) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    remove(path)
    with open(path, "wb") as file:
        file.write(content)
    os.chmod(path, mode)
    os.utime(path, (stamp, stamp))


def mode_of(path: str) -> int:
    return stat.S_IMODE(os.stat(path).st_mode) if os.path.exists(path) else 0o644
