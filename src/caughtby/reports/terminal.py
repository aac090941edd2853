"""The report on standard output."""

from collections.abc import Iterable, Iterator, Sequence

from caughtby.judge.result import Result, tally
from caughtby.judge.tally import counted
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Verdict
from caughtby.reports.chapters import chapter_lines
from caughtby.reports.diffs import Differ, diff_lines, place
from caughtby.reports.matrix import Matrix
from caughtby.reports.screen import BOLD, DIM, GREEN, RED, YELLOW, Screen
from caughtby.reports.words import SCORE_COLUMNS, insights_in_words, score_row

_MOST_DIFF_LINES = 12
_MOST_ITEMS = 20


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
    differ, lines = Differ(), []
    for mutant in mutants:
        [edit] = mutant.edits
        line, _ = differ.position(edit.file, edit.start)
        about = f"{mutant.title} (ignored)" if mutant.ignored else mutant.title
        lines.append(f"{screen.paint(f'{edit.file.path}:{line}: {about}')}  {screen.paint(mutant.id, DIM)}")
    ignored = sum(bool(mutant.ignored) for mutant in mutants)
    total = counted(len(mutants), "mutant") + (f", {ignored} of them ignored" if ignored else "")
    return "\n".join([*lines, screen.paint(f"{total}.", BOLD)])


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
            yield from screen.wrap(f"Skipped {entry.mutant.id}: {entry.outcome.detail}")


def _survivors(result: Result, screen: Screen) -> Iterator[str]:
    differ = Differ()
    for entry in result.survivors:
        if entry.known:
            continue
        hunks = differ.hunks(entry.mutant)
        path, line = place(entry.mutant, hunks)
        heading = screen.paint(f"{path}:{line}: {entry.outcome.verdict}", BOLD)
        yield f"{heading}  {screen.paint(entry.mutant.id, DIM)}"
        lines = diff_lines(hunks)
        for text in lines[:_MOST_DIFF_LINES]:
            yield "  " + screen.paint(text, {"-": RED, "+": GREEN}.get(text[0], DIM))
        if len(lines) > _MOST_DIFF_LINES:
            yield f"  ... {len(lines) - _MOST_DIFF_LINES} more lines"
        yield ""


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
