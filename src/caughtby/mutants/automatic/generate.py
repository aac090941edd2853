"""The automatic mutants of a project. Files that have not changed come from the cache, without libcst."""

import gc
import sys
from bisect import bisect_left
from functools import cache
from pathlib import Path

from caughtby.model.mutant import Edit, Mutant, SourceFile
from caughtby.mutants.automatic.left_out import is_generated, without_excluded
from caughtby.mutants.automatic.records import FileMutants, Record
from caughtby.project.files import read_source
from caughtby.project.git import changed_lines
from caughtby.project.operators import Operators, parse_operators
from caughtby.project.settings import Settings
from caughtby.project.store import Store, digest
lazy from caughtby.mutants.automatic.selection import select


def generate(settings: Settings, store: Store, generated: list[str] | None = None) -> list[Mutant]:
    """In order of file and position. The files that are left out as generated are added to `generated`."""
    changed = changed_lines(settings.root, settings.since) if settings.since else None
    mutants: list[Mutant] = []
    operators = parse_operators(settings.operators)
    for path in settings.source_files():
        if changed is not None and not changed.get(path):
            continue
        file = read_source(settings.root, path)
        if operators.filtered and is_generated(file, settings):
            if generated is not None:
                generated.append(path)
            continue
        records = without_excluded(_file_mutants(file, operators, store).records, file, settings)
        if changed is not None:
            records = _overlapping(records, sorted(changed[path]))
        mutants += (_mutant(file, record) for record in records)
    return mutants


def all_ids(settings: Settings, store: Store) -> set[str]:
    """Every id that still names a mutant, whatever the settings select for this run."""
    files = (read_source(settings.root, path) for path in settings.source_files())
    operators = parse_operators(settings.operators)
    return {mutant_id for file in files for mutant_id in _file_mutants(file, operators, store).ids}


def _overlapping(records: list[Record], lines: list[int]) -> list[Record]:
    return [
        record
        for record in records
        if bisect_left(lines, record.first_line) < bisect_left(lines, record.last_line + 1)
    ]


def _mutant(file: SourceFile, record: Record) -> Mutant:
    return Mutant(
        id=record.id,
        edits=(Edit(file, record.start, record.end, record.text),),
        title=record.title,
        operator=record.operator,
        broken=record.broken,
        ignored=record.ignored,
    )


def _file_mutants(file: SourceFile, operators: Operators, store: Store) -> FileMutants:
    key = f"mutants:{digest(operators)}:{file.path}"
    made_from = digest(file.text, file.encoding, _generator())
    found = store.get(key, FileMutants)
    if found is None or found.made_from != made_from:
        found = _make(file, operators)
        found.made_from = made_from
        store.put(key, found)
    return found


def _make(file: SourceFile, operators: Operators) -> FileMutants:
    collecting = gc.isenabled()
    gc.disable()  # importing libcst and parsing make many objects and free almost none
    try:
        return select(file, operators)
    finally:
        if collecting:
            gc.enable()


@cache
def _generator() -> str:
    """mutmut's release is pinned, so our own code stands for it."""
    return digest(sys.version, [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))])
