"""Makes a run's scratch folder, outside the repository, and removes those of runs that were killed."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from caughtby.engine.messages import RunFolder
from caughtby.model.errors import UsageError
from caughtby.worker.files.cleanup import remove

_PREFIX, _IN_USE = "caughtby-", "in-use"


@contextmanager
def run_folder(repository: Path) -> Iterator[RunFolder]:
    choices = (Path(folder).resolve() for folder in (tempfile.gettempdir(), "/tmp", "/var/tmp"))
    parent = next(
        (at for at in choices if os.access(at, os.W_OK) and not at.is_relative_to(repository)), None
    )
    if parent is None:
        raise UsageError(f"There is no temporary folder outside {repository}. Name one with TMPDIR.")
    run = RunFolder(
        os.path.join(parent, _PREFIX + os.urandom(4).hex())
    )  # short, as a socket's path has to be
    try:
        os.mkdir(run.path, 0o700)
        with _marked_in_use(Path(run.path)):
            _remove_abandoned(parent)
            os.mkdir(run.exchange)
            yield run
    finally:
        remove(run.path)


@contextmanager
def _marked_in_use(folder: Path) -> Iterator[None]:
    """By a lock, which ends with its process. A process id would mean nothing in another container."""
    with (folder / "new").open("wb") as mark:
        with suppress(ImportError, OSError):
            import fcntl

            fcntl.flock(mark, fcntl.LOCK_EX)
            (folder / "new").rename(folder / _IN_USE)
        yield


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}????????"):
        with suppress(ImportError, OSError), (folder / _IN_USE).open("rb") as mark:
            import fcntl

            fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not folder.is_symlink() and folder.stat().st_uid == os.geteuid():
                remove(folder)
