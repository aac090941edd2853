"""The repository that a project lies in: all that its tests may take for theirs."""

from contextlib import suppress
from pathlib import Path

# What a file must hold to count as pytest's settings.
_PYTEST_SETTINGS = {
    **dict.fromkeys(("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"), b""),
    "pyproject.toml": b"[tool.pytest",
    "tox.ini": b"[pytest]",
    "setup.cfg": b"[tool:pytest]",
}


def find_repository(root: Path) -> Path:
    """The outermost of the project, its checkout and the folder that pytest takes its settings from."""
    return min(_checkout(root), _pytest_root(root), key=lambda folder: len(folder.parts))


def _folders(root: Path) -> list[Path]:
    """From the project upwards. A home folder may be under git too, but is no project's repository."""
    return [root, *(folder for folder in root.parents[:-1] if not Path.home().is_relative_to(folder))]


def _checkout(root: Path) -> Path:
    marked = [
        folder for folder in _folders(root) if any((folder / name).exists() for name in (".git", ".hg"))
    ]
    return next(
        (folder for folder in marked[:-1] if not _is_submodule(folder)), marked[-1] if marked else root
    )


def _is_submodule(folder: Path) -> bool:
    return (folder / ".git").is_file() and b"/modules/" in (folder / ".git").read_bytes()


def _pytest_root(root: Path) -> Path:
    for marks in (_PYTEST_SETTINGS, {"pyproject.toml": b""}, {"setup.py": b""}):
        for folder in _folders(root):
            for name, mark in marks.items():
                with suppress(OSError):
                    if mark in (folder / name).read_bytes():
                        return folder
    return root
