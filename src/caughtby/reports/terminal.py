"""The report on standard output."""

from collections.abc import Iterable, Iterator, Sequence

from caughtby.judge.result import Entry, Result, tally
from caughtby.judge.tally import counted
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Interrupted, Verdict
from caughtby.reports.chapters import chapter_lines
from caughtby.reports.diffs import Differ, diff_lines, place
from caughtby.reports.matrix import Matrix
from caughtby.reports.screen import BOLD, DIM, GREEN, RED, YELLOW, Screen
from caughtby.reports.survivors import by_function
from caughtby.reports.words import SCORE_COLUMNS, insights_in_words, score_row, verdict_in_words

_MOST_DIFF_LINES = 12
_MOST_ITEMS = 20
_MOST_DIFFS = 50
_DIFFS_EACH = 5
_MOST_FUNCTIONS = 40


def render(result: Result, screen: Screen) -> str:
    sections: list[Iterable[str]] = []
    if result.entries and len(result.evidence.scope.chapters) > 1:
        sections += [chapter_lines(result, screen), _skipped(result, screen)]
    elif result.entries and result.command == "check":
        matrix = Matrix(result, screen)
        sections += [matrix.mutants(), matrix.grid()]
        if result.seed_count > 1 and (rates := list(matrix.catch_rates())):
            sections.append([screen.paint(f"Catch rates over {result.seed_count} seeds:", BOLD), *rates])
        sections += [_insights(result, screen), _skipped(result, screen)]
        if result.fix:
            sections.append(_not_pinned(result, screen))
    elif result.entries:
        sections += [_survivors(result, screen), _scores(result, screen)]
    sections += [
        (line for note in result.notes for line in screen.wrap(note, style=YELLOW)),
        _problems(result, screen),
        [screen.paint(result.summary, f"{BOLD};{RED if result.problems else GREEN}")],
    ]
    blocks = ("\n".join(section).strip("\n") for section in sections)
    return "\n\n".join(filter(None, blocks)) + "\n"


def render_list(mutants: Sequence[Mutant], screen: Screen) -> str:
    """Automatic mutants that have not run, one a line."""
    differ = Differ()
    lines = [_one_line(mutant, "ignored" if mutant.ignored else "", differ, screen) for mutant in mutants]
    ignored = sum(bool(mutant.ignored) for mutant in mutants)
    total = counted(len(mutants), "mutant") + (f", {ignored} of them ignored" if ignored else "")
    return "\n".join([*lines, screen.paint(f"{total}.", BOLD)])


def render_interrupted(stopped: Interrupted, screen: Screen, *, will_resume: bool) -> str:
    states = {
        id: str(outcome.verdict) for id, outcome in stopped.outcomes.items() if outcome.verdict.survived
    }
    states |= dict.fromkeys(stopped.unconfirmed, "not confirmed yet")
    differ, survivors = Differ(), [mutant for mutant in stopped.mutants if mutant.id in states]
    lines = [_one_line(mutant, states[mutant.id], differ, screen) for mutant in survivors[:_MOST_DIFFS]]
    if len(survivors) > _MOST_DIFFS:
        lines.append(f"and {len(survivors) - _MOST_DIFFS} more")
    text = f"Stopped after {len(stopped.outcomes)} of {counted(len(stopped.mutants), 'mutant')}, "
    text += f"with {counted(len(survivors), 'survivor')} so far."
    if will_resume:
        text += " The same command will resume from here, unless a file changes first."
    return "\n".join([*lines, *screen.wrap(text, rest="", style=BOLD)])


def _one_line(mutant: Mutant, state: str, differ: Differ, screen: Screen) -> str:
    [edit] = mutant.edits
    line, _ = differ.position(edit.file, edit.start)
    about = f"{mutant.title} ({state})" if state else mutant.title
    return f"{screen.paint(f'{edit.file.path}:{line}: {about}')}  {screen.paint(mutant.id, DIM)}"


def _insights(result: Result, screen: Screen) -> Iterator[str]:
    for heading, items in insights_in_words(result):
        if len(items) > _MOST_ITEMS:
            items = [*items[:_MOST_ITEMS], f"and {len(items) - _MOST_ITEMS} more (see --html)"]
        yield screen.paint(f"{heading}:", BOLD)
        line = " "
        for item in (*(f"{item}," for item in items[:-1]), items[-1]):
            if len(line) + len(item) >= screen.width and line.strip():
                yield screen.paint(line)
                line = " "
            line += f" {item}"
        yield screen.paint(line)


def _skipped(result: Result, screen: Screen) -> Iterator[str]:
    for entry in result.entries:
        if entry.outcome.verdict is Verdict.IGNORED:
            state = verdict_in_words(entry).capitalize() if result.fix else "Skipped"
            yield from screen.wrap(f"{state} {entry.mutant.id}: {entry.outcome.detail}")


def _not_pinned(result: Result, screen: Screen) -> Iterator[str]:
    differ = Differ()
    if hunks := result.surviving_hunks:
        yield screen.paint("Every test still passes with these edits, each of which undoes a hunk:", BOLD)
    for entry in hunks[:_MOST_DIFFS]:
        yield from _diff(entry, differ, screen)
    if len(hunks) > _MOST_DIFFS:
        yield f"  and {len(hunks) - _MOST_DIFFS} more (see --html)"


def _survivors(result: Result, screen: Screen) -> Iterator[str]:
    """Past a screenful or two, each function gets fewer diffs, then only its heading, then only a count."""
    differ = Differ()
    functions, room = by_function(result, differ), _MOST_DIFFS
    is_long = len(functions) > 1 and sum(len(function.singly) for function in functions) > room
    for function in functions[:_MOST_FUNCTIONS]:
        yield screen.paint(f"{function.title}: {function.tally}", BOLD)
        if function.unreached:
            yield from screen.wrap(
                f"{function.path}:{function.lines[0]}: {function.about_unreached}", "  ", "    "
            )
        shown = function.singly[: min(room, _DIFFS_EACH) if is_long else None]
        room -= len(shown)
        for entry in shown:
            yield from _diff(entry, differ, screen)
        if shown and (more := len(function.singly) - len(shown)):
            yield f"  and {more} more"
        if shown or not is_long:
            yield ""
    if rest := functions[_MOST_FUNCTIONS:]:
        yield f"and {sum(function.survived for function in rest)} more in {counted(len(rest), 'function')}"
    if is_long or rest:
        yield ""
        yield from screen.wrap("`caughtby score FUNCTION` shows those of one function, and --html shows all.")


def _diff(entry: Entry, differ: Differ, screen: Screen) -> Iterator[str]:
    hunks = differ.hunks(entry.mutant)
    path, line = place(entry.mutant, hunks)
    yield f"  {screen.paint(f'{path}:{line}: {entry.outcome.verdict}')}  {screen.paint(entry.mutant.id, DIM)}"
    lines = diff_lines(hunks)
    for text in lines[:_MOST_DIFF_LINES]:
        yield "    " + screen.paint(text, {"-": RED, "+": GREEN}.get(text[0], DIM))
    if len(lines) > _MOST_DIFF_LINES:
        yield f"    ... {len(lines) - _MOST_DIFF_LINES} more lines"


def _scores(result: Result, screen: Screen) -> Iterator[str]:
    files = [score_row(path, counts) for path, counts in result.tallies_by_file().items()]
    rows = [SCORE_COLUMNS, *files, score_row("Total", tally(result.entries))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    room = min(widths[0], screen.width - sum(width + 2 for width in widths[1:]))
    for number, (name, *cells) in enumerate(rows):
        if len(name) > room:
            yield screen.paint(name)
            name = ""
        figures = "".join(cell.rjust(width + 2) for cell, width in zip(cells, widths[1:], strict=True))
        yield screen.paint(name.ljust(room) + figures, BOLD if number in (0, len(rows) - 1) else "")


def _problems(result: Result, screen: Screen) -> Iterator[str]:
    """New survivors have been shown as diffs, so their advice is given once."""
    new = [problem for problem in result.problems if problem.kind == "new survivor"]
    if new:
        yield from screen.wrap(
            f"The survivors above are not in {result.rules.baseline_file}.", "- ", style=RED
        )
        yield from screen.wrap("Add tests that fail on them, or record them with --update-baseline.", "  ")
    for problem in result.problems:
        if problem.kind != "new survivor":
            yield from screen.wrap(problem.headline, "- ", style=RED)
            yield from screen.wrap(problem.remedy, "  ")
