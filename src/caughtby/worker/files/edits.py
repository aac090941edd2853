"""The files that a job's edits come to."""

import itertools
import os
import time
from pathlib import Path

from caughtby.engine.messages import Job, Site
from caughtby.engine.plan.bytecode import bytecode_path

# Cached bytecode is trusted by size and whole-second time, so each job's edits get a second of their own.
# It is never in the past, as what is built from a file must look older than an edit to it.
_stamps = itertools.count(int(time.time()) + 1)


def files_for(site: Site, job: Job) -> tuple[dict[str, bytes], int]:
    """By their paths in the repository, and the time that they must have."""
    files, stamp = {}, next(stamp for stamp in _stamps if stamp > time.time())
    for name, content in job.edits.items():
        path = path_in_repository(site, name)
        files[path] = content
        if path.endswith(".py"):  # empty bytecode is ignored, while the user's might be trusted blindly
            files[bytecode_path(path)] = b""
    return files, stamp


def path_in_repository(site: Site, name: str) -> str:
    """Where a file of the project really lies, as it may be named through a link."""
    return Path(os.path.realpath(os.path.join(site.root, name))).relative_to(site.repository).as_posix()
