"""Counting verdicts. The score is Stryker's: detected / (detected + survived)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction

from caughtby.model.outcome import Verdict


class Tally:
    def __init__(self, verdicts: Iterable[Verdict]) -> None:
        self.counts = Counter(verdicts)
        self.detected = sum(count for verdict, count in self.counts.items() if verdict.detected)
        self.survived = sum(count for verdict, count in self.counts.items() if verdict.survived)
        self.scored = self.detected + self.survived

    @property
    def percent(self) -> str:
        """Rounded down, so that it never shows a threshold that was not reached."""
        if not self.scored:
            return "n/a"
        whole, tenth = divmod(1000 * self.detected // self.scored, 10)
        return f"{whole}.{tenth}%"

    def below(self, threshold: float) -> bool:
        return 100 * self.detected < Fraction(str(threshold)) * self.scored

    @property
    def not_caught(self) -> list[str]:
        """Such as ["2 missed", "1 ignored"]."""
        return [f"{self.counts[v]} {v}" for v in Verdict if self.counts[v] and not v.detected]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
