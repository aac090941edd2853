"""A process that holds one version of the project. It may hang or die, and is then replaced."""

import multiprocessing
import os
import random
import sys
import time
import warnings
from contextlib import suppress
from importlib import import_module
from importlib.machinery import SourceFileLoader
from typing import Any

import psutil
from msgspec import Struct

from caughtby.commands.explain.names import is_import
from caughtby.commands.explain.records import Preamble, Types
from caughtby.commands.explain.worker.argument_types import WrongType
from caughtby.commands.explain.worker.guard import Guard, Refused
from caughtby.commands.explain.worker.project import Project
from caughtby.commands.explain.worker.stage import Stage
from caughtby.worker.compat.inspection import stop_rewriting_assertions
from caughtby.worker.servers.meter import TICK, Meter
from caughtby.worker.servers.process import die_with_parent

_IMPORT_SECONDS = 60
_LATE_IMPORT_SECONDS = 10  # for a library that loads more of itself during a call
_IMPORTING = "importing"
_CLOCK_SHIFT = 400 * 86_400 + 4_321.5


class Version(Struct, frozen=True):
    tree: str
    texts: dict[str, str]  # of the changed files, by path
    preamble: Preamble
    types: Types
    memory: int
    fork: bool
    elsewhere: bool = False  # run as on another day, and if not forked, with other hashes


class Unusable(Exception):
    """The request failed in a way that says nothing of the code under test."""


class Outside(Unusable):
    """The guard stopped it."""


class Died(Exception):
    """The message says how."""


class Twin:
    def __init__(self, version: Version) -> None:
        self._version = version
        self._process: Any = None
        self._imported: set[str] = set()
        self.spent = 0.0  # seconds of work and sleep, imports aside

    def __enter__(self) -> Twin:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
            self._pipe.close()
        self._process, self._imported = None, set()

    def ask(self, preamble: Preamble, seconds: float, method: str, *args: object) -> Any:
        """Call a method of the twin's `Stage`. Importing does not count against `seconds`."""
        if self._process is None:
            self._start()
        imports = {name: text for name, text in preamble.items() if is_import(text)}
        if not self._imported.issuperset(imports.values()):
            try:
                self._exchange(_IMPORT_SECONDS, "prepare", (imports,))
            except Died:
                raise Unusable from None
            self._imported.update(imports.values())
        return self._exchange(seconds, method, args)

    def _start(self) -> None:
        context: Any = multiprocessing.get_context("fork" if self._version.fork else "spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(self._version, theirs))
        hashing = os.environ.get("PYTHONHASHSEED", "random")
        os.environ["PYTHONHASHSEED"] = "random" if self._version.elsewhere else hashing
        self._process.start()
        os.environ["PYTHONHASHSEED"] = hashing
        theirs.close()
        self._exchange(_IMPORT_SECONDS, "prepare", ({},))

    def _exchange(self, seconds: float, method: str, args: tuple[object, ...]) -> Any:
        try:
            self._pipe.send((method, args))
            asleep = self._await(seconds)
            if (reply := self._pipe.recv()) == _IMPORTING:
                asleep = self._await(seconds + _LATE_IMPORT_SECONDS)
                reply = self._pipe.recv()
            answer, work, imported = reply
        except EOFError, OSError, psutil.Error:
            self.close()
            raise Died("ends the process") from None
        self.spent += (work + asleep) * (method != "prepare" and not imported)
        for name in imported if self._version.fork else ():
            # Torch loads much of itself on first use, and each new twin would do so again.
            if name.partition(".")[0] in sys.modules:
                with suppress(Exception):
                    import_module(name)
        if isinstance(answer, Unusable):
            raise answer
        return answer

    def _await(self, seconds: float) -> float:
        """Counts work and sleep, never waiting for a core. Returns the sleep."""
        if self._pipe.poll(TICK):
            return 0
        meter = Meter(self._process.pid)
        while not self._pipe.poll(TICK):
            meter.read()
            if max(meter.cpu, meter.idle) > seconds:
                self.spent += seconds
                self.close()
                raise Died(f"still running after {seconds:.1f} s")
        return meter.idle


def _serve(version: Version, pipe: Any) -> None:
    project = Project(version.tree, version.texts)
    _isolate(version)
    _load(version, project)
    stage, guard = Stage(project, version.preamble, version.types), Guard()
    may_announce = False

    def announce_import(event: str, args: tuple[Any, ...]) -> None:
        nonlocal may_announce
        if may_announce and event == "import" and _is_part_of_a_library(args[0], project):
            may_announce = False
            pipe.send(_IMPORTING)

    sys.addaudithook(announce_import)
    while True:
        method, args = pipe.recv()
        may_announce = method != "prepare"
        guard.armed, guard.tripped, began = method != "prepare", False, time.process_time()
        loaded = len(sys.modules)
        try:
            answer = getattr(stage, method)(*args)
        except (Exception, Refused, WrongType) as error:
            answer = Unusable(type(error).__name__)
        guard.armed = may_announce = False
        stage.tear_down()
        new = list(sys.modules.items())[loaded:] if len(sys.modules) > loaded else []
        libraries = [name for name, module in new if not project.path_of_module(module)]
        answer = Outside() if guard.tripped else None if isinstance(answer, dict) else answer
        pipe.send((answer, time.process_time() - began, libraries))


def _is_part_of_a_library(name: str, project: Project) -> bool:
    package = sys.modules.get(name.partition(".")[0])
    return package is not None and not project.path_of_module(package)


def _isolate(version: Version) -> None:
    die_with_parent()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    sys.stdout = sys.stderr = open(nowhere, "w")  # noqa: SIM115 - for the life of the process
    sys.dont_write_bytecode = True
    warnings.simplefilter("ignore")
    with suppress(ImportError, ValueError, OSError):
        import resource

        if version.fork:  # a new interpreter has yet to map its libraries
            limit = psutil.Process().memory_info().vms + version.memory
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    # Forks would otherwise share their luck, and chance would look like a steady result.
    random.seed()
    for library in ("numpy.random", "torch"):
        with suppress(KeyError, AttributeError):
            sys.modules[library].seed()
    for name in ("time", "monotonic") if version.elsewhere else ():
        setattr(time, name, lambda clock=getattr(time, name): clock() + _CLOCK_SHIFT)  # noqa: B008


def _load(version: Version, project: Project) -> None:
    """Forget the project's modules, and have the changed files imported from this version's text."""
    for name in project.modules():
        del sys.modules[name]
    texts = {filename: version.texts[path] for filename, path in project.filenames.items()}
    loader: Any = SourceFileLoader
    get_code = loader.get_code

    def get_our_code(self: SourceFileLoader, name: str) -> object:
        if (filename := os.path.normpath(self.path)) in texts:
            return compile(texts[filename], filename, "exec", dont_inherit=True)
        return get_code(self, name)

    loader.get_code = get_our_code
    stop_rewriting_assertions()
