"""Settings: `[tool.caughtby]` in pyproject.toml, each overridden by the flag of the same name."""

import os
import re
import shutil
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from caughtby.model.errors import UsageError
from caughtby.project import layout
from caughtby.project.files import is_stream, read_text
from caughtby.project.operators import parse_operators
lazy from caughtby.project.mutmut_settings import Converted, from_mutmut


def _about(text: str, value: str, **limits: Any) -> Meta:
    return Meta(description=text, title=value, **limits)


class Settings(Struct, frozen=True, kw_only=True, rename="kebab", forbid_unknown_fields=True):
    """Paths are relative to `root`, with forward slashes, or absolute if they lie outside it."""

    root: Path

    source: Annotated[tuple[str, ...], _about("a file or folder to mutate; repeatable", "PATH")] = ()
    tests: Annotated[tuple[str, ...], _about("a file or folder of tests; repeatable", "PATH")] = ()
    exclude: Annotated[tuple[str, ...], _about("a file or folder not to mutate; repeatable", "GLOB")] = ()
    python: Annotated[str, _about("the environment that runs the tests, or its python", "PATH")] = ""
    pythonpath: Annotated[tuple[str, ...], _about("a folder to import from; repeatable", "PATH")] = ()
    pytest_args: tuple[str, ...] = ()

    jobs: Annotated[int, _about("mutants to run at once (default: all cores)", "N", ge=0, le=1024)] = 0
    seed: Annotated[int, _about("seed for Hypothesis, test order and hashing", "N", ge=0, lt=2**32)] = 0
    cache: Annotated[bool, _about("reuse verdicts that nothing has voided", "")] = True
    isolation: Annotated[
        Literal["auto", "spawn"], _about("spawn: a fresh pytest for each mutant", "auto|spawn")
    ] = "auto"
    timeout: Annotated[float, _about("CPU seconds a test gets beyond 20x its usual", "S", gt=0, le=86400)] = (
        2.0
    )
    memory: Annotated[int, _about("MiB a mutant may use beyond the tests' usual", "MIB", gt=0)] = 2048
    writable: Annotated[
        tuple[str, ...], _about("a path outside the repository that tests really change; repeatable", "PATH")
    ] = ()
    verbose: Annotated[bool, _about("log each mutant's route, and where the time goes", "")] = False
    audit: Annotated[
        str, _about("re-judge N mutants by a fresh pytest each", "N|all", pattern=r"^([0-9]{1,9}|all)$")
    ] = "0"

    mutants: Annotated[str, _about("the folder of named mutants", "DIR")] = "mutants"
    chapter: Annotated[tuple[str, ...], _about("a chapter's name, or a glob; repeatable", "NAME")] = ()
    require_kinds: Annotated[
        tuple[str, ...], _about("demand a catcher of one of these kinds; repeatable", "KIND")
    ] = ()
    seeds: Annotated[int, _about("prove each claim on N seeds", "N", ge=1, le=1000)] = 1

    operators: Annotated[str, _about("operators and groups, as in default,-string,+truthiness", "LIST")] = (
        "default"
    )
    exclude_functions: Annotated[
        tuple[str, ...], _about("a function or class not to mutate; repeatable", "GLOB")
    ] = ()
    exclude_lines: Annotated[
        tuple[str, ...], _about("do not mutate lines that match; repeatable", "REGEX")
    ] = ()
    fail_under: Annotated[float, _about("fail if the score is below this percentage", "N", ge=0, le=100)] = (
        0.0
    )
    fail_under_by_path: dict[str, Annotated[float, Meta(ge=0, le=100)]] = {}
    since: Annotated[str, _about("only what changed since this git ref", "REF")] = ""
    shard: Annotated[str, _about("run part K of N", "K/N", pattern=r"^([0-9]{1,6}/[0-9]{1,6})?$")] = ""
    accepted: Annotated[str, _about("mutants accepted as equivalent", "FILE")] = "caughtby-accepted.toml"
    baseline: Annotated[str, _about("known survivors: fail on new ones only", "FILE")] = ""

    json: Annotated[str, _about("write a Stryker JSON report", "FILE")] = ""
    html: Annotated[str, _about("write an HTML report", "FILE")] = ""
    junit: Annotated[str, _about("write a JUnit XML report", "FILE")] = ""
    markdown: Annotated[str, _about("write a Markdown report", "FILE")] = ""

    def source_files(self) -> list[str]:
        return layout.source_files(self.root, self.source, self.tests, self.exclude)


_PATHS = {
    "source",
    "tests",
    "pythonpath",
    "writable",
    "mutants",
    "accepted",
    "baseline",
    "json",
    "html",
    "junit",
    "markdown",
}
_LISTS = {field.encode_name for field in msgspec.structs.fields(Settings) if field.default == ()}
_WORDS = {"isolation", "operators", "audit"}


def load_settings(
    flags: Mapping[str, Any],
    cwd: Path,
    inputs: Sequence[str] = (),
    tell: Callable[[str], object] = lambda _: None,
) -> Settings:
    """Paths in `flags` are relative to `cwd`; those in the file, to the project root.

    `inputs` names the settings whose paths must exist if they are given. A default may be absent.
    """
    root = layout.find_root(cwd)
    file = root / "pyproject.toml"
    if borrowed := mutmut_settings(root):
        tell(str(borrowed))
    stored = _tidy(borrowed.values if borrowed else _own_table(file), root, root)
    _convert(stored, root, borrowed.origin if borrowed else f"{file}, [tool.caughtby]")
    flagged = _tidy(flags, cwd, root)
    settings = _convert(stored | flagged, root, "Command line")
    for name in inputs:
        value = flagged.get(name, stored.get(name, ""))
        for path in [value] if isinstance(value, str) else value:
            if "{chapter}" not in path and not os.path.exists(root / path):
                where = f"--{name}" if name in flagged else f"{file}: the setting {name}"
                how = ", or make it with `caughtby add NAME`" if name == "mutants" else ""
                raise UsageError(f"{where} names {root / path}, which does not exist. Correct it{how}.")
    return settings


def mutmut_settings(root: Path) -> Converted | None:
    """Only for a project that has none of ours."""
    tools = _tools(root / "pyproject.toml")
    return None if "caughtby" in tools else from_mutmut(root, tools)


def _tools(file: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(read_text(file)) if file.exists() else {}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{file} is not valid TOML: {error}. Correct it.") from None
    tools = _table({_key(key): value for key, value in document.items()}, "tool", file)
    return {_key(key): value for key, value in tools.items()}


def _own_table(file: Path) -> dict[str, Any]:
    table = _table(_tools(file), "caughtby", file)
    if len(set(map(_key, table))) < len(table):
        raise UsageError(f"{file}: [tool.caughtby] has a setting twice, in two spellings. Remove one.")
    return table


def _table(outer: Mapping[str, Any], name: str, file: Path) -> dict[str, Any]:
    if not isinstance(table := outer.get(name, {}), dict):
        raise UsageError(f"{file}: write the settings under one [tool.caughtby] heading.")
    return table


def _key(name: str) -> str:
    return name.strip().lower().replace("_", "-")


def _tidy(values: Mapping[str, Any], base: Path, root: Path) -> dict[str, Any]:
    def tidy(key: str, value: Any) -> Any:
        if key == "operators" and isinstance(value, list):
            value = ",".join(map(str, value))
        if key == "fail-under-by-path" and isinstance(value, dict):
            return {tidy("source", path): threshold for path, threshold in value.items()}
        if isinstance(value, list | tuple):
            return [tidy(key, item) for item in value]
        if key in _WORDS:
            return str(value).strip().lower()
        if not isinstance(value, str) or key in ("pytest-args", "exclude-lines"):
            return value
        value = value.strip()
        if key == "python" and value:  # an environment's python is a link, which must not be followed
            return (not os.path.dirname(value) and shutil.which(value)) or os.path.abspath(base / value)
        if key in _PATHS and value:
            path = Path(os.path.abspath(base / value.replace("\\", "/")))
            spellings = [path] if is_stream(path) else [path, Path(os.path.realpath(path))]
            inside = next((spelling for spelling in spellings if spelling.is_relative_to(root)), None)
            return (inside.relative_to(root) if inside else path).as_posix()
        return value

    named = {_key(name): value for name, value in values.items()}
    return {
        key: tidy(key, [value] if key in _LISTS and isinstance(value, str) else value)
        for key, value in named.items()
    }


def _convert(values: dict[str, Any], root: Path, where: str) -> Settings:
    known = [name for name in Settings.__struct_encode_fields__ if name != "root"]
    for name in values.keys() - known:
        raise UsageError(f"{where}: there is no setting {name!r}. Choose from: {', '.join(known)}.")
    try:
        settings = msgspec.convert(values | {"root": root}, Settings, strict=False)
        parse_operators(settings.operators)
        for pattern in settings.exclude_lines:
            re.compile(pattern)
        return settings
    except UsageError as error:
        raise UsageError(f"{where}: {error}") from None
    except re.PatternError as error:
        raise UsageError(
            f"{where}: {error.pattern!r} is no regular expression: {error}. Correct it."
        ) from None
    except msgspec.ValidationError as error:
        problem, _, place = str(error).rpartition(" - at `$.")
        raise UsageError(f"{where}: bad value for {place.rstrip('`')}: {problem}. Correct it.") from None
