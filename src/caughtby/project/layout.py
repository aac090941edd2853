"""Where a project keeps its root, its source and its tests."""

import os
import sys
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from caughtby.model.errors import UsageError

ROOT_FILES = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "tox.ini",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
)
TOOL_FOLDERS = {
    *("__pycache__", "node_modules", ".caughtby", ".git", ".hg", ".svn", ".tox", ".nox", ".hypothesis"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".import_linter_cache"),
}
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_PYTHONS_OWN = os.path.dirname(os.__file__) + os.sep, os.path.join(sys.prefix, "bin")
_TEST_FOLDERS = {"test", "tests"}
_NOT_THE_PRODUCT = {
    *("bench", "benchmark", "benchmarks", "build", "dist", "doc", "docs", "example", "examples", "mutants"),
    *("scripts", "test", "testing", "tests", "tools", "setup.py", "noxfile.py", "tasks.py", "manage.py"),
}


def find_root(start: Path) -> Path:
    """The nearest folder with project settings, looking no higher than the repository."""
    start = start.resolve()
    for folder in (start, *start.parents):
        if folder != start and folder == Path.home():
            break
        marked = any((folder / name).exists() for name in ROOT_FILES)
        # A tests/pytest.ini configures the tests; it does not make a project of them.
        if (marked and folder.name not in _TEST_FOLDERS) or (folder / ".git").exists():
            return folder
    return start


def walk(root: Path, exclude: Sequence[str] = (), below: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """The project's own files, links and folders, each folder before its contents."""
    try:
        with os.scandir(root / below) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except PermissionError:
        return
    for entry in entries:
        path = f"{below}/{entry.name}" if below else entry.name
        if entry.name in TOOL_FOLDERS or any(fnmatchcase(path, glob.strip("/")) for glob in exclude):
            continue
        if not entry.is_dir(follow_symlinks=False):
            yield path, entry
        elif not is_environment(entry.path):
            yield path, entry
            yield from walk(root, exclude, path)


def is_environment(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{mark}") for mark in ("pyvenv.cfg", "conda-meta"))


def is_installed(path: str) -> bool:
    """Whether it belongs to an environment or to Python itself, either of which may lie in the project."""
    return path.startswith(_PYTHONS_OWN) or not _PACKAGE_FOLDERS.isdisjoint(path.split(os.sep))


def is_test_file(path: str) -> bool:
    name = path.rpartition("/")[2]
    return (
        name.startswith("test_")
        or name.endswith("_test.py")
        or name in ("conftest.py", "tests.py", "test.py")
    )


def source_files(
    root: Path, source: Sequence[str], tests: Sequence[str], exclude: Sequence[str]
) -> list[str]:
    """The Python files to mutate. Tests inside a source folder are not among them."""
    files = set()
    for entry in source:
        if Path(entry).is_absolute():
            raise UsageError(f"The source {entry} lies outside the project {root}. Run from its own project.")
        if (root / entry).is_file():
            files.add(entry)
        elif (root / entry).is_dir():
            below = "" if entry == "." else entry
            test_paths = [test for test in tests if not PurePosixPath(entry).is_relative_to(test)]
            files.update(
                path
                for path, found in walk(root, [*exclude, *test_paths], below)
                if path.endswith(".py")
                and found.is_file(follow_symlinks=False)
                and not is_test_file(path)
                and _TEST_FOLDERS.isdisjoint(path.removeprefix(below).split("/"))
            )
        else:
            raise UsageError(f"The source {entry} does not exist in {root}. Correct --source or the setting.")
    for path in sorted(files):
        require_utf8_name(root / path)
    return sorted(files)


def matching(root: Path, source: Sequence[str], exclude: Sequence[str], globs: Sequence[str]) -> list[str]:
    files = source_files(root, [PurePosixPath(entry).as_posix() for entry in source], (), exclude)
    return [path for path in files if any(fnmatchcase(path, glob) for glob in globs)]


def is_within(path: str, entry: str) -> bool:
    """Whether `entry`, which may be a glob, names this file or a folder above it."""
    return any(fnmatchcase(str(each), entry) for each in (PurePosixPath(path), *PurePosixPath(path).parents))


def require_utf8_name(path: Path) -> None:
    """Ids, reports and the messages between our processes are all UTF-8 text."""
    try:
        str(path).encode()
    except UnicodeEncodeError:
        shown = os.fsencode(path).decode(errors="backslashreplace")
        raise UsageError(f"The name of {shown} is not UTF-8. Rename it.") from None


def guess_source(root: Path) -> tuple[str, ...]:
    """src/ if there is one; otherwise the top-level packages and modules; otherwise any top-level code."""
    code = [
        PurePosixPath(path).parts for path, _ in walk(root) if path.endswith(".py") and not is_test_file(path)
    ]
    tops = {parts[0] for parts in code if parts[0] not in _NOT_THE_PRODUCT and not parts[0].startswith(".")}
    if "src" in tops:
        return ("src",)
    packages = {top for top in tops if (root / top / "__init__.py").exists()}
    modules = {top for top in tops if top.endswith(".py")}
    scripts = {parts[0] for parts in code} & {"scripts", "tools"}
    chosen = packages | modules if packages else tops or scripts
    if not chosen:
        raise UsageError(f"Found no Python source in {root}. Name it with --source PATH.")
    return tuple(sorted(chosen))
