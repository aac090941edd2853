"""The committed file of mutants accepted as equivalent, each with its reason."""

import os
import tomllib
from pathlib import Path

from caughtby.model.errors import UsageError
from caughtby.project.files import read_text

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
            mutant_id = key.strip().replace("\\", "/")
            if not isinstance(reason, str) or not mutant_id:
                raise UsageError(f"{path}: the entry {key!r} is not an id with a reason. {_FORM}")
            if not reason.strip():
                raise UsageError(f"{path}: {mutant_id} has no reason. Say why no test can catch it.")
            if mutant_id in reasons:
                raise UsageError(f"{path}: {mutant_id} is listed twice. Keep one entry.")
            reasons[mutant_id] = reason.strip()
    return reasons
