"""The flow of `caughtby check`: named mutants, through the engine, to a judged result."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from caughtby.commands.gather import Progress, gather
from caughtby.judge.claims import judge_check
from caughtby.judge.evidence import Evidence, Rules, Scope
from caughtby.judge.result import Result
from caughtby.model.errors import CannotJudge
from caughtby.model.mutant import Mutant
from caughtby.mutants.named.course import with_comment_kinds
from caughtby.mutants.named.load import load_named, select
from caughtby.project.settings import Settings
from caughtby.project.store import Store


def check(
    settings: Settings,
    names: Sequence[str] = (),
    *,
    progress: Progress | None = None,
    load: Callable[[Settings], list[Mutant]] = load_named,
) -> Result:
    """`names` selects mutants by their ids or unique leading parts; none means all."""

    def find_mutants() -> list[Mutant]:
        mutants = load(settings)
        if not mutants:
            raise CannotJudge(
                f"There are no named mutants in {settings.mutants}. Make one with `caughtby add NAME`, "
                "point --mutants at them, or run automatic ones with `caughtby score`."
            )
        return select(mutants, names) if names else mutants

    scope = Scope(command="check", seeds=seeds_of(settings), partial=bool(names))
    evidence, everything = run_named(settings, scope, find_mutants, progress)
    return judge_check(evidence, rules_for(settings, everything))


def run_named(
    settings: Settings, scope: Scope, find_mutants: Callable[[], Sequence[Mutant]], progress: Progress | None
) -> tuple[Evidence, Sequence[Mutant]]:
    """As `gather` does, with the kinds that comments give the tests."""
    with Store(settings.root, enabled=settings.cache) as store:
        evidence, everything = gather(settings, store, scope, find_mutants, progress)
    runs = tuple(replace(run, tests=with_comment_kinds(settings, run.tests)) for run in evidence.runs)
    return replace(evidence, runs=runs), everything


def seeds_of(settings: Settings) -> tuple[int, ...]:
    return tuple((settings.seed + step) % 2**32 for step in range(settings.seeds))


def rules_for(settings: Settings, mutants: Sequence[Mutant]) -> Rules:
    return Rules(require_kinds=settings.require_kinds, full_claims=any(mutant.comments for mutant in mutants))
