"""The flow of `caughtby merge`: the shards' reports, joined and judged as one run."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from caughtby.commands.score import conclude, with_baseline, with_stale
from caughtby.judge.claims import judge_check
from caughtby.judge.result import Result
from caughtby.judge.shards import join
from caughtby.model.errors import UsageError
from caughtby.project.settings import Settings
from caughtby.project.store import Store
from caughtby.reports.shard_file import read_part


def merge(
    settings: Settings, files: Sequence[Path], *, overrides: Sequence[str] = (), update_baseline: bool = False
) -> Result:
    """The shards' own rules hold, but for the settings named in `overrides`."""
    parts = [read_part(file) for file in files]
    evidence, rules = join(parts), parts[0].rules
    if evidence.scope.command == "check":
        if overrides or update_baseline:
            raise UsageError("These are shards of `check`, which has no score or baseline. Drop that flag.")
        return judge_check(evidence, rules)

    if "fail_under" in overrides:
        rules = replace(rules, fail_under=settings.fail_under)
    if "baseline" in overrides or update_baseline:
        if "baseline" not in overrides:
            settings = replace(settings, baseline=rules.baseline_file or settings.baseline)
        rules = with_baseline(
            replace(rules, baseline=(), baseline_file=""), settings, updating=update_baseline
        )
        with Store(settings.root, enabled=settings.cache) as store:
            rules = with_stale(rules, settings, store, evidence.scope, evidence.mutants)
    return conclude(evidence, rules, settings, update_baseline=update_baseline)
