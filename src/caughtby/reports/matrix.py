"""The kill matrix as text: a row for each test function and a column for each mutant."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from caughtby.judge.result import Entry, Result
from caughtby.judge.suite import OTHER_KIND
from caughtby.reports.screen import BOLD, DIM, GREEN, RED, YELLOW, Screen
from caughtby.reports.words import names_of_tests, natural, printable, short_labels, verdict_in_words

_LETTERS = {"assertion": "a", "crash": "c", "timeout": "t"}
_STYLES = {".": DIM, "!": RED, "~": YELLOW}
_MEANINGS = {"a": "assertion", "c": "crash", "t": "timeout", "~": "some seeds only", "!": "false claim"}
_NAME_ROOM = 44  # what test names keep of the width before the columns are split into bands


def mark(entry: Entry, test: str, seeds: int) -> str:
    catch = entry.catches.get(test)
    if entry.claims.get(test) is False:
        return "!"
    if not catch:
        return "."
    if catch.seeds < seeds:
        return "~"
    return _LETTERS[catch.how].upper() if test in entry.claims else _LETTERS[catch.how]


class Matrix:
    def __init__(self, result: Result, screen: Screen) -> None:
        self._result, self._screen = result, screen
        self._names = {test: printable(name) for test, name in names_of_tests(result).items()}
        self._kinds = {test.id: test.kind for test in result.tests}
        self._short = short_labels(result.entries)
        self._entries = sorted(
            result.entries, key=lambda entry: natural(self._short.get(entry.mutant.id, ""))
        )
        numbers = {entry.mutant.id: str(number) for number, entry in enumerate(result.entries, 1)}
        self._labels = self._short or numbers
        self._label_width = max(map(len, self._labels.values()), default=0)
        self._marks_used: set[str] = set()

    def mutants(self) -> Iterator[str]:
        """The key to the columns, with each mutant's verdict."""
        entries, screen = self._entries, self._screen
        verdicts = [verdict_in_words(entry) for entry in entries]
        texts = [self._description(entry) for entry in entries]
        indent = " " * (self._label_width + 2)
        room = min(screen.width - len(indent) - max(map(len, verdicts)) - 2, max(map(len, texts)))
        for entry, text, verdict in zip(entries, texts, verdicts, strict=True):
            label = self._labels[entry.mutant.id].ljust(len(indent))
            first, *more = Screen(len(indent) + room).wrap(text, label, indent) or [label]
            style = GREEN if entry.outcome.verdict.detected else RED
            yield f"{first.ljust(len(indent) + room)}  {screen.paint(verdict, style)}"
            yield from more

    def grid(self) -> Iterator[str]:
        entries, width = self._entries, self._screen.width
        longest = max(map(len, self._names.values()), default=0) + 2
        across = longest + len(entries) * (self._label_width + 1) <= width
        step = self._label_width + 1 if across else 2
        most = (width - min(longest, _NAME_ROOM)) // step
        band_count = -(-len(entries) // most)
        size = -(-len(entries) // band_count)
        # Tests that catch nothing get a row only where the reader sees all mutants at once.
        every_row = band_count == 1 and not self._result.evidence.scope.partial and len(self._names) <= 40
        for start in range(0, len(entries), size):
            room = min(longest, width - size * step)
            yield from self._band(entries[start : start + size], room, step, every_row)
        if used := [f"{sign} {meaning}" for sign, meaning in _MEANINGS.items() if sign in self._marks_used]:
            claimed = "; a capital is a proved claim" if self._marks_used & set("ACT") else ""
            yield from self._screen.wrap(f"{', '.join(used)}{claimed}", style=DIM)

    def catch_rates(self) -> Iterator[str]:
        """For each test that draws its inputs, and any other whose catch proved to depend on the seed."""
        seeds = self._result.seed_count
        generated = {test.id for test in self._result.tests if test.generated or test.kind == "property"}
        for test, name in self._names.items():
            rates = [
                (entry.catches[test].seeds, self._labels[entry.mutant.id])
                for entry in self._entries
                if test in entry.catches and (test in generated or entry.catches[test].seeds < seeds)
            ]
            groups = groupby(sorted(rates, key=lambda rate: -rate[0]), key=lambda rate: rate[0])
            parts = [f"{count}/{seeds} {' '.join(label for _, label in group)}" for count, group in groups]
            if parts:
                yield from self._screen.wrap(f"{name}: {'; '.join(parts)}", "  ", "      ")

    def _description(self, entry: Entry) -> str:
        mutant = entry.mutant
        title = "" if mutant.title == mutant.id else mutant.title
        return (title or mutant.id) if self._short else ": ".join(filter(None, (mutant.id, title)))

    def _band(self, entries: Sequence[Entry], room: int, step: int, every_row: bool) -> Iterator[str]:
        paint, seeds = self._screen.paint, self._result.seed_count
        marked = {test for entry in entries for test in (*entry.catches, *entry.claims)}
        rows = [test for test in self._names if every_row or test in marked]
        if not marked:
            return
        labels = [self._labels[entry.mutant.id].rjust(self._label_width) for entry in entries]
        upright = [labels] if step > self._label_width else zip(*labels, strict=True)
        for line in upright:
            yield " " * room + paint("".join(part.rjust(step) for part in line), BOLD)
        has_kinds = any(self._kinds.get(test, OTHER_KIND) != OTHER_KIND for test in rows)
        for kind, tests in groupby(rows, key=lambda test: self._kinds.get(test, OTHER_KIND)):
            if has_kinds:
                yield paint(kind, BOLD)
            for test in tests:
                marks = [mark(entry, test, seeds) for entry in entries]
                self._marks_used.update(marks, "".join(marks).lower())
                cells = (" " * (step - 1) + paint(sign, _STYLES.get(sign, GREEN)) for sign in marks)
                yield f"  {_fit(self._names[test], room - 2)}{''.join(cells)}"
        yield ""


def _fit(name: str, room: int) -> str:
    """Both ends of a name tell it from its neighbours, so the middle goes."""
    if len(name) <= room:
        return name.ljust(room)
    head = (room - 2) // 2
    return f"{name[:head]}..{name[head + 2 - room :]}"
