"""What a learner reads."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from caughtby.commands.learn.attempt import Attempt
from caughtby.commands.learn.calls import Call
from caughtby.commands.learn.diagnose import Diagnosis, Finding
from caughtby.commands.learn.grade import Grade, from_manifest
from caughtby.judge.suite import cases_by_name, function_id, functions
from caughtby.judge.tally import counted, some
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Case, Failure
from caughtby.project.settings import Settings
from caughtby.reports.screen import BOLD, DIM, GREEN, RED, YELLOW, Screen

SHOW = ("title", "public", "number")
_MAX_FAILURES = 5

Naming = Callable[[Mutant], tuple[str, str]]  # its name, and its symptom


def naming(settings: Settings, show: str) -> Naming:
    """`public` holds back only what a manifest calls private."""

    def name(mutant: Mutant) -> tuple[str, str]:
        pitfall = f"pitfall {mutant.pitfall}" if mutant.pitfall else ""
        if show == "number":
            return pitfall or "a pitfall that has no number", ""
        private = show == "public" and from_manifest(settings, mutant)
        title = mutant.public if private else mutant.title
        title = title[0].lower() + title[1:] if re.match(r"[A-Z]([a-z]+\b| )", title) else title
        # spans/s03-half-up goes by s03, but a name with no number has no shorter form.
        label = (
            short[0]
            if (short := re.match(r"[A-Za-z]{1,3}\d+\b", mutant.id.rpartition("/")[2]))
            else mutant.id
        )
        words = f"{label}, {title}" if title.strip(" -") else label
        return f"{words} ({pitfall})" if pitfall else words, "" if private else mutant.symptom

    return name


def list_tests(
    screen: Screen, cases: Sequence[Case], kinds: Sequence[str], mutants: Sequence[Mutant]
) -> Iterator[str]:
    by_name = cases_by_name(cases)
    pitfalls: dict[str, set[str]] = {}
    for mutant in (mutant for mutant in mutants if mutant.pitfall):
        for case in (case for claim in mutant.claims for case in by_name.get(claim, ())):
            pitfalls.setdefault(function_id(case.id), set()).add(mutant.pitfall)
    tests = functions(cases, kinds)
    path = None
    for test in sorted(tests, key=lambda test: (test.cases[0].path, test.cases[0].line)):
        if path != (path := test.cases[0].path):
            yield screen.paint(path, BOLD)
        checks = test.cases[0].summary or re.sub(r"^test_?", "", test.id.rpartition("::")[2]).replace(
            "_", " "
        )
        numbers = sorted(pitfalls.get(test.id, ()), key=lambda number: number.zfill(12))
        guards = f" (pitfall{'s' * (len(numbers) > 1)} {', '.join(numbers)})" if numbers else ""
        yield screen.paint(f"  {test.kind:<9} {test.name}{' (skipped)' * test.skipped}")
        yield from screen.wrap(checks + guards, " " * 12, " " * 12, DIM)
    counts = Counter(test.kind for test in tests)
    yield f"{counted(len(tests), 'test')}: {', '.join(f'{count} {kind}' for kind, count in counts.items())}."


def _names(cases: Iterable[Case]) -> list[str]:
    return list(dict.fromkeys(function_id(case.id).partition("::")[2] or case.id for case in cases))


def list_failures(screen: Screen, attempt: Attempt) -> Iterator[str]:
    shown: dict[Case, Failure] = {}
    for case, failure in attempt.failed.items():
        repeats = (
            function_id(c.id) == function_id(case.id) or f.message == failure.message
            for c, f in shown.items()
        )
        if len(shown) < _MAX_FAILURES and not any(repeats):
            shown[case] = failure
    for case, failure in shown.items():
        yield screen.paint(f"FAILED {case.id}", RED)
        lines = [line.strip() for line in failure.message.split("\n") if line.strip()] or [failure.how]
        for line in lines if len(lines) < 4 else (*lines[:2], lines[-1]):
            yield screen.paint(f"  {line[: 2 * screen.width]}")
    if rest := [name for name in _names(attempt.failed) if name not in _names(shown)]:
        yield from screen.wrap(f"Also failed: {some(rest)}.")
    if attempt.waiting:
        stubs = ", ".join(dict.fromkeys(attempt.waiting.values()))
        yield from screen.wrap(f"Not written yet: {stubs}.", style=YELLOW)


def tell_diagnosis(screen: Screen, diagnosis: Diagnosis, name: Naming) -> Iterator[str]:
    for finding in diagnosis.findings:
        yield ""
        yield from _tell_finding(screen, finding, name)
    if diagnosis.unexplained:
        yield ""
        which = f" the failure of {some(_names(diagnosis.unexplained))}" if diagnosis.findings else ""
        yield from screen.wrap(f"No known pitfall matches{which}.", style=BOLD)
        for _, call, expected in diagnosis.clues:
            yield from _example(screen, call, expected)


def _tell_finding(screen: Screen, finding: Finding, name: Naming) -> Iterator[str]:
    for index, mutant in enumerate(finding.mutants):
        words, symptom = name(mutant)
        yield from screen.wrap(f"{'And at once like' if index else 'This behaves like'} {words}.", style=BOLD)
        if symptom:
            yield from screen.wrap(f"Symptom: {symptom}", "  ", "    ")
    yield from _example(screen, finding.yours, finding.expected)
    if others := {name(mutant)[0] for mutant in finding.alike} - {name(m)[0] for m in finding.mutants}:
        yield from screen.wrap(f"No test tells that from {' or '.join(sorted(others))}.", "  ", "    ")


def _example(screen: Screen, call: Call, expected: Call) -> Iterator[str]:
    yield screen.paint(f"  {call.shown}")
    if call.shown_answer == expected.shown_answer:
        yield "    differs in its values, their type, or what it does to its arguments"
        return
    for who, answer in (("yours", call), ("expected", expected)):
        yield screen.paint(f"    {who + ':':<9} {'raises ' * answer.raised}{answer.shown_answer}")


def verdict(screen: Screen, attempt: Attempt) -> str:
    counts = {
        "failed": len(attempt.failed),
        "waiting for a stub": len(attempt.waiting),
        "not run": len(attempt.not_run),
    }
    total = len(attempt.passed) + sum(counts.values())
    parts = [f"{len(attempt.passed)} of {counted(total, 'test')} passed"]
    parts += [f"{count} {what}" for what, count in counts.items() if count]
    word, style = ("OK", GREEN) if attempt.complete else ("FAILED", RED)
    return screen.paint(f"{word}: {', '.join(parts)}.", style)


def tell_grade(screen: Screen, grade: Grade, name: Naming) -> Iterator[str]:
    missed = Counter((*name(mutant), mutant in grade.required) for mutant in grade.missed)
    for (words, symptom, required), count in missed.items():
        times = f", in {count} forms" if count > 1 else ""
        yield from screen.wrap(
            f"Missed{' (required)' * required}: {words}{times}.", style=RED if required else ""
        )
        if symptom:
            yield from screen.wrap(f"Symptom: {symptom}", "  ", "    ")
    tally = grade.tally
    parts = [f"your tests catch {tally.detected} of {counted(tally.scored, 'mistake')} ({tally.percent})"]
    if tally.below(grade.threshold):
        parts.append(f"{grade.threshold:g}% is needed")
    if lacking := len(grade.required.intersection(grade.missed)):
        parts.append(f"{lacking} of the {len(grade.required)} required got through")
    word, style = ("OK", GREEN) if grade.passed else ("FAILED", RED)
    yield from screen.wrap(f"{word}: {'; '.join(parts)}.", style=style)
