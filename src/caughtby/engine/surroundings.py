"""The folders above a project, for when pytest takes its settings from one of them.

They then decide the tests' ids and may hold conftest files, so each copy is set in an imitation of them.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from caughtby.project.layout import TOOL_FOLDERS

# What a file must hold to count as pytest's settings.
_SETTINGS = {
    **dict.fromkeys(("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"), b""),
    "pyproject.toml": b"[tool.pytest",
    "tox.ini": b"[pytest]",
    "setup.cfg": b"[tool:pytest]",
}
_PYTESTS_FILES = (*_SETTINGS, "conftest.py")


def pytest_root(root: Path) -> Path:
    """The folder that pytest, started in the project, takes for its rootdir."""
    for marks in (_SETTINGS, {"pyproject.toml": b""}, {"setup.py": b""}):
        for folder in (root, *root.parents):
            for name, mark in marks.items():
                with suppress(OSError):
                    if mark in (folder / name).read_bytes():
                        return folder
    return root


def pytest_files_above(root: Path) -> list[Path]:
    files = (folder / name for folder in _between(root, pytest_root(root)) for name in _PYTESTS_FILES)
    return [file for file in files if file.is_file()]


def imitate(root: Path, outer: Path, target: Path) -> None:
    """Links to all but the project. Pytest's files are copied, as paths in them must lead to the copy."""
    for folder in _between(root, outer):
        (twin := target / folder.relative_to(outer)).mkdir(parents=True, exist_ok=True)
        for entry in folder.iterdir():
            if entry.name in _PYTESTS_FILES and entry.is_file():
                shutil.copy2(entry, twin)
            elif entry.name not in TOOL_FOLDERS and not root.is_relative_to(entry):
                with suppress(OSError):  # on Windows, links take a privilege
                    (twin / entry.name).symlink_to(entry)


def _between(root: Path, outer: Path) -> list[Path]:
    return [folder for folder in root.parents if folder.is_relative_to(outer)]
