"""The flow of `caughtby score`: automatic mutants, through the engine, to a judged result."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import UNSET, Struct
from msgspec.structs import replace

from caughtby.commands.gather import Progress, gather
from caughtby.judge.evidence import Evidence, Rules, Scope
from caughtby.judge.gate import judge_score, next_baseline
from caughtby.judge.result import Result
from caughtby.judge.shards import deal, parse_shard
from caughtby.judge.tally import some
from caughtby.model.errors import CannotJudge, UsageError
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Verdict
from caughtby.mutants.automatic.accepted import read_accepted
from caughtby.mutants.automatic.choosing import choose
from caughtby.mutants.automatic.generate import all_ids, generate
from caughtby.mutants.automatic.ids import path_of
from caughtby.project.layout import is_within, walk
from caughtby.project.settings import Settings
from caughtby.project.store import Store
from caughtby.reports.baseline import read_baseline, write_baseline
from caughtby.reports.destinations import check_destinations

_SURVIVORS = "survivors"  # the cache's key for the mutants that survived when they last ran


class Choice(Struct, frozen=True):
    """Which mutants the command line asks for, beyond the settings."""

    names: Sequence[str]
    only_survivors: bool
    tell: Callable[[str], object]  # hears what is left out though nobody asked for that


def list_mutants(settings: Settings, choice: Choice) -> list[Mutant]:
    with Store(settings.root, enabled=settings.cache) as store:
        return list(deal(_chosen(settings, store, choice), parse_shard(settings.shard)))


def score(
    settings: Settings,
    choice: Choice,
    *,
    update_baseline: bool = False,
    progress: Progress | None = None,
) -> Result:
    if update_baseline and settings.shard:
        raise UsageError("One shard cannot update the baseline. Give --update-baseline to `caughtby merge`.")
    rules = Rules(
        fail_under=settings.fail_under,
        accepted=read_accepted(settings.root / settings.accepted) if settings.accepted else {},
        accepted_file=settings.accepted,
        fail_under_by_path=_thresholds(settings) or UNSET,
    )
    rules = with_baseline(rules, settings, updating=update_baseline)
    scope = Scope(
        command="score",
        seeds=(settings.seed,),
        files=tuple(settings.source_files()),
        since=settings.since,
    )
    with Store(settings.root, enabled=settings.cache) as store:
        evidence, everything = gather(
            settings, store, scope, partial(_chosen, settings, store, choice), progress
        )
        rules = with_stale(rules, settings, store, scope, everything)
        result = conclude(evidence, rules, settings, update_baseline=update_baseline)
        _remember_survivors(store, result)
    return result


def _chosen(settings: Settings, store: Store, choice: Choice) -> list[Mutant]:
    generated: list[str] = []
    mutants = generate(settings, store, generated)
    if generated:
        choice.tell(
            f"Migrations and generated files are not mutated: {some(generated)}. "
            "To mutate one, name it in `source`."
        )
    if not mutants and not settings.since:
        where = ", ".join(settings.source)
        raise CannotJudge(f"Found nothing to mutate in {where}. Point --source at the code under test.")
    mutants = choose(mutants, choice.names, settings.root)
    if not choice.only_survivors:
        return mutants
    if (survivors := store.get(_SURVIVORS, set[str])) is None:
        raise UsageError("The cache knows of no earlier run. Run `caughtby score` without --survivors first.")
    if not (mutants := [mutant for mutant in mutants if mutant.id in survivors]):
        raise CannotJudge("None of these mutants survived when it last ran. Run without --survivors.")
    return mutants


def _thresholds(settings: Settings) -> dict[str, float]:
    """A misspelt path must not pass for ever."""
    for path in settings.fail_under_by_path:
        if not any(is_within(file, path) for file, _ in walk(settings.root)):
            raise UsageError(f"fail-under-by-path names {path}, which is not in {settings.root}. Correct it.")
    return settings.fail_under_by_path


def _remember_survivors(store: Store, result: Result) -> None:
    settled = {entry.mutant.id for entry in result.entries if entry.outcome.verdict is not Verdict.UNDECIDED}
    earlier = (store.get(_SURVIVORS, set[str]) or set()) - settled
    store.put(_SURVIVORS, earlier | {entry.mutant.id for entry in result.survivors})


def with_baseline(rules: Rules, settings: Settings, *, updating: bool) -> Rules:
    if not settings.baseline:
        if updating:
            raise UsageError("--update-baseline needs a file. Name it with --baseline FILE.")
        return rules
    file = settings.root / settings.baseline
    if not file.exists() and not updating:
        raise UsageError(f"The baseline {settings.baseline} does not exist. Make it with --update-baseline.")
    known = read_baseline(file) if file.exists() else ()
    if updating:
        check_destinations(settings, update_baseline=True)
    return replace(rules, baseline=known, baseline_file=settings.baseline)


def with_stale(
    rules: Rules, settings: Settings, store: Store, scope: Scope, mutants: Sequence[Mutant]
) -> Rules:
    """Find the entries that name no mutant. Outside this run's source, only those whose file is gone."""
    unseen = {*rules.accepted, *rules.baseline}.difference(mutant.id for mutant in mutants)
    files = set(scope.files)
    doubtful = {entry for entry in unseen if path_of(entry) in files}
    gone = {entry for entry in unseen - doubtful if not (settings.root / path_of(entry)).is_file()}
    if doubtful:
        doubtful -= all_ids(replace(settings, source=tuple(sorted(set(map(path_of, doubtful))))), store)
    return replace(rules, stale=tuple(sorted(doubtful | gone)))


def conclude(evidence: Evidence, rules: Rules, settings: Settings, *, update_baseline: bool) -> Result:
    result = judge_score(evidence, rules)
    if not update_baseline:
        return result
    known = next_baseline(result)
    write_baseline(settings.root / rules.baseline_file, known)
    added, removed = len(set(known) - set(rules.baseline)), len(set(rules.baseline) - set(known))
    result = judge_score(evidence, replace(rules, baseline=known))
    note = f"Updated {rules.baseline_file}: {added} added, {removed} removed, {len(known)} in all."
    return replace(result, notes=(*result.notes, note))
