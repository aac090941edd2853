"""The baseline file: known survivors, sorted, one a line."""

import tomllib
from collections.abc import Iterable
from pathlib import Path

import msgspec
lazy import tomlkit

from caughtby.model.errors import UsageError
from caughtby.project.files import read_text, write_atomically

VERSION = 1
MAX_BYTES = 50_000_000


class _Baseline(msgspec.Struct, forbid_unknown_fields=True):
    survivors: list[str] = []


def read_baseline(path: Path) -> tuple[str, ...]:
    try:
        table = {
            key.strip().lower(): value for key, value in tomllib.loads(read_text(path, MAX_BYTES)).items()
        }
        if (version := str(table.pop("version", VERSION)).strip()) != str(VERSION):
            raise UsageError(
                f"{path} has version {version!r}, not {VERSION}. Correct it, or upgrade caughtby."
            )
        survivors = msgspec.convert(table, _Baseline).survivors
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise UsageError(
            f"{path} is not a baseline: {error}. Correct it, or delete it and use --update-baseline."
        ) from None
    return tuple(sorted({survivor.strip() for survivor in survivors} - {""}))


def write_baseline(path: Path, survivors: Iterable[str]) -> None:
    lines = [
        "# Known survivors. `caughtby score --update-baseline` rewrites this file.",
        f"version = {VERSION}",
        "survivors = [",
        *(f"    {tomlkit.string(survivor).as_string()}," for survivor in sorted(survivors)),
        "]",
    ]
    write_atomically(path, "\n".join(lines) + "\n")
