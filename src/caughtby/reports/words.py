"""Wording that several reports share."""

import re
from collections.abc import Iterator, Sequence

from caughtby.judge.result import Entry, Result
from caughtby.judge.tally import Tally, counted
from caughtby.model.outcome import Verdict
from caughtby.mutants.fix import ID_PREFIX, WHOLE_PREFIX

OUTSIDE_TESTS = "(outside any test)"
SCORE_COLUMNS = ("File", "Caught", "Missed", "Unreached", "Not scored", "Score")

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Control characters spelled out: a terminal would obey them, and XML cannot hold them."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def short_labels(entries: Sequence[Entry]) -> dict[str, str]:
    """By mutant id: "s03" for spans/s03-half-up if all have such a label of their own, otherwise nothing."""
    if all(entry.mutant.id.startswith(ID_PREFIX) for entry in entries):
        return _hunk_labels([entry.mutant.id for entry in entries])
    labels = {
        entry.mutant.id: re.split(r"[-_. ]", entry.mutant.id.rpartition("/")[2])[0] for entry in entries
    }
    fit = all(re.fullmatch("[A-Za-z0-9]{1,4}", label) for label in labels.values())
    return labels if fit and len(set(labels.values())) == len(labels) else {}


def _hunk_labels(ids: Sequence[str]) -> dict[str, str]:
    hunks = (id for id in ids if not id.startswith(WHOLE_PREFIX))
    return dict.fromkeys(ids, "all") | {id: f"h{number}" for number, id in enumerate(hunks, 1)}


def names_of_tests(result: Result) -> dict[str, str]:
    """By function id, in the order of the matrix."""
    names = {test.id: test.name for test in result.tests}
    strays = sorted({test for entry in result.entries for test in entry.catches} - names.keys())
    return names | {test: test or OUTSIDE_TESTS for test in strays}


def natural(text: str) -> str:
    """A sort key that puts 2 before 10."""
    return re.sub("[0-9]+", lambda number: number[0].zfill(12), text)


def by_pitfall(entries: Sequence[Entry]) -> list[Entry]:
    """Mutants without a pitfall come last."""
    return sorted(entries, key=lambda entry: (not entry.mutant.pitfall, natural(entry.mutant.pitfall)))


def verdict_in_words(entry: Entry) -> str:
    """Such as "caught by 3 tests", "caught by crash" or "missed". A fix's hunk is "pinned" instead."""
    verdict = entry.outcome.verdict
    if not entry.mutant.id.startswith(ID_PREFIX):
        return _caught_in_words(entry)
    if verdict is Verdict.IGNORED:
        return "excused" if entry.mutant.id.startswith(WHOLE_PREFIX) else "accepted"
    if verdict.survived or verdict is Verdict.BROKEN:
        return "not pinned"
    return _caught_in_words(entry).replace("caught", "pinned")


def _caught_in_words(entry: Entry) -> str:
    verdict, failures = entry.outcome.verdict, entry.outcome.failures
    if verdict is not Verdict.CAUGHT or not failures:
        return str(verdict)
    if not entry.catches:
        return f"caught by {failures[0].how}"
    only_crashes = all(catch.how != "assertion" for catch in entry.catches.values())
    return f"caught by {counted(len(entry.catches), 'test')}{' (crash)' if only_crashes else ''}"


def score_row(name: str, tally: Tally) -> tuple[str, ...]:
    missed, unreached = tally.counts[Verdict.MISSED], tally.counts[Verdict.UNREACHED]
    counts = (tally.detected, missed, unreached, tally.counts.total() - tally.scored)
    return name, *map(str, counts), tally.percent


def insights_in_words(result: Result) -> Iterator[tuple[str, list[str]]]:
    """Headings, each with its items."""
    labels, tests, found = short_labels(result.entries), names_of_tests(result), result.insights
    singles = [
        f"{labels.get(mutant, mutant)} ({tests[test]})" for mutant, test in found.single_catchers.items()
    ]
    alike = [" = ".join(labels.get(mutant, mutant) for mutant in group) for group in found.alike]
    enough = f"Smallest set found that catches as much ({len(found.smallest_set)} of {len(result.tests)})"
    sections = (
        ("Caught by one test only", singles),
        ("No test tells apart", alike),
        ("Tests that catch nothing", [tests[test] for test in found.idle_tests]),
        (enough, [tests[test] for test in found.smallest_set]),
    )
    return ((heading, items) for heading, items in sections if items)
