"""The sizes and seeds that a law is tried on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.testing.laws.subject import Subject
from caughtby.testing.oracle.seeding import seeded


@dataclass(frozen=True, kw_only=True)
class Case:
    """The defaults are a case that every law tries, so that no catch is left to luck."""

    rows: int = 3
    length: int = 7
    extra: int = 3  # further positions: the padding, the future, or the size of a step
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.rows, self.length, self.extra) < 1:
            raise ValueError(f"rows, length and extra must be at least 1, got {self}")


def cases(*, max_length: int = 10, max_extra: int = 4) -> st.SearchStrategy[Case]:
    return st.builds(
        Case,
        rows=st.integers(1, 3),
        length=st.integers(1, max_length),
        extra=st.integers(1, max_extra),
        seed=st.integers(0, 2**16),
    )


class Law(Protocol):
    def __call__(self, subject: Subject, case: Case | None = None) -> None:
        """Raises unless the law holds: in this case if one is given, and else in many."""


type Check = Callable[[Subject, Case], None]


def law(check: Check) -> Law:
    """A law that is tried on generated cases, and then on the default one."""
    return _as_law(check, generated=True)


def law_of_one_case(check: Check) -> Law:
    """A law that small cases say nothing about, so that it is tried on the default case only."""
    return _as_law(check, generated=False)


def _as_law(check: Check, *, generated: bool) -> Law:
    def apply(subject: Subject, case: Case | None = None) -> None:
        __tracebackhide__ = True

        def holds(case: Case) -> None:
            __tracebackhide__ = True
            try:
                with seeded(case.seed), torch.enable_grad():
                    check(subject, case)
            except Exception as error:
                error.add_note(f"To repeat: {check.__name__}(subject, {case})")
                raise

        # Generated cases come first, as only they are shrunk.
        if case is None and generated and subject.examples:
            chosen = settings(
                max_examples=subject.examples, deadline=None, database=None, report_multiple_bugs=False
            )
            chosen(given(cases())(holds))()
        holds(case or Case())

    # Not functools.wraps, which would show the signature of `check`.
    apply.__name__, apply.__qualname__, apply.__doc__ = check.__name__, check.__name__, check.__doc__
    return apply
