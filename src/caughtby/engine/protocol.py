"""The messages between the controller and the processes that run tests, one line of JSON each."""

import os
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from caughtby.model.outcome import Case

HITS = "__caughtby_hits__"  # the name, in builtins, of the table that probes write to
TABLE = ".caughtby-hits"  # its file, two folders above the copy
STEP = 2  # the mark that announces a module-level statement
SHARED = ""  # the scope of state that every test can see
Preload = Literal["", "collected", "done"]  # how far to follow the survey's imports before a fork
History = list[tuple[int, bytes]]  # a generator's state from each test's place on; empty while unseeded
FULL_DISK = 213  # a worker's exit code when it cannot write its journal


class Route(StrEnum):
    """The ways to run a mutant, from the fastest to the one that defines the truth."""

    SWAP = "swap"  # fork after collection, and replace the code of live functions
    IMPORT = "import"  # fork before the project is imported
    SPAWN = "spawn"  # start a new interpreter


class Site(Struct, frozen=True, kw_only=True):
    """Where and how one worker runs pytest."""

    root: str  # the user's project, which is only ever read
    outer: str  # pytest's rootdir: `root`, or a folder above it
    run: str  # this run's scratch folder
    pristine: str  # an unchanging copy of the project
    folder: str  # this worker's files
    tree: str  # this worker's copy of the project
    outer_tree: str  # what stands for `outer` around that
    temp: str
    probed: bool
    sources: tuple[str, ...]  # the files with probes
    package: tuple[str, ...]  # the files that Hypothesis takes constants from
    import_roots: tuple[str, ...]
    editable: bool  # Python would find the source in the user's tree by itself
    project_names: tuple[str, ...]  # top-level modules that must come from `tree`
    tests: tuple[str, ...]
    pytest_args: tuple[str, ...]
    seed: int
    plain_asserts: bool  # skip the rewriting that only explains a failure

    def relative(self, file: str | os.PathLike[str]) -> str:
        return os.path.normpath(file).removeprefix(self.tree + os.sep).replace(os.sep, "/")

    def real(self, path: str) -> str:
        """What a path in the surroundings of the copy stands for. Any other is left as it is."""
        if (path + os.sep).startswith(self.tree + os.sep) or not path.startswith(self.outer_tree + os.sep):
            return path
        return self.outer + path.removeprefix(self.outer_tree)

    @property
    def journal(self) -> str:
        return f"{self.folder}/journal"

    @property
    def output(self) -> str:
        return f"{self.folder}/output"

    @property
    def hits(self) -> str:
        return os.path.normpath(f"{self.tree}/../../{TABLE}")

    @property
    def imports(self) -> str:
        return f"{self.run}/imports"

    @property
    def recordings(self) -> str:
        return f"{self.run}/recordings"


class Swap(Struct, frozen=True):
    """New code, or new defaults, for the live functions that were defined at one place."""

    path: str
    name: str
    line: int
    code: bytes = b""  # marshalled
    defaults: bytes = b""  # marshalled {position or keyword: value}
    entry: int = -1  # the probe at the top of the original


class Redo(Struct, frozen=True):
    """A module-level statement to run again."""

    path: str
    code: bytes  # marshalled
    hidden: tuple[str, ...]  # names that the module did not have yet


class Change(Struct, frozen=True):
    """How to turn the imported original into the mutant."""

    swaps: tuple[Swap, ...] = ()
    redos: tuple[Redo, ...] = ()

    @property
    def paths(self) -> tuple[str, ...]:
        return (*(swap.path for swap in self.swaps), *(redo.path for redo in self.redos))


class Sprint(Struct, frozen=True):
    """One of several mutants that share a process."""

    change: Change
    tests: tuple[str, ...]


class Limits(Struct, frozen=True):
    """Seconds of work and of waiting that a test may take, each plus `factor` times its usual."""

    cpu: float
    idle: float
    factor: float = 0
    memory: int = 0  # bytes; 0 for no limit


class Job(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One run of pytest."""

    limits: Limits
    tests: tuple[str, ...] | None = None  # in this order; None for all, in pytest's order
    files: tuple[str, ...] = ()  # collect only these
    reimport: tuple[str, ...] = ()  # test files to import and collect again, after the swaps
    skip: tuple[str, ...] = ()
    tolerate: tuple[str, ...] = ()  # run these, but disregard their failures
    stop_at_first: bool = False
    recheck: int = 0  # run a failing test again if it is among this many first
    mutated: tuple[str, ...] = ()  # the files that are edited on disk
    new_constants: bool = False  # let Hypothesis draw on the edited files' constants too
    change: Change | None = None
    sprints: tuple[Sprint, ...] = ()
    replay: bool = False  # give property tests the examples that the survey recorded
    max_examples: int = 0  # cut the other property tests short after this many
    follow_draws: bool = False  # after a test that draws otherwise, also run the next ones (see chance.py)
    trace_each: bool = False  # tell what each test reaches, with one example for a property test
    may_die: bool = False  # record in a slower way, which outlasts the process
    survey: bool = False
    verbose: bool = False  # full tracebacks in the output, and shrunk examples
    args: tuple[str, ...] = ()  # more arguments for pytest
    usual: dict[str, float] | None = None  # seconds by test, "" for start-up; a server remembers them


class Trace(Struct, omit_defaults=True):
    """What some code did."""

    hits: set[int] = set()  # probes
    # file:PATH, dir:PATH, exists:PATH, module:PATH, env:NAME, code:PATH:LINE and defaults:PATH:LINE
    reads: set[str] = set()
    wrote: bool = False
    spawned: bool = False
    outside: bool = False  # used a port or a file that all workers share

    @property
    def marks(self) -> set[int | str]:
        return {*self.hits, *self.reads}

    def update(self, other: "Trace") -> None:
        self.hits |= other.hits
        self.reads |= other.reads
        self.wrote |= other.wrote
        self.spawned |= other.spawned
        self.outside |= other.outside


class Observed(Struct, omit_defaults=True):
    """One test, on the unmutated code."""

    case: Case
    trace: Trace
    sees: set[str] = set()  # scopes of state: SHARED, test files and wide fixtures
    changes: set[str] = set()  # the scopes it left changed
    memoises: bool = False  # it changed a functools cache
    replay_seconds: float | None = None  # None if its examples cannot be replayed
    is_function: bool = True
    chancy: bool = False  # it drew random numbers, started a thread or read a clock


class Namespace(Struct, omit_defaults=True):
    """A project module's global names, once the tests are collected."""

    name: str
    package: str
    modules: dict[str, str] = {}  # those bound to project modules, with their paths
    mutable: set[str] = set()  # those through which code could change something
    guarded: bool = False  # its import cannot be reasoned about, as when an error in it would be handled


class Survey(Struct):
    """The whole suite, on the unmutated code."""

    tests: list[Observed]
    startup: Trace  # everything outside the tests, other than `importing`
    startup_seconds: float  # of CPU time
    library_seconds: float = 0  # the part of that which went on importing libraries
    peak_memory: int = 0
    private: set[str] = set()  # test files that nothing else imports
    importing: dict[
        str, Trace
    ] = {}  # what importing a private test file did, where only its own tests can tell
    steps: dict[
        int, set[int]
    ] = {}  # the start-up hits of each module-level statement of the source, in order
    loose: set[int] = set()  # start-up hits that belong to none of them
    steering: set[int] = set()  # hits that may have set a variable for a library that was then imported
    namespaces: dict[str, Namespace] = {}
    selects_by_id: bool = False  # some of pytest's arguments are node ids
    has_plugins: bool = False  # pytest imports some of the project before any conftest file
    loaded: set[str] = set()  # project files imported before the first test
    modules: set[str] = set()  # project files imported at any time
    constants: str = ""  # a digest of what Hypothesis takes from the source
    libraries: list[str] = []  # imported files outside the project and the standard library
    strays: list[str] = []  # ways in which the source was reached other than through the copy

    def traces(self) -> list[Trace]:
        return [self.startup, *self.importing.values(), *(test.trace for test in self.tests)]


class Recordings(Struct):
    """Goes from the survey to the hosts."""

    private: set[str] = set()  # as in Survey
    examples: dict[str, tuple[bytes, list[tuple[bytes, bool]]]] = {}  # after a digest of the strategies
    generators: dict[str, History] = {}
    patterns: list[tuple[str, int]] = []  # regexes that the tests compiled, which each fork would do again
    steady: set[str] = set()  # tests in which chance plays no part that the survey could see


class Started(Struct, array_like=True):
    test: str


class Failed(Struct, tag=True):
    test: str
    how: Literal["assertion", "crash", "timeout"]
    message: str
    position: int = 0  # tests that ran before it
    steady: bool = False  # it failed again at once, or in a way that chance does not explain
    controlled: bool | None = None  # it passed on the original code in the same process; None if not tried
    at_import: bool = False
    in_teardown: bool = False  # which test gets the blame depends on which others run
    fatal: bool = False  # the session ended with it


class Sprinted(Struct, tag=True):
    passed: tuple[str, ...]
    failed: Failed | None  # only a failure that is both steady and controlled
    trace: Trace
    unfit: tuple[str, ...] = ()  # tests that cannot share a process


class Finished(Struct, tag=True, omit_defaults=True):
    status: int = 0  # pytest's exit code
    state: str = ""  # a digest of the changes that the passing tests left behind
    trace: Trace | None = None
    skipped: list[str] = []
    collected: list[str] = []  # only for a survey or a verbose job
    cut_short: list[str] = []
    added: list[str] = []  # tests that ran because of `follow_draws`
    diverged: bool = False  # a replay went differently, so it says nothing
    reshaped: bool = False  # a test file that was imported again failed, or gave other tests
    bypassed: bool = False  # code ran that the swaps should have replaced
    reached: dict[str, set[int]] = {}  # for `trace_each`
    survey: Survey | None = None


class Report(Struct, tag=True):
    failures: list[Failed]
    end: Finished | None  # None if the process died or was stopped
    trouble: str = ""  # the harness or pytest itself failed
    trace: Trace | None = None  # None if the copy has no probes
    sprinted: list[Sprinted] = []
    littered: bool = False  # it left files in the copy, or changed them


class Ready(Struct, tag=True):
    """A host has collected the tests."""

    tests: tuple[str, ...]
    refusal: str = ""  # why it cannot fork
    single_use: bool = False  # the project has hooks that undo its set-up when a session ends


class Fork(Struct, tag=True):
    """Asks the zygote for a server. A socket comes with it."""

    site: Site
    route: Route
    configured: bool  # on the import route, fork only once pytest has read its settings
    preload: Preload
