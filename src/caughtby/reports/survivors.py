"""The survivors of `score` as people work on them: by function, the worst first."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from caughtby.judge.result import Entry, Result, home_of
from caughtby.judge.tally import counted
from caughtby.model.outcome import Verdict
from caughtby.mutants.automatic.ids import scope_of
from caughtby.reports.diffs import Differ


class Function(NamedTuple):
    path: str
    name: str
    scored: int
    singly: list[Entry]  # each is worth its diff
    unreached: list[Entry]  # several that one sentence covers, as no test runs their lines
    lines: list[int]  # of those

    @property
    def survived(self) -> int:
        return len(self.singly) + len(self.unreached)

    @property
    def title(self) -> str:
        """As `caughtby score` takes it."""
        return ":".join(filter(None, (self.path, self.name)))

    @property
    def tally(self) -> str:
        return f"{self.survived} of {counted(self.scored, 'mutant')} survived"

    @property
    def about_unreached(self) -> str:
        lines = f"line{'s' if len(self.lines) > 1 else ''} {_ranges(self.lines)}"
        return f"no test runs {lines} ({len(self.unreached)} mutants)"


def by_function(result: Result, differ: Differ) -> list[Function]:
    """Those that the baseline lists are left out."""
    scored, survivors = Counter[tuple[str, str]](), defaultdict[tuple[str, str], list[Entry]](list)
    for entry in result.entries:
        verdict, key = entry.outcome.verdict, (home_of(entry.mutant), scope_of(entry.mutant.id))
        scored[key] += verdict.survived or verdict.detected
        if verdict.survived and not entry.known:
            survivors[key].append(entry)
    functions = []
    for key, entries in survivors.items():
        singly = [entry for entry in entries if entry.outcome.verdict is not Verdict.UNREACHED]
        unreached = [entry for entry in entries if entry.outcome.verdict is Verdict.UNREACHED]
        if len(unreached) == 1:
            singly, unreached = entries, []
        edits = (edit for entry in unreached for edit in entry.mutant.edits)
        lines = sorted({differ.position(edit.file, edit.start)[0] for edit in edits})
        functions.append(Function(*key, scored[key], singly, unreached, lines))
    return sorted(functions, key=lambda function: -function.survived)


def _ranges(numbers: Iterable[int]) -> str:
    """Such as "3-5, 9"."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda at: at[1] - at[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
