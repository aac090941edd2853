"""Dealing mutants out to shards, and putting the shards together again."""

from collections.abc import Sequence
from itertools import chain, islice, zip_longest

from msgspec import Struct

from caughtby.judge.evidence import Evidence, Rules, Shard
from caughtby.model.errors import UsageError
from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Run


class Part(Struct, frozen=True):
    """A shard's result, as read from its file."""

    file: str
    shard: Shard
    evidence: Evidence
    rules: Rules


def parse_shard(text: str) -> Shard | None:
    if not text:
        return None
    number, count = map(int, text.split("/"))
    if not 1 <= number <= count:
        raise UsageError(f"There is no shard {text}. Write K/N with K from 1 to N, such as 1/4.")
    return Shard(number, count)


def deal[T](items: Sequence[T], shard: Shard | None) -> tuple[T, ...]:
    """In turn, like cards: neighbours cost about the same, so the shards take about as long."""
    return tuple(items[shard.number - 1 :: shard.count] if shard else items)


def join(parts: Sequence[Part]) -> Evidence:
    _refuse_foreign(parts)
    _refuse_doubled_or_missing(parts)
    shards = [part.evidence for part in sorted(parts, key=lambda part: part.shard.number)]
    rounds = zip_longest(*(shard.mutants for shard in shards))
    mutants = tuple(mutant for mutant in chain.from_iterable(rounds) if mutant)
    by_seed = zip(*(shard.runs for shard in shards), strict=True)
    return Evidence(shards[0].scope, mutants, tuple(join_runs(runs, mutants) for runs in by_seed))


def _refuse_foreign(parts: Sequence[Part]) -> None:
    first_seen: dict[str, tuple[object, str]] = {}
    for part in parts:
        facts = {"command": part.evidence.scope.command, "number of shards": part.shard.count}
        for what, value in (facts | part.shard.origin).items():
            expected, file = first_seen.setdefault(what, (value, part.file))
            if value != expected:
                raise UsageError(
                    f"{part.file} and {file} are from different runs: they differ in their {what}. "
                    "Run every shard on one commit with the same settings."
                )


def _refuse_doubled_or_missing(parts: Sequence[Part]) -> None:
    files: dict[int, str] = {}
    for part in parts:
        if part.shard.number in files:
            both = f"{files[part.shard.number]} and {part.file}"
            raise UsageError(f"Shard {part.shard} is given twice: {both}. Give each shard once.")
        files[part.shard.number] = part.file
    count = parts[0].shard.count
    if len(files) < count:
        missing = (f"{number}/{count}" for number in range(1, count + 1) if number not in files)
        more = " and more" if count - len(files) > 10 else ""
        listed = ", ".join(islice(missing, 10))
        raise UsageError(f"Missing shard {listed}{more}. Give the --json file of every shard.")


def join_runs(runs: Sequence[Run], mutants: Sequence[Mutant]) -> Run:
    outcomes = {mutant: outcome for run in runs for mutant, outcome in run.outcomes.items()}
    order = {mutant.id: index for index, mutant in enumerate(mutants)}
    disagreements = (found for run in runs for found in run.disagreements)
    return Run(
        tests=tuple({case.id: case for run in runs for case in run.tests}.values()),
        outcomes={mutant: outcomes[mutant] for mutant in order},
        flaky=tuple(dict.fromkeys(test for run in runs for test in run.flaky)),
        notes=tuple(dict.fromkeys(note for run in runs for note in run.notes)),
        audited=sum(run.audited for run in runs),
        disagreements=tuple(sorted(disagreements, key=lambda found: order.get(found.mutant, 0))),
        seconds=sum(run.seconds for run in runs),
    )
