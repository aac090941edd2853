"""The part of a shard's JSON report from which `merge` rebuilds its evidence.

Each source file and each list of reaching tests is stored once, and referred to by its index.
"""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from caughtby.judge.evidence import Evidence, Rules
from caughtby.judge.result import Result
from caughtby.judge.shards import Part
from caughtby.model.errors import UsageError
from caughtby.model.mutant import Edit, SourceFile
from caughtby.project.files import read_text
from caughtby.project.store import digest

FORMAT = 1
MAX_BYTES = 500_000_000

_Index = Annotated[int, Meta(ge=0)]


class _Record(Struct):
    evidence: Evidence  # without edits and reaching tests
    rules: Rules
    sources: list[SourceFile]
    edits: list[list[tuple[_Index, int, int, str]]]  # for each mutant
    tests: list[str]
    reaches: list[list[_Index]]
    reach_of: list[list[_Index]]  # for each run, for each mutant


class _Sealed(Struct):
    record: Any
    checksum: str


class _About(Struct):
    format: int
    shard: Any = None


class _Report(Struct):
    caughtby: _About


def shard_record(result: Result) -> Any:
    sources: dict[SourceFile, int] = {}
    reaches: dict[tuple[str, ...], int] = {}
    tests: dict[str, int] = {}
    mutants, runs = result.evidence.mutants, result.evidence.runs
    edits = [
        [
            (sources.setdefault(edit.file, len(sources)), edit.start, edit.end, edit.text)
            for edit in mutant.edits
        ]
        for mutant in mutants
    ]
    reach_of = [
        [reaches.setdefault(run.outcomes[mutant.id].reached_by, len(reaches)) for mutant in mutants]
        for run in runs
    ]
    numbered = [[tests.setdefault(test, len(tests)) for test in reach] for reach in reaches]
    bare = replace(
        result.evidence,
        mutants=tuple(replace(mutant, edits=()) for mutant in mutants),
        runs=tuple(
            replace(
                run, outcomes={id: replace(outcome, reached_by=()) for id, outcome in run.outcomes.items()}
            )
            for run in runs
        ),
    )
    record = _Record(bare, result.rules, list(sources), edits, list(tests), numbered, reach_of)
    plain = msgspec.to_builtins(record)
    # Summed as it will be read back, when a 0 in a float's place has become 0.0.
    return {"record": plain, "checksum": digest(msgspec.convert(plain, _Record))}


def read_part(path: Path) -> Part:
    again = "Give the file that `caughtby check` or `score` wrote with --shard K/N --json FILE."
    try:
        about = msgspec.json.decode(read_text(path, MAX_BYTES), type=_Report).caughtby
        if about.format != FORMAT:
            raise UsageError(
                f"{path} has format {about.format}, not {FORMAT}. Use one version of caughtby for every job."
            )
        if about.shard is None:
            raise UsageError(f"{path} is the report of a whole run, not of a shard. {again}")
        sealed = msgspec.convert(about.shard, _Sealed)
        record = msgspec.convert(sealed.record, _Record)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not a shard's report ({error}). {again}") from None
    if digest(record) != sealed.checksum or not (shard := record.evidence.shard):
        raise UsageError(f"{path} was changed after it was written. Run that shard again.")
    origin = {"settings": digest(record.evidence.scope), "gate": digest(record.rules)} | shard.origin
    return Part(str(path), replace(shard, origin=origin), _unpack(record), record.rules)


def _unpack(record: _Record) -> Evidence:
    reaches = [tuple(record.tests[test] for test in reach) for reach in record.reaches]
    mutants = tuple(
        replace(mutant, edits=tuple(Edit(record.sources[edit[0]], *edit[1:]) for edit in edits))
        for mutant, edits in zip(record.evidence.mutants, record.edits, strict=True)
    )
    runs = []
    for run, reach_of in zip(record.evidence.runs, record.reach_of, strict=True):
        outcomes = {
            mutant.id: replace(run.outcomes[mutant.id], reached_by=reaches[reach])
            for mutant, reach in zip(mutants, reach_of, strict=True)
        }
        runs.append(replace(run, outcomes=outcomes))
    return replace(record.evidence, mutants=mutants, runs=tuple(runs))
