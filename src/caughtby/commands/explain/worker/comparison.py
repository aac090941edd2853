"""Runs a scenario on both versions, and tells a real difference from chance."""

import time
from contextlib import suppress

from msgspec.structs import replace

from caughtby.commands.explain.names import needed_by
from caughtby.commands.explain.records import Effort, Finding, Recording, Scenario, Script, SearchOrder
from caughtby.commands.explain.worker.stage import Miss, Observation
from caughtby.commands.explain.worker.twin import Died, Twin, Unusable, Version

_REPEATS = 24  # a coin toss passes for a difference once in 2**48 times
_FIRST_REPEATS = 4  # before it is worth shrinking
_MOST_CANDIDATES = 3
_OF_WRONG_TYPES = ("TypeError", "AttributeError")  # where no annotation could tell


class Comparison:
    def __init__(self, order: SearchOrder, tree: str, recording: Recording, effort: Effort) -> None:
        self._preamble, self._patience, self._effort = recording.preamble, order.patience, effort
        originals = {change.path: change.original for change in order.changes}
        self._before = Version(tree, originals, recording.preamble, recording.types, order.memory, order.fork)
        self._after = replace(self._before, texts={change.path: change.mutated for change in order.changes})
        self._original, self._mutant = Twin(self._before), Twin(self._after)
        self._confirming = 0.0

    def clock(self) -> float:
        """Seconds of work, here and in the twins, so that a busy machine searches as far as an idle one."""
        return time.process_time() + self._original.spent + self._mutant.spent + self._confirming

    def close(self) -> None:
        self._original.close()
        self._mutant.close()

    def observe(self, steps: Scenario, seconds: float) -> Observation:
        preamble = needed_by((step.code for step in steps), self._preamble)
        try:
            observation: Observation = self._original.ask(preamble, seconds, "observe", steps)
        except Died:
            raise Unusable from None
        return observation

    def difference(self, script: Script) -> Finding | None:
        """One that has shown itself twice."""
        misses = self._misses(self._mutant, script)
        if not misses:
            return None
        chance = {(miss.line, miss.check) for miss in self._misses(self._original, script)}
        steady = [miss for miss in misses if (miss.line, miss.check) not in chance]
        for miss in steady[:_MOST_CANDIDATES]:
            line = script.lines[miss.line]
            if line.accident and (miss.raised or line.raises in _OF_WRONG_TYPES):  # no valid input
                return None
            holding = [check for check in line.checks if (miss.line, check) not in chance]
            holding.sort(key=lambda check: check.subject.startswith("len("))
            # If the line itself fails, say what it should give; if it should raise, that says enough.
            checks = (miss.check,) if miss.check else () if line.raises else tuple(holding[:1])
            lines = [replace(earlier, checks=()) for earlier in script.lines[: miss.line]]
            cut = Script(script.preamble, (*lines, replace(line, checks=checks)))
            if self._repeats(cut, self._original, self._mutant, 1, fatal=miss.fatal):
                kind = "accident" if line.accident else "refusal" if line.raises else "result"
                subject = miss.check.subject if miss.check else ""
                return Finding(cut, kind, subject, line.shown, miss.actual, miss.raised or miss.fatal)  # type: ignore[arg-type]
        self._effort.unsteady += 1
        return None

    def confirmed(self, finding: Finding, *, thoroughly: bool) -> Finding | None:
        """It must hold again and again in new processes, whatever the clock says and ran before."""
        script = finding.script
        # The order of a set of strings changes with the interpreter's hash seed, which a fork keeps.
        hashes = thoroughly and any(
            "'" in f"{line.code}{line.checks and line.checks[0].claim}" for line in script.lines
        )
        elsewhere = replace(self._before, elsewhere=True, fork=self._before.fork and not hashes)
        with suppress(Unusable, Died), Twin(elsewhere) as original, Twin(self._after) as mutant:
            misses = self._misses(mutant, script)
            times = _REPEATS if thoroughly else _FIRST_REPEATS
            if misses and self._repeats(script, original, mutant, times, fatal=misses[0].fatal):
                if not finding.subject:
                    return finding
                shown = original.ask(script.preamble, self._patience, "show", script, finding.subject)
                return replace(finding, original=shown)
        self._confirming += original.spent + mutant.spent
        self._effort.unsteady += 1
        return None

    def _repeats(self, script: Script, original: Twin, mutant: Twin, times: int, *, fatal: bool) -> bool:
        """A hang is too slow to repeat here; pytest will."""
        return all(
            not self._misses(original, script) and (fatal or self._misses(mutant, script))
            for _ in range(times)
        )

    def _misses(self, twin: Twin, script: Script) -> list[Miss]:
        try:
            misses: list[Miss] = twin.ask(script.preamble, self._patience, "challenge", script)
        except Died as death:
            return [Miss(len(script.lines) - 1, None, str(death), fatal=True)]
        return misses
