"""The committed file of mutants accepted as equivalent, each with its reason."""

import os
import tomllib
from codecs import BOM_UTF8
from collections.abc import Mapping
from pathlib import Path

lazy import tomlkit

from caughtby.model.errors import UsageError
from caughtby.project.files import read_bytes, read_text, write_atomically

_FORM = 'Write one line for each mutant under [accepted], as "id" = "reason", with the id in quotes.'


def read_accepted(path: Path) -> dict[str, str]:
    """Reasons by mutant id. A missing file accepts nothing."""
    if not os.path.lexists(path):
        return {}
    try:
        tables = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}. {_FORM}") from None
    reasons: dict[str, str] = {}
    for heading, table in tables.items():
        if heading.strip().lower() != "accepted" or not isinstance(table, dict):
            raise UsageError(f"{path}: {heading!r} is not under [accepted]. {_FORM}")
        for key, reason in table.items():
            mutant_id = _id_in(key)
            if not isinstance(reason, str) or not mutant_id:
                raise UsageError(f"{path}: the entry {key!r} is not an id with a reason. {_FORM}")
            if not reason.strip():
                raise UsageError(f"{path}: {mutant_id} has no reason. Say why no test can catch it.")
            if mutant_id in reasons:
                raise UsageError(f"{path}: {mutant_id} is listed twice. Keep one entry.")
            reasons[mutant_id] = reason.strip()
    return reasons


def add_accepted(path: Path, reasons: Mapping[str, str]) -> None:
    """Adds entries or replaces their reasons. The rest of the file stays as it is."""
    read_accepted(path)  # a file that is not in order is refused, with the remedy
    saved, text = (read_bytes(path), read_text(path)) if os.path.lexists(path) else (b"", "")
    document = tomlkit.parse(text or "[accepted]\n")
    tables = list(document.values()) or [document.setdefault("accepted", tomlkit.table())]
    entries = {_id_in(key): (table, key) for table in tables for key in table}
    for mutant_id, reason in reasons.items():
        table, key = entries.get(mutant_id, (tables[-1], mutant_id))
        table[key] = reason
    written = tomlkit.dumps(document).replace("\n", "\r\n" if b"\r\n" in saved else "\n")
    write_atomically(path, written.encode("utf-8-sig" if saved.startswith(BOM_UTF8) else "utf-8", "replace"))


def _id_in(key: str) -> str:
    return key.strip().replace("\\", "/")
