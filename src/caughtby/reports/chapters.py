"""A line for each chapter, in place of a kill matrix too large to read."""

from collections import Counter
from collections.abc import Iterator

from caughtby.judge.result import Entry, Result, tally
from caughtby.judge.tally import counted
from caughtby.reports.screen import DIM, GREEN, RED, Screen


def chapter_lines(result: Result, screen: Screen) -> Iterator[str]:
    entries: dict[str, list[Entry]] = {name: [] for name in result.evidence.scope.chapters}
    for entry in result.entries:
        entries[entry.mutant.id.partition("/")[0]].append(entry)
    problems = Counter(problem.mutant.partition("/")[0] for problem in result.problems)
    width = max(map(len, entries))
    for name, found in entries.items():
        if found:  # the others belong to other shards
            counts = tally(found)
            parts = [f"{counts.detected} of {len(found)} caught", *counts.not_caught]
            parts += [counted(problems[name], "problem")] if problems[name] else []
            mark, style = (
                ("FAILED", RED) if problems[name] else ("ok", GREEN) if counts.scored else ("-", DIM)
            )
            yield "  ".join(
                [screen.paint(name.ljust(width)), screen.paint(f"{mark:6}", style), ", ".join(parts)]
            )
    yield screen.paint("`caughtby check CHAPTER` shows the kill matrix of one.", DIM)
