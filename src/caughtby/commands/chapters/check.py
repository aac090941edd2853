"""The flow of `caughtby check` over chapters: each runs as its own project, and they are judged as one."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from caughtby.commands.chapters.declared import choose
from caughtby.commands.chapters.needs import Needs
from caughtby.commands.chapters.running import ChapterJob, run_all
from caughtby.commands.check import rules_for, seeds_of
from caughtby.commands.gather import Progress
from caughtby.engine.processes.cores import cores
from caughtby.judge import chapters as joining
from caughtby.judge.claims import judge_check
from caughtby.judge.evidence import Evidence, Scope
from caughtby.judge.result import Result
from caughtby.judge.shards import deal, parse_shard
from caughtby.model.errors import CannotJudge, CaughtbyError
from caughtby.model.mutant import Mutant
from caughtby.mutants.named.course import with_import_roots
from caughtby.mutants.named.load import load_named, select
from caughtby.project.git import changed_files
from caughtby.project.settings import Settings
from caughtby.project.store import digest

_Mutants = Mapping[str, Sequence[Mutant]]  # by chapter


def check_chapters(
    settings: Settings, chapters: dict[str, Settings], names: Sequence[str], progress: Progress
) -> Result:
    """Each of `names` is a chapter, or a mutant as in `CHAPTER/s01`."""
    shard = parse_shard(settings.shard)
    names = [name.strip().rstrip("/") for name in names]
    wanted = choose(chapters, settings.chapter)
    if (named := {name.partition("/")[0] for name in names}) and named <= wanted.keys():
        wanted = {name: chapter for name, chapter in wanted.items() if name in named}
    chapters = chapters | {name: with_import_roots(chapter) for name, chapter in wanted.items()}
    loaded = {name: load_named(chapters[name]) for name in wanted}
    if not any(loaded.values()):
        raise CannotJudge(
            f"There are no named mutants in {settings.mutants}. Make one with `caughtby add NAME`."
        )
    mutants, needs = _select(loaded, names), Needs(settings, chapters, loaded)
    if settings.since:
        changed = changed_files(settings.root, settings.since) - _reports(settings)
        mutants = {name: chosen for name, chosen in mutants.items() if needs.affected(name, changed)}

    partial = any(len(chosen) < len(loaded[name]) for name, chosen in mutants.items())
    scope = Scope(
        command="check",
        seeds=seeds_of(settings),
        since=settings.since,
        partial=partial,
        chapters=tuple(mutants),
    )
    if shard:
        shard = replace(shard, origin=_origin(settings, mutants, needs))
    dealt = {name: mutants[name] for name in deal(list(mutants), shard)}
    jobs = {name: ChapterJob(chapters[name], chosen) for name, chosen in dealt.items()}
    parts = run_all(jobs, settings.jobs or cores(), progress)
    failures = [part for part in parts.values() if isinstance(part, CaughtbyError)]
    if failures and len(failures) == len(parts):
        raise type(failures[0])(f"Chapter {next(iter(parts))}: {failures[0]}")
    evidence = {
        name: part
        if isinstance(part, Evidence)
        else joining.not_run(scope, dealt[name], f"Chapter {name}: {part}")
        for name, part in parts.items()
    }
    everything = [mutant for chosen in loaded.values() for mutant in chosen]
    return judge_check(joining.join(scope, evidence, shard), rules_for(settings, everything))


def _select(loaded: _Mutants, names: Sequence[str]) -> _Mutants:
    ids = [name for name in names if name not in loaded]
    everything = [replace(mutant, id=f"{name}/{mutant.id}") for name in loaded for mutant in loaded[name]]
    picked = {mutant.id for mutant in select(everything, ids)} if ids else set()
    chosen = {
        name: [mutant for mutant in mutants if not names or name in names or f"{name}/{mutant.id}" in picked]
        for name, mutants in loaded.items()
    }
    return {name: mutants for name, mutants in chosen.items() if mutants}


def _reports(settings: Settings) -> set[str]:
    return {settings.json, settings.html, settings.junit, settings.markdown}


def _origin(settings: Settings, mutants: _Mutants, needs: Needs) -> dict[str, str]:
    edits = [
        (name, mutant.id, mutant.claims, [edit.mutated for edit in mutant.edits])
        for name, chosen in mutants.items()
        for mutant in chosen
    ]
    code = sorted({path for name in mutants for path in needs.of(name) or () if path.endswith(".py")})
    contents = [digest((settings.root / path).read_bytes().splitlines()) for path in code]
    return {"mutants": digest(edits), "source or tests": digest(contents)}
