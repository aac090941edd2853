"""The chapter's tests on a learner's code. Nothing watches this run, as it gives the verdict."""

import ast
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from caughtby.engine.custom_run import CustomRun
from caughtby.engine.run import Engine
from caughtby.model.errors import CaughtbyError
from caughtby.model.mutant import Edit
from caughtby.model.outcome import Case, Failure
from caughtby.mutants.named.course import named_functions
from caughtby.mutants.named.edits import NOT_PYTHON, parse

_MAX_RESTARTS = 2  # each hang costs the learner seconds, and the next one is likely the same
_ALL_PASSED, _SOME_FAILED = 0, 1


class Attempt(Struct, frozen=True):
    work: tuple[Edit, ...]
    passed: tuple[Case, ...]
    failed: dict[Case, Failure]
    waiting: dict[Case, str]  # for the function of this name, which is still a stub
    not_run: tuple[Case, ...]
    fatal: frozenset[Case]  # those of `failed` that hung, or ended the process, or could not be imported

    @property
    def complete(self) -> bool:
        return not (self.failed or self.waiting or self.not_run)


def run_tests(engine: Engine, work: tuple[Edit, ...]) -> Attempt:
    cases = list(engine.run([]).tests)
    by_id = {case.id: case for case in cases}
    failures: dict[Case, Failure] = {}
    fatal: set[Case] = set()
    not_run: list[Case] = []

    pending, restarts, whole = [cases], 0, True
    while pending:
        custom_runs = [CustomRun(edits=work) if whole else run_of(batch, work) for batch in pending]
        batches, pending, whole = pending, [], False
        for batch, result in zip(batches, engine.run_custom(custom_runs, "Running the tests"), strict=True):
            inside = [failure for failure in result.failures if failure.test in by_id]
            outside = [failure for failure in result.failures if failure.test not in by_id]
            failures |= {by_id[failure.test]: failure for failure in inside}
            paths = list(dict.fromkeys(case.path for case in batch))
            if outside and len(paths) > 1:  # one file that cannot be imported stops them all
                pending += [[case for case in batch if case.path == path] for path in paths]
            elif outside:
                failures |= {
                    case: replace(outside[0], test=case.id)
                    for case in batch
                    if not (case in failures or case.skipped)
                }
                fatal.update(batch)
            elif result.status not in (_ALL_PASSED, _SOME_FAILED):
                if not inside:
                    raise CaughtbyError(f"Pytest ended with no verdict on your code.\n\n{result.output}")
                fatal.add(last := by_id[inside[-1].test])
                rest = [case for case in batch[batch.index(last) + 1 :] if case not in failures]
                if (restarts := restarts + 1) > _MAX_RESTARTS:
                    not_run += rest
                elif rest:
                    pending.append(rest)

    stubs = stubs_in(work)
    waiting = {case: name for case, failure in failures.items() if (name := _stub_in(failure, stubs))}
    failed = {case: failures[case] for case in cases if case in failures and case not in waiting}
    passed = tuple(case for case in cases if not (case in failures or case in not_run or case.skipped))
    return Attempt(work, passed, failed, waiting, tuple(not_run), frozenset(fatal))


def run_of(cases: Sequence[Case], edits: tuple[Edit, ...], *args: str) -> CustomRun:
    files = tuple(dict.fromkeys(case.path for case in cases))
    return CustomRun(edits=edits, files=files, tests=tuple(case.id for case in cases), args=args)


def stubs_in(work: Sequence[Edit]) -> dict[str, str]:
    """The functions that raise NotImplementedError, by the last line of such a failure."""
    names = defaultdict(list)
    for edit in work:
        with suppress(*NOT_PYTHON):
            for name, node in named_functions(parse(edit.mutated).body):
                raises = (line for line in ast.walk(node) if isinstance(line, ast.Raise))
                if any("NotImplementedError" in ast.unparse(line) for line in raises):
                    names[name.rpartition("::")[2], edit.file.path].append(name.replace("::", "."))
    return {f"in {name} ({path})": f"{'/'.join(full)} in {path}" for (name, path), full in names.items()}


def _stub_in(failure: Failure, stubs: dict[str, str]) -> str:
    raised = re.match(r"NotImplementedError\b", failure.message)
    return stubs.get(failure.message.rpartition("\n")[2], "") if raised else ""
