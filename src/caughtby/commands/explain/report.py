"""An explanation as text."""

from collections.abc import Iterator

from caughtby.commands.explain.flow import Explanation, Exposure
from caughtby.commands.explain.proposal import Proposal
from caughtby.judge.tally import counted
from caughtby.model.outcome import Failure, Verdict
from caughtby.reports.diffs import Differ, diff_lines, place
from caughtby.reports.screen import BOLD, DIM, GREEN, RED, YELLOW, Screen
from caughtby.reports.words import OUTSIDE_TESTS

_MOST_MESSAGE_LINES = 30


def render(explanation: Explanation, screen: Screen) -> str:
    blocks = [_diff(explanation, screen), _verdict(explanation, screen)]
    blocks += [_catch(failure, screen) for failure in explanation.catches]
    if exposure := explanation.exposure:
        blocks.append(
            _found(exposure, exposure.proposal, screen) if exposure.proposal else _tried(exposure, screen)
        )
    blocks.append(line for note in explanation.notes for line in screen.wrap(note, style=YELLOW))
    return "\n\n".join(filter(None, map("\n".join, blocks))) + "\n"


def _diff(explanation: Explanation, screen: Screen) -> Iterator[str]:
    mutant = explanation.mutant
    yield from screen.wrap(f"{mutant.id}: {mutant.title}".removesuffix(": "), style=BOLD)
    if hunks := Differ().hunks(mutant, context=2):
        yield screen.paint("{}:{}".format(*place(mutant, hunks)))
    for text in diff_lines(hunks):
        yield ("  " + screen.paint(text, {"-": RED, "+": GREEN}.get(text[0], DIM))).rstrip()


def _verdict(explanation: Explanation, screen: Screen) -> Iterator[str]:
    outcome = explanation.outcome
    if outcome.verdict.detected:
        tests = sum(bool(failure.test) for failure in explanation.catches)
        text = f"Caught by {counted(tests, 'test')}:" if tests else "Caught before any test could run:"
    elif outcome.verdict is Verdict.MISSED:
        reaching = (
            f"reached by {counted(len(outcome.reached_by), 'test')}, but " if outcome.reached_by else ""
        )
        text = f"Missed: {reaching}no test fails."
    elif outcome.verdict is Verdict.UNREACHED:
        text = "Unreached: no test runs this code."
    else:
        text = f"{outcome.verdict.capitalize()}: {outcome.detail}"
    yield from screen.wrap(text, style=GREEN if outcome.verdict.detected else RED)


def _catch(failure: Failure, screen: Screen) -> Iterator[str]:
    yield screen.paint(f"{failure.test or OUTSIDE_TESTS} ({failure.how})", BOLD)
    lines = [line for line in failure.message.split("\n") if line.strip()]
    if (extra := len(lines) - _MOST_MESSAGE_LINES) > 1:  # the example comes last, so keep both ends
        lines[10 : 10 + extra] = [f"... {extra} more lines"]
    yield from (screen.paint(f"  {line}") for line in lines)


def _found(exposure: Exposure, proposal: Proposal, screen: Screen) -> Iterator[str]:
    yield screen.paint("The smallest input found on which they differ:", BOLD)
    yield from (screen.paint(f"  {line}") for line in proposal.input.split("\n"))
    if proposal.subject:
        yield screen.paint(f"  {proposal.subject}")
    yield ""
    yield screen.paint(f"  original: {proposal.original}", GREEN)
    yield screen.paint(f"  mutant:   {proposal.mutant}", RED)
    yield ""
    if proposal.missing_kinds:
        kinds = " or ".join(proposal.missing_kinds)
        text = (
            "The test below will not satisfy require-kinds, as it is one recorded example: `caughtby check` "
            f"wants a {kinds} test to catch each named mutant. Give its input to a test of that kind."
        )
        yield from (*screen.wrap(text, style=YELLOW, rest=""), "")
    where = f"{exposure.folder or '.'}/"
    yield screen.paint(f"This test, run in {where}, passed on the original and failed on the mutant:", BOLD)
    yield ""
    yield from map(screen.paint, proposal.test.rstrip("\n").split("\n"))


def _tried(exposure: Exposure, screen: Screen) -> Iterator[str]:
    effort = exposure.effort
    starts = f"{counted(effort.calls, 'call sequence')} from the tests"
    starts += f" and {effort.invented} made up from signatures" if effort.invented else ""
    sentences = [
        f"No test was found. Tried {counted(effort.inputs, 'input')} in {effort.seconds:.1f} s, "
        f"starting from {starts}; {effort.reaching} ran the changed code."
    ]
    if effort.unsteady:
        sentences.append(f"Set aside {counted(effort.unsteady, 'difference')} that did not repeat.")
    if effort.refused:
        outside = "would have written files, started programs or used the network"
        sentences.append(f"Stopped {counted(effort.refused, 'input')} that {outside}.")
    if effort.reaching:
        sentences.append("Another input may still expose it: search for longer with --budget.")
    else:
        sentences.append(
            "Add a test that calls this code with plain arguments, for the search to start from."
        )
    yield from screen.wrap(" ".join(sentences), rest="")
    if exposure.trouble:
        yield from screen.wrap(exposure.trouble, style=YELLOW)
