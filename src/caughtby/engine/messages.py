"""What the controller and the worker processes say to each other, one line of JSON each."""

import os
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from caughtby.model.mutant import SourceFile
from caughtby.model.outcome import Case

HITS = "__caughtby_hits__"  # the name, in builtins, of the table that probes write to
COMPARER = "__caughtby_compare__"  # likewise, of what compares values
FULL_DISK = 213  # a job's exit code when it cannot write its journal
# Which property tests get the examples that they had in the survey. A self-contained strategy calls nothing
# that could read what a mutant has changed.
Replay = Literal["none", "self-contained", "all"]
ForkPoint = Literal["start", "configured", "collected"]  # how far pytest gets before each job's fork


class Route(StrEnum):
    """How a job's process starts, from the fastest way to the plainest."""

    SWAP = "swap"  # fork after collection, and replace the code of live functions
    IMPORT = "import"  # fork before the project is imported
    SPAWN = "spawn"  # start a new interpreter


class View(Struct, frozen=True, kw_only=True):
    """How jobs see the repository, and what keeps them from changing it."""

    overlay: bool  # a mount namespace shows it at its own path
    landlock: bool
    copy_of: str = ""  # each server copies this folder, and uses that in place of the repository
    places: tuple[str, ...] = ()  # other folders that get an overlay
    environments: tuple[str, ...] = ()  # what a copy lacks, and an overlay has to show in it
    writable: tuple[str, ...] = ()  # paths outside the repository that jobs may really change


class RunFolder(Struct, frozen=True):
    """The scratch files of one run, outside the repository."""

    path: str

    @property
    def snapshot(self) -> str:
        """The project's Python files as the run found them. This and the next two are layers of files."""
        return f"{self.path}/snapshot"

    @property
    def probes(self) -> str:
        return f"{self.path}/probes"

    @property
    def bytecode(self) -> str:
        return f"{self.path}/bytecode"

    @property
    def suite(self) -> str:
        return f"{self.path}/suite"

    @property
    def exchange(self) -> str:
        """The only folder here that every job may write to."""
        return f"{self.path}/exchange"

    @property
    def hits(self) -> str:
        return f"{self.exchange}/hits"

    @property
    def imports(self) -> str:
        return f"{self.exchange}/imports"


class Site(Struct, frozen=True, kw_only=True):
    """Where and how one server runs pytest."""

    run: RunFolder
    folder: str  # this server's own files
    view: View
    repository: str  # the user's, which is only ever read
    root: str  # the user's project, within that
    probed: bool
    sources: tuple[str, ...]
    package: tuple[str, ...]  # the files that Hypothesis takes constants from
    import_roots: tuple[str, ...]
    project_names: tuple[str, ...]  # the top-level modules of the source
    pytest_args: tuple[str, ...]
    seed: int
    explain_assertions: bool

    @property
    def is_moved(self) -> bool:
        """Whether the tests see the project at another path than the user does."""
        return bool(self.view.copy_of) and not self.view.overlay

    @property
    def copy(self) -> str:
        return os.path.join(self.folder, "in", os.path.basename(self.repository))

    @property
    def top(self) -> str:
        """The repository, as the tests see it."""
        return self.copy if self.is_moved else self.repository

    @property
    def tree(self) -> str:
        """The project, as the tests see it."""
        return self.top + self.root.removeprefix(self.repository)

    @property
    def snapshot(self) -> str:
        """The project, in the run's snapshot."""
        return self.run.snapshot + self.root.removeprefix(self.repository)

    @property
    def temp(self) -> str:
        return os.path.join(self.folder, "tmp")

    @property
    def journal(self) -> str:
        return f"{self.folder}/journal"

    @property
    def output(self) -> str:
        return f"{self.folder}/output"

    def relative(self, file: str | os.PathLike[str]) -> str:
        return os.path.normpath(file).removeprefix(self.tree + os.sep).replace(os.sep, "/")


class Swap(Struct, frozen=True, array_like=True):
    """An edit that can be made to live functions. Offsets are in the text of the unedited file."""

    path: str
    start: int
    end: int
    text: str
    probe: int  # of a statement that runs whenever the edit can matter
    offset: int  # of that statement
    span: tuple[int, int]  # the lines of the outermost function
    classes: tuple[str, ...]  # around that function
    functions: tuple[tuple[str, int], ...]  # around the statement: names and first lines, outermost first
    defaults: bytes = b""  # for the outermost: marshalled {position or keyword: value}


class Limits(Struct, frozen=True):
    """Seconds of work and of waiting that a test may take, each plus `factor` times its usual."""

    cpu: float
    idle: float
    factor: float = 0
    memory: int = 0  # bytes for the whole job, as is the next; 0 for no limit
    written: int = 0


# Jobs. Each is one pytest session in a process of its own.


class Job(Struct, frozen=True, kw_only=True, omit_defaults=True, tag=True):
    limits: Limits
    edits: dict[str, bytes] = {}  # files to put in the project first
    tolerate: tuple[str, ...] = ()  # tests whose failures do not count
    replay: Replay = "none"


class SurveyJob(Job, frozen=True, kw_only=True):
    """Run the whole suite unmutated, and describe each test."""


class Comparison(Struct, frozen=True):
    """An expression, and what mutants make of it."""

    names: tuple[str, ...]  # of its variables
    original: str
    mutants: dict[int, str]  # by the number that is hit when one gives another value
    is_condition: bool  # only its truth matters


class SuiteJob(Job, frozen=True, kw_only=True):
    """Run the whole suite in order."""

    stop_at_first: bool = False
    skip: tuple[str, ...] = ()
    new_constants: bool = False  # let Hypothesis draw on the edited files' constants too
    swaps: tuple[Swap, ...] = ()
    sources: dict[str, SourceFile] = {}  # those of the swaps, unedited
    comparisons: list[Comparison] = []  # that the swaps call for, by index


class OneTestJob(Job, frozen=True, kw_only=True):
    """Run one test, and collect only its file if that is still to do."""

    test: str
    file: str
    swaps: tuple[Swap, ...] = ()
    sources: dict[str, SourceFile] = {}


class Selection(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Which tests a fork runs, in the suite's order. A test is known by its place in that."""

    # Those that reach the mutant; those and any between them; or all from the first of them on.
    span: Literal["reaching", "between", "rest"] = "reaching"
    most: int | None = None  # of those that reach it
    only: int = -1  # this one instead, which failed after others were left out or cut short
    is_brief: bool = False  # property tests get only their first few examples


class Trial(Struct):
    """Mutants that the same tests reach."""

    reaching: tuple[int, ...]
    selection: Selection
    swaps: dict[str, Swap]  # by mutant


class TrialsJob(Job, frozen=True, kw_only=True):
    """Run the suite in order and unmutated. For each mutant, a fork goes on from there with it swapped in."""

    trials: list[Trial]
    sources: dict[str, SourceFile]
    fork_limits: Limits  # tighter, so that a fork which hangs does not take the job along


class CustomJob(Job, frozen=True, kw_only=True):
    """Run pytest for a command that wants more than a verdict."""

    tests: tuple[str, ...] | None = None
    files: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    verbose: bool = False  # full tracebacks in the output, and shrunk examples


class PlainJob(Job, frozen=True, kw_only=True):
    """Run `python -m pytest` for the audit, with only our seeds and a note of each test."""

    stop_at_first: bool = False
    skip: tuple[str, ...] = ()
    new_constants: bool = False


class BareJob(Job, frozen=True, kw_only=True):
    """Run `python -m pytest` as the user would. Only its exit code and output tell how it went."""

    variables: dict[str, str | None]  # to set or remove


AnyJob = SurveyJob | SuiteJob | OneTestJob | TrialsJob | CustomJob | PlainJob | BareJob


# What the survey finds.


class Observed(Struct, omit_defaults=True):
    """One test, on the unmutated code."""

    case: Case
    hits: list[int] = []
    fixtures: list[str] = []  # those that outlive a test
    cost: float = 0  # seconds, with its examples replayed and those fixtures set up already
    writes: list[str] = []  # files that it changed, other than in its own temporary folder
    spawns: bool = False  # it starts a process
    uses_port: bool = False  # one that it did not let the system choose


Examples = tuple[bytes, list[tuple[bytes, bool]]]  # a digest of the strategies, and what they drew


class Survey(Struct, kw_only=True):
    """The whole suite, on the unmutated code."""

    tests: list[Observed] = []
    on_import: set[int] = set()  # hits on import, in collection and after the last test
    by_fixture: dict[str, set[int]] = {}
    startup_seconds: float = 0  # of CPU time, up to the first test
    library_seconds: float = 0  # the part of that which went on importing libraries
    suite_seconds: float = 0  # from the first test to the last
    working_seconds: float = 0  # the part of that which was not spent asleep
    has_plugins: bool = False  # pytest imports some of the project before any conftest file
    imported: set[str] = set()  # source files
    scripts: set[str] = set()  # source files that a command named; a script runs with no probes
    read_as_text: set[str] = set()  # source files that were copied or compiled, say
    source_was_used: bool = False  # as a script is: read as text, or named in a command
    lookalikes: list[str] = []  # imported files, outside the project, that are named like the source
    escapes: list[str] = []  # ways in which the source was reached other than through the copy
    writes: set[str] = set()  # files changed outside any test
    inspected: set[tuple[str, int]] = set()  # functions whose defaults were read, by file and first line
    examples: dict[str, Examples] = {}
    patterns: list[tuple[str, int]] = []  # regexes that the tests compiled, which each fork would do again
    peak_memory: int = 0
    written: int = 0


class Suite(Struct, kw_only=True):
    """What every server needs to know of the survey."""

    seconds: dict[str, float] = {}  # by test, in order
    generated: set[int] = set()  # the places of property tests
    files: set[str] = set()  # that hold tests
    startup_seconds: dict[Route, float] = {}
    examples: dict[str, Examples] = {}
    patterns: list[tuple[str, int]] = []
    open_folders: list[str] = []  # outside the repository: those in which the unmutated tests write


# What a job writes in its journal.


class Started(Struct, array_like=True):
    test: str


class Failed(Struct, tag=True):
    test: str  # empty outside any test
    how: Literal["assertion", "crash", "timeout"]
    message: str
    repeated: bool = False  # it failed again at once, or in a way that chance does not explain
    at_import: bool = False
    fatal: bool = False  # the session ended with it


class Ending(Struct, omit_defaults=True):
    """How a fork's tests went."""

    failed: Failed | None = None  # the first to do so
    at: int = -1  # its place
    trouble: str = ""  # why the fork says nothing
    ran_in: list[int] = []  # the tests in which the mutant ran, if the fork ran the rest of the suite
    read_source: bool = False  # lines of the edited file were looked up
    seconds: float = 0


Step = Selection | Literal["caught", "passed", "control failed", "doubt"]


class Tried(Struct, tag=True):
    """One fork with a mutant. The server passes it on at once."""

    mutant: str
    ending: Ending
    control: Ending  # of a fork with the original code
    step: Step  # what they prove, or the tests for another fork
    is_sharing: bool  # the forks had threads, processes, sockets or open files in common


class Finished(Struct, tag=True, omit_defaults=True):
    status: int = 0  # pytest's exit code
    trouble: str = ""  # caughtby itself failed
    diverged: bool = False  # a replay went differently, so the job says nothing
    ran_in: dict[int, list[int]] = {}  # by probe: the places of the tests in which a swap ran
    reads: list[str] = []  # files outside the repository and the libraries
    notes: list[str] = []
    survey: Survey | None = None


# What a server answers.


class Report(Struct, tag=True):
    failures: list[Failed] = []
    end: Finished | None = None  # None if the process died or was stopped
    trouble: str = ""  # caughtby itself failed, so nothing here counts
    output: str = ""  # the end of what pytest printed, if that may be wanted
    last: bool = False  # the server cannot take another job

    @property
    def passed(self) -> bool:
        return bool(self.end and not (self.failures or self.trouble or self.end.status or self.end.diverged))


class Ready(Struct, tag=True):
    """A server can take jobs, unless it refuses."""

    refusal: str = ""


class ServerRequest(Struct, tag=True):
    """Asks the zygote for a server. A socket comes with it."""

    site: Site
    fork_at: ForkPoint
    preload: bool  # wait for the end of the survey, and have the libraries that it imported
