"""Keeps the project's Python files as the run found them, so that the user can go on editing."""

import itertools
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from caughtby.engine.messages import RunFolder
from caughtby.engine.plan.bytecode import bytecode_path, cached_form
from caughtby.engine.plan.probes import ProbedFile, probe_files
from caughtby.engine.processes.repository_copy import MAX_FILES
from caughtby.project.files import read_source
from caughtby.project.layout import walk


def take_snapshot(
    repository: Path,
    root: Path,
    run: RunFolder,
    sources: list[str],
    package: Iterable[str],
    replaced: Mapping[str, bytes],
) -> dict[str, ProbedFile]:
    """Also writes the `replaced` files, the source's bytecode with and without probes, and their table."""
    inside = root.relative_to(repository)
    plain, probed = Path(run.snapshot) / inside, Path(run.probes) / inside
    for folder in (plain, probed):
        folder.mkdir(parents=True)
    found = itertools.islice(walk(root), MAX_FILES)
    code = {path for path, entry in found if path.endswith(".py") and entry.is_file(follow_symlinks=False)}
    # A source file may be named through a link. It is kept where it really lies.
    real = {path: os.path.relpath(os.path.realpath(root / path), root) for path in {*sources, *package}}
    for path in code.union(
        path for path in real.values() if (root / path).resolve().is_relative_to(repository)
    ):
        (plain / path).parent.mkdir(parents=True, exist_ok=True)
        with suppress(PermissionError):
            shutil.copy2(root / path, plain / path)
    files = probe_files([read_source(root, path) for path in sources], run.hits)
    for path, file in files.items():
        for folder, compiled in ((plain, file.plain_code), (probed, file.code)):
            if compiled and (source := plain / real[path]).exists():
                (cached := folder / bytecode_path(real[path])).parent.mkdir(parents=True, exist_ok=True)
                cached.write_bytes(cached_form(compiled, source.stat().st_mtime, source.stat().st_size))
    for path, content in replaced.items():
        (plain / path).parent.mkdir(parents=True, exist_ok=True)
        (plain / path).write_bytes(content)
    Path(run.hits).write_bytes(bytes(max((file.after for file in files.values()), default=1)))
    return files
