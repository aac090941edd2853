"""The Stryker mutation-testing report. What its schema has no field for goes under "caughtby" keys."""

import json
from collections import defaultdict
from typing import Any

from caughtby.judge.result import Entry, Result, home_of
from caughtby.model.mutant import Edit
from caughtby.model.outcome import Outcome, Verdict
from caughtby.reports.diffs import Differ
from caughtby.reports.shard_file import FORMAT, shard_record

_STATUS = {
    Verdict.CAUGHT: "Killed",
    Verdict.TIMEOUT: "Timeout",
    Verdict.MISSED: "Survived",
    Verdict.UNREACHED: "NoCoverage",
    Verdict.BROKEN: "CompileError",
    Verdict.UNDECIDED: "RuntimeError",
    Verdict.IGNORED: "Ignored",
}
# `coveredBy` grows as mutants times tests. It is optional, so a large run leaves it out.
MOST_COVERAGE_PAIRS = 200_000
_MOST_REASON = 2000


def render(result: Result) -> str:
    low = int(result.rules.fail_under) or 60
    about = {
        "format": FORMAT,
        "command": result.command,
        "exitCode": int(result.exit_code),
        "summary": result.summary,
        "problems": [
            {"kind": problem.kind, "mutant": problem.mutant, "message": str(problem)}
            for problem in result.problems
        ],
        "notes": result.notes,
        "audited": sum(run.audited for run in result.evidence.runs),
        "disagreements": sum(len(run.disagreements) for run in result.evidence.runs),
    }
    if result.fix:
        about["fix"] = result.fix
    if result.evidence.shard:
        about["shard"] = shard_record(result)
    report = {
        "schemaVersion": "2",
        "thresholds": {"high": max(low, 80), "low": low},
        "framework": {"name": "caughtby"},
        "files": _files(result),
        "testFiles": _test_files(result),
        "caughtby": about,
    }
    return json.dumps(report, separators=(",", ":")) + "\n"


def _files(result: Result) -> dict[str, Any]:
    differ = Differ()
    coverage = sum(len(entry.outcome.reached_by) for entry in result.entries) <= MOST_COVERAGE_PAIRS
    files: dict[str, Any] = {}
    for entry in result.entries:
        path, edits = home_of(entry.mutant), entry.mutant.edits
        if path not in files:
            language = "python" if path.endswith(".py") else "text"
            files[path] = {"language": language, "source": "", "mutants": []}
        if edits:
            files[path]["source"] = edits[0].file.text
        described = _mutant(entry, differ, result.seed_count)
        if coverage:
            described["coveredBy"] = entry.outcome.reached_by
        files[path]["mutants"].append(described)
    return files


def _mutant(entry: Entry, differ: Differ, seeds: int) -> dict[str, Any]:
    mutant, outcome = entry.mutant, entry.outcome
    extra: dict[str, Any] = {"route": outcome.route, "cached": outcome.cached}
    if outcome.failures:
        extra["how"] = {failure.test: failure.how for failure in outcome.failures}
    if seeds > 1:
        extra["catchRates"] = {test: [catch.seeds, seeds] for test, catch in entry.catches.items()}
    if others := mutant.edits[1:]:
        extra["otherEdits"] = [{"file": edit.file.path, **_change(edit, differ)} for edit in others]
    nowhere = {"line": 1, "column": 1}
    described: dict[str, Any] = {
        "id": mutant.id,
        "mutatorName": mutant.operator or "named",
        "status": _STATUS[outcome.verdict],
        **(
            _change(mutant.edits[0], differ)
            if mutant.edits
            else {"location": {"start": nowhere, "end": nowhere}}
        ),
        "duration": round(outcome.seconds * 1000),
        "caughtby": extra,
    }
    optional = {
        "description": mutant.title,
        "statusReason": _reason(outcome)[:_MOST_REASON],
        "killedBy": list(dict.fromkeys(failure.test for failure in outcome.failures if failure.test)),
    }
    return described | {key: value for key, value in optional.items() if value}


def _change(edit: Edit, differ: Differ) -> dict[str, Any]:
    def position(offset: int) -> dict[str, int]:
        line, column = differ.position(edit.file, offset)
        # The schema names no unit for a column. Its viewer indexes JavaScript strings, which are UTF-16.
        before = edit.file.text[offset - column + 1 : offset]
        return {"line": line, "column": len(before.encode("utf-16-le", "surrogatepass")) // 2 + 1}

    return {"location": {"start": position(edit.start), "end": position(edit.end)}, "replacement": edit.text}


def _reason(outcome: Outcome) -> str:
    if not outcome.failures or not outcome.verdict.detected:
        return outcome.detail
    first = outcome.failures[0]
    return f"{first.how}: {first.message}" if first.message else first.how


def _test_files(result: Result) -> dict[str, Any]:
    files = defaultdict(list)
    for case in result.evidence.runs[0].tests:
        path, _, name = case.id.partition("::")
        location = {"location": {"start": {"line": case.line, "column": 1}}} if case.line > 0 else {}
        files[case.path or path].append({"id": case.id, "name": name or path, **location})
    return {path: {"tests": tests} for path, tests in files.items()}
