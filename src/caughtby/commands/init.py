"""Setting a project up: settings for one that exists, or a copy of an example."""

import re
import tomllib
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import tomlkit

from caughtby.model.errors import UsageError
from caughtby.project.files import read_bytes, read_text, write_atomically
from caughtby.project.layout import guess_source, source_files, walk

_PACKAGE = Path(__file__).resolve().parents[1]


def choose_settings(
    root: Path, given: Mapping[str, str | list[str]], cwd: Path, converted: Mapping[str, list[str]]
) -> dict[str, str | list[str]]:
    """What was given, then what mutmut's settings say, then a guess at the source and tests."""

    def from_root(path: str) -> str:
        from_here = (cwd / path.strip()).resolve()
        return from_here.relative_to(root).as_posix() if from_here.is_relative_to(root) else path.strip()

    values = dict[str, str | list[str]](converted) | {
        name.replace("_", "-"): (
            value
            if name == "require_kinds"
            else from_root(value)
            if isinstance(value, str)
            else [*map(from_root, value)]
        )
        for name, value in given.items()
    }
    if not root.is_dir():
        raise UsageError(f"There is no folder {root}. Make it and put your code in it, or add --example t5.")
    source = list(values.get("source") or guess_source(root))
    source_files(root, source, (), ())  # refuses a source that is not there
    tests = [name for name in ("tests", "test") if (root / name).is_dir() and not converted]
    return {"source": source, **({"tests": tests} if tests else {}), **values}


def write_settings(root: Path, values: Mapping[str, Any]) -> None:
    """The table goes at the end of pyproject.toml, so every byte that was there stays where it was."""
    file = root / "pyproject.toml"
    text, data = (read_text(file), read_bytes(file)) if file.exists() else ("", b"")
    gap = "\n" * (2 - text[-2:].count("\n") if text.endswith("\n") else 2) if text.strip() else ""
    table = tomlkit.dumps({"tool": {"caughtby": values}})
    try:
        tomllib.loads(text + gap + table)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"Cannot add a table to {file}: {error}. Put these settings in it:\n{table}"
        ) from None
    write_atomically(file, data + (gap + table).replace("\n", "\r\n" if b"\r\n" in data else "\n").encode())


def has_settings(root: Path) -> bool:
    file = root / "pyproject.toml"
    try:
        tools = tomllib.loads(read_text(file)).get("tool", {}) if file.exists() else {}
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file} is not valid TOML: {error}. Correct it.") from None
    return isinstance(tools, dict) and "caughtby" in map(str.lower, tools)


def copy_example(name: str, folder: Path) -> None:
    """Nothing is written if it would replace a different file."""
    files = _example_files(name)
    for path, data in files.items():
        target = folder / path
        blocked = any(parent.exists() and not parent.is_dir() for parent in target.parents)
        if (
            blocked
            or target.is_symlink()
            or target.is_dir()
            or (target.exists() and target.read_bytes() != data)
        ):
            raise UsageError(
                f"Something else is already at {target}. Nothing was written: choose an empty folder."
            )
    for path, data in files.items():
        if not (folder / path).exists():
            write_atomically(folder / path, data)


def missing_extra(name: str) -> list[str]:
    """The packages of the example's extra that are not installed."""
    requirements = _project(_example_folder(name))["project"]["optional-dependencies"][name]
    packages = [re.split(r"[^\w-]", requirement)[0] for requirement in requirements]
    return [package for package in packages if not list(distributions(name=package))]


def _example_folder(name: str) -> Path:
    """A wheel carries the example inside the package; an editable install finds it in the checkout."""
    carried = _PACKAGE / f"example-{name}"
    return carried if carried.is_dir() else _PACKAGE.parent.parent


def _project(folder: Path) -> Any:
    return tomlkit.parse(read_text(folder / "pyproject.toml"))


def _example_files(name: str) -> dict[str, bytes]:
    folder = _example_folder(name)
    tools = _project(folder)["tool"]
    paths = [
        str(path) for path in tools["hatch"]["build"]["targets"]["wheel"]["hooks"]["custom"]["examples"][name]
    ]
    inside = [path for top in paths if (folder / top).is_dir() for path, _ in walk(folder, below=top)]
    files = {path: (folder / path).read_bytes() for path in [*paths, *inside] if (folder / path).is_file()}

    settings = {tool: tools[tool].unwrap() for tool in ("caughtby", "pytest", "mutmut")}
    settings["pytest"]["ini_options"]["testpaths"] = settings["caughtby"]["tests"]
    document = tomlkit.item({"tool": settings})
    document["tool"]["pytest"]["ini_options"]["markers"].multiline(True)
    return files | {"pyproject.toml": tomlkit.dumps(document).encode()}
