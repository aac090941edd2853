"""What the processes of a search tell each other. Inputs travel as Python source, ready to become a test."""

from typing import Literal

from msgspec import Struct, field

Preamble = dict[str, str]  # by name, the import or definition that binds it; each after those that it needs
Types = dict[str, set[str]]  # of what the tests passed, by function and parameter


class Step(Struct, frozen=True):
    """`name = code`, or the statement `code` if there is no name."""

    name: str
    code: str
    kind: str = ""  # of the object that it makes; the key to `Recording.moves`
    options: tuple[tuple[str, str], ...] = ()  # keywords that the call leaves out, with values to try


Scenario = tuple[Step, ...]


class Seed(Struct, frozen=True):
    """Calls that share objects, in the order in which the tests made them."""

    steps: Scenario
    lines: dict[str, set[int]]  # of the source, by path
    invented: bool = False  # from a signature, as no test makes the call


class Recording(Struct):
    seeds: list[Seed] = []
    moves: dict[str, list[Step]] = {}  # what can be done with an object, which goes by `names.RECEIVER`
    preamble: Preamble = {}
    import_roots: list[str] = []  # relative to the project
    types: Types = {}
    networks: set[str] = set()  # the kinds of object that are torch modules


class FileVersions(Struct, frozen=True):
    path: str
    original: str
    mutated: str


class RecordOrder(Struct, frozen=True, tag=True):
    answer: str  # the file to write
    sources: list[str]
    test_files: list[str]
    changes: list[FileVersions]


class SearchOrder(Struct, frozen=True, tag=True):
    answer: str
    recording: str
    changes: list[FileVersions]
    budget: float
    seed: int
    patience: float  # CPU seconds before the mutant is taken to hang
    memory: int  # bytes
    fork: bool


class Check(Struct, frozen=True):
    """`assert {subject} {claim}`"""

    subject: str
    claim: str


class Line(Struct, frozen=True):
    """A step, with what the original did."""

    name: str
    code: str
    checks: tuple[Check, ...] = ()
    raises: str = ""  # the exception's class
    accident: bool = False  # no `raise` in the project meant it
    shown: str = ""

    def codes(self) -> list[str]:
        return [self.code, *(f"{check.subject} {check.claim}" for check in self.checks)]


class Script(Struct, frozen=True):
    preamble: Preamble
    lines: tuple[Line, ...]


class Finding(Struct, frozen=True):
    script: Script  # its last line shows the difference, by at most one check
    kind: Literal["result", "refusal", "accident"]  # the original returns, or raises on purpose, or not
    subject: str  # what differs; empty for how the last line ends
    original: str
    mutant: str
    breaks: bool  # the mutant raises, hangs or dies


class Effort(Struct):
    calls: int = 0  # recorded scenarios that the search started from
    invented: int = 0
    inputs: int = 0  # on which both versions ran
    reaching: int = 0  # of those, how many ran the changed code
    unsteady: int = 0  # differences that did not repeat
    refused: int = 0  # inputs dropped for reaching outside the process
    seconds: float = 0.0


class Search(Struct):
    effort: Effort = field(default_factory=Effort)
    finding: Finding | None = None
    finished: bool = False
    withheld: bool = False  # there was a finding, but its test would spell out a secret
