"""A mutant is an id and edited source, whatever made it."""

from collections.abc import Iterable

from msgspec import Struct


class SourceFile(Struct, frozen=True):
    """A project file as text with "\\n" line ends, and what it takes to write it back."""

    path: str  # relative to the project root, with forward slashes
    text: str
    encoding: str = "utf-8"
    newline: str = "\n"

    def encode(self, text: str) -> bytes:
        return text.replace("\n", self.newline).encode(self.encoding)


class Edit(Struct, frozen=True):
    """Put `text` in place of `file.text[start:end]`. A file that does not exist yet has empty text."""

    file: SourceFile
    start: int
    end: int
    text: str

    @property
    def mutated(self) -> str:
        return self.file.text[: self.start] + self.text + self.file.text[self.end :]

    @property
    def moves_lines(self) -> bool:
        return self.text.count("\n") != self.file.text.count("\n", self.start, self.end)

    @property
    def line(self) -> int:
        return self.file.text.count("\n", 0, self.start) + 1


def apply_edits(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Each is a start, an end and the text to put between them. They must not overlap."""
    pieces, done = [], 0
    for start, end, new in sorted(edits):
        pieces += [text[done:start], new]
        done = end
    return "".join(pieces) + text[done:]


class Mutant(Struct, frozen=True, kw_only=True):
    id: str
    edits: tuple[Edit, ...]  # at most one for each file; none if the mutant is broken
    title: str = ""
    # Empty for a named mutant. An automatic one has one edit, which lies within one statement.
    operator: str = ""

    broken: str = ""  # why it cannot run
    ignored: str = ""  # why it need not run

    patch: str = ""  # the file that holds a named mutant, relative to the project root
    pitfall: str = ""
    symptom: str = ""
    claims: tuple[str, ...] = ()  # names of the tests that are said to catch it
    comments: tuple[tuple[str, str], ...] = ()  # the claims made by `# CATCHES:`, each with its path:line
    required: bool = True  # a learner's own tests must catch it
    public: str = ""  # what a course lets a learner see in place of the title

    @property
    def named(self) -> bool:
        return not self.operator
