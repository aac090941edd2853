"""The files that a job's edits come to."""

import itertools
import os
import time
from pathlib import Path

from caughtby.engine.messages import Job, Site, SuiteJob
from caughtby.engine.plan.bytecode import bytecode_path, cached_form, with_probes_at

# Cached bytecode is trusted by size and whole-second time, so each job's edits get a second of their own.
# It is never in the past, as what is built from a file must look older than an edit to it.
_stamps = itertools.count(int(time.time()) + 1)


def files_for(site: Site, job: Job) -> tuple[dict[str, bytes], int]:
    """By their paths in the repository, and the time that they must have."""
    files, stamp = {}, next(stamp for stamp in _stamps if stamp > time.time())
    probes = job.probes if isinstance(job, SuiteJob) else {}
    if probes:
        Path(probe_table(site)).write_bytes(bytes(sum(map(len, probes.values()))))
    for name, content in job.edits.items():
        real = os.path.realpath(os.path.join(site.root, name))
        path = Path(real).relative_to(site.repository).as_posix()
        files[path] = content
        if path.endswith(".py"):  # empty bytecode is ignored, while the user's might be trusted blindly
            code = with_probes_at(content, name, probes[name], probe_table(site)) if name in probes else None
            files[bytecode_path(path)] = cached_form(code, stamp, len(content)) if code else b""
    return files, stamp


def probe_table(site: Site) -> str:
    return f"{site.folder}/hits"
