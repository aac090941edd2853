"""Code that gets no automatic mutants: what a program wrote, and what the settings exclude."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from caughtby.model.mutant import SourceFile
from caughtby.mutants.automatic.ids import scope_of
from caughtby.mutants.automatic.records import Record
from caughtby.project.settings import Settings

_HEADER = re.compile(r"(?:[ \t]*(?:#.*)?\n)*")
_GENERATED = re.compile(
    r"^#\W*(?:(?:this )?(?:file|code|module) )?(?:is |was |has been )?(?:auto(?:matically)?[- ]?)?"
    r"generated (?:by|from|file|code|automatically)\b|^#.*@generated",
    re.IGNORECASE | re.MULTILINE,
)
# As Django and Alembic write them.
_MIGRATION = re.compile(r"^(?:class Migration\(migrations\.Migration\)|down_revision\b.*=)", re.MULTILINE)


def is_generated(file: SourceFile, settings: Settings) -> bool:
    """A file that `source` names by itself is taken as the user's own work."""
    header = _HEADER.match(file.text)
    is_marked = (header and _GENERATED.search(header[0])) or _MIGRATION.search(file.text)
    return bool(is_marked) and file.path not in settings.source


def without_excluded(records: Sequence[Record], file: SourceFile, settings: Settings) -> list[Record]:
    patterns = [re.compile(pattern) for pattern in settings.exclude_lines]
    numbered = enumerate(file.text.split("\n") if patterns else (), 1)
    lines = {number for number, line in numbered if any(pattern.search(line) for pattern in patterns)}
    scopes = {scope_of(record.id) for record in records}
    functions = {scope for scope in scopes if _is_within(scope, settings.exclude_functions)}
    return [
        record
        for record in records
        if lines.isdisjoint((record.first_line, record.statement_line))
        and scope_of(record.id) not in functions
    ]


def _is_within(scope: str, globs: Sequence[str]) -> bool:
    """`A.f.g` is within `A`, `f`, `A.f`, `f.g` and so on."""
    names = scope.split(".")
    runs = (".".join(names[start:end]) for end in range(1, len(names) + 1) for start in range(end))
    return any(fnmatchcase(run, glob) for run in runs for glob in globs)
