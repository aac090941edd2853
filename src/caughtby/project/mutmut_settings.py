"""Settings that a project has for mutmut, as ours."""

import configparser
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from caughtby.model.errors import UsageError
from caughtby.project import layout
from caughtby.project.files import read_text

_OURS = {
    "source_paths": "source",
    "paths_to_mutate": "source",
    "do_not_mutate": "exclude",
    "paths_to_exclude": "exclude",
    "do_not_mutate_patterns": "exclude-lines",
    "tests_dir": "tests",
    "pytest_add_cli_args": "pytest-args",
    "pytest_add_cli_args_test_selection": "pytest-args",
    "disable_mutation_types": "operators",
}


class Converted(NamedTuple):
    values: dict[str, Any]
    origin: str
    unused: list[str]

    def __str__(self) -> str:
        taken = "; ".join(f"{name} = {shlex.join(value)}" for name, value in self.values.items())
        unused = f" Not used: {', '.join(self.unused)}." if self.unused else ""
        return f"Taken from {self.origin}: {taken or 'nothing'}.{unused}"


def from_mutmut(root: Path, tools: Mapping[str, Any]) -> Converted | None:
    """`tools` is the `[tool]` table of pyproject.toml. As in mutmut, it goes before setup.cfg."""
    origin = "[tool.mutmut] in pyproject.toml" if "mutmut" in tools else "[mutmut] in setup.cfg"
    if (theirs := tools["mutmut"] if "mutmut" in tools else _section(root / "setup.cfg")) is None:
        return None
    if not isinstance(theirs, dict):
        raise UsageError(f"{origin} is not a table of settings. Correct it, or run `caughtby init`.")
    values: dict[str, list[str]] = {}
    for name, ours in _OURS.items():
        if items := _items(theirs, name, origin):
            values.setdefault(ours, []).extend(items)
    if "operators" in values:
        values["operators"] = ["default", *(f"-{name}" for name in values["operators"])]
    if only := _items(theirs, "only_mutate", origin):
        source = values.get("source") or layout.guess_source(root)
        values["source"] = layout.matching(root, source, values.get("exclude", ()), only)
        if not values["source"]:
            raise UsageError(f"{origin}: only_mutate matches no source file. Correct it.")
    return Converted(values, origin, sorted(theirs.keys() - {*_OURS, "only_mutate"}))


def _section(file: Path) -> dict[str, str] | None:
    if not file.is_file() or "[mutmut]" not in (text := read_text(file)):
        return None
    try:
        parser = configparser.ConfigParser()
        parser.read_string(text, file.name)
        return dict(parser["mutmut"]) if "mutmut" in parser else None
    except configparser.Error as error:
        raise UsageError(f"{file} cannot be read: {' '.join(str(error).split())}. Correct it.") from None


def _items(theirs: Mapping[str, Any], name: str, origin: str) -> list[str]:
    items = theirs.get(name, [])
    if isinstance(items, str):
        # mutmut 2, whose names these are, put commas between paths.
        is_old = name in ("paths_to_mutate", "paths_to_exclude", "tests_dir")
        items = (items.replace(",", "\n") if is_old else items).split("\n")
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise UsageError(f"{origin}: {name} must be a list of strings. Correct it.")
    return [item.strip() for item in items if item.strip()]
