"""JUnit XML: a test case for each mutant, and one for the gate as a whole."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from caughtby.judge.result import Entry, Problem, Result
from caughtby.model.outcome import Verdict
from caughtby.reports.diffs import Differ, diff_lines, place
from caughtby.reports.words import printable, verdict_in_words


def render(result: Result) -> str:
    differ, problems = Differ(), result.problems_by_mutant()
    suite = Element("testsuite", name=f"caughtby {result.command}")
    for entry in result.entries:
        hunks = differ.hunks(entry.mutant)
        path, line = place(entry.mutant, hunks)
        case = _add(suite, "testcase", classname=path, name=entry.mutant.id, file=path, line=str(line))
        case.set("time", f"{entry.outcome.seconds:.3f}")
        found = problems.get(entry.mutant.id, [])
        if state := _state(entry, found):
            tag, message = state
            details = "\n".join([*map(str, found), f"{path}:{line}", *diff_lines(hunks)])
            _add(case, tag, message=message).text = None if tag == "skipped" else printable(details)
        else:
            tests = "".join(f"\n{failure.test}: {failure.how}" for failure in entry.outcome.failures)
            _add(case, "system-out").text = printable(verdict_in_words(entry) + tests)

    gate = _add(suite, "testcase", classname="caughtby", name="gate", time="0")
    if result.problems:
        overall = "\n".join(map(str, problems.get("", [])))
        _add(gate, "failure", message=result.summary).text = printable(overall)
    counts = Counter(child.tag for case in suite for child in case)
    totals = {"tests": len(suite), "failures": counts["failure"], "errors": counts["error"]}
    seconds = f"{sum(run.seconds for run in result.evidence.runs):.3f}"
    root = Element("testsuites", {key: str(count) for key, count in totals.items()}, time=seconds)
    suite.attrib |= root.attrib | {"skipped": str(counts["skipped"])}
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _state(entry: Entry, problems: Sequence[Problem]) -> tuple[str, str] | None:
    """The element that marks the case, and its message; nothing if it passes."""
    verdict = entry.outcome.verdict
    if problems:
        return "error" if verdict in (Verdict.BROKEN, Verdict.UNDECIDED) else "failure", problems[0].message
    if entry.known:
        return "skipped", f"{verdict}, and known in the baseline"
    if verdict.survived:
        return "failure", str(verdict)
    return None if verdict.detected else ("skipped", f"{verdict}: {entry.outcome.detail}")


def _add(parent: Element, tag: str, **attributes: str) -> Element:
    return SubElement(parent, tag, {key: printable(value) for key, value in attributes.items()})
