"""What `check` and `score` share: run this shard's mutants on each seed, and keep the evidence."""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from caughtby.engine.run import Engine
from caughtby.engine.run import Progress as Progress
from caughtby.judge.evidence import NOTHING_RAN, Evidence, Scope
from caughtby.judge.shards import deal, parse_shard
from caughtby.judge.suite import function_id
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Run
from caughtby.project.files import read_bytes
from caughtby.project.settings import Settings
from caughtby.project.store import Store, digest


def gather(
    settings: Settings,
    store: Store,
    scope: Scope,
    find_mutants: Callable[[], Sequence[Mutant]],
    progress: Progress | None,
) -> tuple[Evidence, Sequence[Mutant]]:
    """The evidence, and the mutants of all shards. They are found while the test processes start."""
    shard = parse_shard(settings.shard)

    def engine(seed: int) -> Engine:
        told = progress
        if progress and len(scope.seeds) > 1:
            told = lambda stage, done, total: progress(f"seed {seed}: {stage}", done, total)  # noqa: E731
        return Engine(replace(settings, seed=seed), store, matrix=scope.command == "check", progress=told)

    with engine(scope.seeds[0]) as first:
        everything = find_mutants()
        mutants = deal(everything, shard)
        runs = [first.run(mutants)] if mutants else [NOTHING_RAN] * len(scope.seeds)
    for seed in scope.seeds[len(runs) :]:
        with engine(seed) as later:
            runs.append(later.run(mutants))
    if shard:
        shard = replace(shard, origin=_origin(settings, everything, runs[0]))
    return Evidence(scope, mutants, tuple(runs), shard), everything


def _origin(settings: Settings, mutants: Sequence[Mutant], run: Run) -> dict[str, str]:
    """Nothing here may depend on the machine or on where the checkout lies."""

    def contents(paths: set[str]) -> list[str]:
        files = [settings.root / path for path in sorted(paths)]
        return [digest(read_bytes(file).splitlines()) for file in files if file.is_file()]

    edited = {edit.file.path for mutant in mutants for edit in mutant.edits}
    changes = [
        (
            mutant.id,
            mutant.claims,
            [(edit.file.path, edit.start, edit.end, edit.text) for edit in mutant.edits],
        )
        for mutant in mutants
    ]
    origin = {"source": digest(contents(edited | set(settings.source_files()))), "mutants": digest(changes)}
    if run.tests:  # an empty shard collects none
        names = sorted(function_id(case.id) for case in run.tests)
        files = {case.path for case in run.tests}
        conftests = {str(folder / "conftest.py") for file in files for folder in PurePosixPath(file).parents}
        origin["tests"] = digest(names, contents(files | conftests))
    return origin
