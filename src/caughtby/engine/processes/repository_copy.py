"""A copy of the repository that holds no way to write to the original."""

import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from caughtby.model.errors import UsageError
from caughtby.project.git import run_git, tracked_files
from caughtby.project.layout import TOOL_FOLDERS, is_environment
from caughtby.worker.files.copy import copy_over

MAX_FILES = 200_000
_LEFT_OUT = TOOL_FOLDERS - {".git", ".hg", ".svn", "node_modules", ".tox", ".nox", "__pycache__"}
_LARGE_FILE, _LARGE_FOLDER = 1 << 20, 2000  # bytes, entries
_TRACKED_BYTES, _UNTRACKED_BYTES, _BLOCK = 32 << 20, 2 << 20, 4096  # how much is copied, beside the code


class RepositoryCopy:
    """With `data`, git's history is borrowed, and large or ignored files are links into that folder.

    The files in `code` take the place of the repository's.
    """

    def __init__(
        self, repository: Path, target: Path, data: Path | None, code: Path, *, link_environments: bool
    ) -> None:
        self._repository, self._target, self._data = repository, target, data
        self._code, self._link_environments = code, link_environments
        self.environments: list[str] = []
        target.mkdir()
        files = list(itertools.islice(self._copy_folders(repository, ""), MAX_FILES + 1))
        if len(files) > MAX_FILES:
            raise UsageError(
                f"{repository} has over {MAX_FILES:,} files, the limit for a copy. Move data out of it."
            )
        linked = self._to_link(files) if data else set()
        for path, entry in files:
            if path in linked:
                self._link_data(path)
            elif os.access(entry.path, os.R_OK):
                shutil.copy2(entry.path, target / path)
        copy_over(code, target)

    def _copy_folders(self, folder: Path, below: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Makes the folders and links, and gives the files."""
        with suppress(PermissionError), os.scandir(folder) as listing:
            for entry in list(listing):
                path = below + entry.name
                if entry.is_symlink():
                    self._copy_link(path, entry.path)
                elif entry.name == ".git" and entry.is_file() and (not below or _names_full_path(entry.path)):
                    yield from self._copy_worktree(folder, path)
                elif entry.is_file():
                    yield from (
                        [] if entry.name.endswith(".pyc") and "__pycache__" in path else [(path, entry)]
                    )
                elif entry.is_dir() and entry.name not in _LEFT_OUT:
                    yield from self._copy_folder(path, Path(entry.path))

    def _copy_folder(self, path: str, real: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
        copy = self._target / path
        if real.name == "node_modules" or is_environment(str(real)):
            self.environments.append(path)
            copy.symlink_to(real) if self._link_environments else copy.mkdir()
        elif self._data and real.name == "objects" and real.with_name("HEAD").is_file():
            # Git reads the history from there, and never writes to it.
            (copy / "info").mkdir(parents=True)
            (copy / "info/alternates").write_bytes(os.fsencode(real) + b"\n")
        elif self._data and not (self._code / path).exists() and _is_large_data(real):
            self._link_data(path)
        else:
            copy.mkdir(real.stat().st_mode | 0o700, exist_ok=True)
            yield from self._copy_folders(real, f"{path}/")

    def _copy_worktree(self, checkout: Path, place: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Its .git is a file that leads to another checkout, so the copy gets a .git folder of its own."""
        found = run_git(checkout, "rev-parse", "--git-common-dir", "--git-dir").stdout.splitlines()
        files: dict[str, os.DirEntry[str]] = {}
        for folder in dict.fromkeys(found):
            files |= self._copy_folder(place, (checkout / os.fsdecode(folder)).resolve())
        links_back = tuple(f"{place}/{name}" for name in ("commondir", "gitdir", "worktrees/"))
        yield from ((path, entry) for path, entry in files.items() if not path.startswith(links_back))

    def _copy_link(self, path: str, link: str) -> None:
        aim, written = Path(os.path.realpath(link)), os.readlink(link)
        if aim.is_relative_to(self._repository):
            inside = os.path.relpath(aim, os.path.dirname(link))
            folder = os.path.dirname(os.path.normpath(os.path.join(os.path.dirname(link), written)))
            is_direct = os.path.realpath(folder) == folder and not os.path.isabs(written)
            stays = is_direct and not os.path.normpath(f"{path}/../{written}").startswith("..")
            (self._target / path).symlink_to(written if stays else inside)
        elif self._link_environments or not self._repository.is_relative_to(aim):
            (self._target / path).symlink_to(aim)

    def _to_link(self, files: list[tuple[str, os.DirEntry[str]]]) -> set[str]:
        tracked = tracked_files(self._repository)
        others = [(entry.stat().st_size, path) for path, entry in files if not _must_be_copied(path)]
        room, linked = {True: _TRACKED_BYTES, False: _UNTRACKED_BYTES}, set()
        for size, path in sorted(others):
            room[path in tracked] -= max(size, _BLOCK)
            if size > _LARGE_FILE or room[path in tracked] < 0:
                linked.add(path)
        return linked

    def _link_data(self, path: str) -> None:
        assert self._data
        real, twin = self._repository / path, self._data / path
        if not twin.exists():
            twin.parent.mkdir(parents=True, exist_ok=True)
            shutil.copytree(real, twin, copy_function=_copy_read_only) if real.is_dir() else _copy_read_only(
                real, twin
            )
        (self._target / path).symlink_to(twin)


def _names_full_path(git_file: str) -> bool:
    return os.path.isabs(Path(git_file).read_bytes().removeprefix(b"gitdir:").strip())


def _must_be_copied(path: str) -> bool:
    return path.endswith(".py") or (".git/" in path and "/lfs/" not in path)


def _is_large_data(folder: Path) -> bool:
    """So many files, with no code among them, that even a link for each would take too long."""
    count = 0
    for _, folders, files in os.walk(folder):
        if any(name.endswith(".py") for name in files) or ".git" in (folder.name, *folders):
            return False
        if (count := count + len(folders) + len(files)) > _LARGE_FOLDER:
            return ".git" not in folder.parts
    return False


def _copy_read_only(real: str | Path, twin: str | Path) -> None:
    shutil.copy2(real, twin)
    os.chmod(twin, os.stat(twin).st_mode & ~0o222)
