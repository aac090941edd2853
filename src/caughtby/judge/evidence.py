"""What a judgement starts from: the facts of a run, and the rules that it is held to."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from caughtby.model.mutant import Mutant
from caughtby.model.outcome import Run


class Shard(Struct, frozen=True):
    number: int  # from 1
    count: int
    # Digests of what all shards of one run share, each under the word that a refusal uses for it.
    origin: dict[str, str] = {}

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"


class Scope(Struct, frozen=True, kw_only=True):
    """What was asked for."""

    command: Literal["check", "score"]
    seeds: tuple[int, ...] = (0,)
    files: tuple[str, ...] = ()  # the source files that `score` drew its mutants from
    since: str = ""
    partial: bool = False  # `check` was asked for only some of the mutants
    chapters: tuple[str, ...] = ()  # of all shards; a mutant's id then starts with its chapter and a slash
    # The ref whose hunks are the mutants. Unset rather than empty, for the reason given in `Rules`.
    fix: str | UnsetType = UNSET


class Rules(Struct, frozen=True, kw_only=True):
    require_kinds: tuple[str, ...] = ()
    full_claims: bool = False  # the tests list all that they catch, so any other catch is worth a note
    fail_under: float = 0.0
    accepted: dict[str, str] = {}  # the reason, by mutant id
    accepted_file: str = ""
    baseline: tuple[str, ...] = ()
    baseline_file: str = ""  # empty if survivors are not held to a baseline
    stale: tuple[str, ...] = ()  # accepted or baseline ids that no longer name a mutant
    # Unset rather than empty, as a shard's checksum covers every field that is set.
    fail_under_by_path: dict[str, float] | UnsetType = UNSET


class Evidence(Struct, frozen=True):
    scope: Scope
    mutants: tuple[Mutant, ...]
    runs: tuple[Run, ...]  # one for each seed
    shard: Shard | None = None


NOTHING_RAN = Run(tests=(), outcomes={})
