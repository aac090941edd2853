"""What each kind of evidence proves."""

import pytest

from caughtby.engine.messages import Failed, Observed, Tried
from caughtby.engine.verdict import rules
from caughtby.model.outcome import Case, Failure, Outcome, Verdict

ASSERTED = Failed("test_a", "assertion", "1 != 2")
HUNG = Failed("test_b", "timeout", "too long")
NO_IMPORT = Failed("", "crash", "NameError: x", at_import=True)


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(("is_unreached", "verdict"), [(False, Verdict.MISSED), (True, Verdict.UNREACHED)])
def test_with_no_failure_the_mutant_survives(is_named, is_unreached, verdict):
    assert rules.outcome_of([], is_named=is_named, is_unreached=is_unreached) == Outcome(verdict)


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize("is_unreached", [False, True])
def test_failures_catch_even_a_mutant_that_seemed_unreached(is_named, is_unreached):
    assert rules.outcome_of([HUNG, ASSERTED], is_named=is_named, is_unreached=is_unreached) == Outcome(
        Verdict.CAUGHT, (Failure("test_b", "timeout", "too long"), Failure("test_a", "assertion", "1 != 2"))
    )


def test_it_is_a_timeout_when_every_failure_is_one():
    assert rules.outcome_of([HUNG], is_named=False, is_unreached=False) == Outcome(
        Verdict.TIMEOUT, (Failure("test_b", "timeout", "too long"),)
    )


def test_a_failed_import_breaks_a_named_mutant():
    assert rules.outcome_of([ASSERTED, NO_IMPORT], is_named=True, is_unreached=False) == Outcome(
        Verdict.BROKEN, detail="importing the mutated code fails: NameError: x"
    )


def test_a_failed_import_catches_an_automatic_mutant():
    assert rules.outcome_of([NO_IMPORT], is_named=False, is_unreached=False) == Outcome(
        Verdict.CAUGHT, (Failure("", "crash", "NameError: x"),)
    )


@pytest.mark.parametrize(
    ("repeated", "failed_before", "doubted", "needs_a_run"),
    [
        (False, [], [], {"t"}),
        (False, ["other"], [], {"t"}),
        (True, [], ["other"], set()),
        (False, ["t"], [], set()),
        (True, ["t"], [], set()),
        (True, ["t"], ["t"], {"t"}),
    ],
)
def test_a_failure_may_be_chance_until_it_recurs_or_while_its_test_is_doubted(
    repeated, failed_before, doubted, needs_a_run
):
    failures = [Failed("sure", "crash", "", repeated=True), Failed("t", "crash", "", repeated=repeated)]
    assert rules.may_be_chance(failures, failed_before, doubted) == needs_a_run


@pytest.mark.parametrize(
    ("repeated", "fatal", "doubted", "sharing_files", "can"),
    [
        (True, False, ["first"], {"other"}, True),
        (False, False, [], set(), False),
        (True, True, [], set(), False),
        (True, False, ["t"], set(), False),
        (True, False, [], {"t"}, False),
        (True, False, [], {"first"}, False),
    ],
)
def test_only_a_repeated_failure_that_a_fork_can_hold_is_confirmed_in_one(
    repeated, fatal, doubted, sharing_files, can
):
    failed = Failed("t", "crash", "", repeated=repeated, fatal=fatal)
    assert rules.can_be_confirmed_in_a_fork(failed, ["first", "t"], doubted, sharing_files) is can


@pytest.mark.parametrize(
    ("control_failed", "counts"), [("", True), ("later", True), ("t", False), ("first", False)]
)
def test_a_failure_in_a_fork_counts_only_if_the_original_gets_past_it(control_failed, counts):
    failed, place = Failed("t", "assertion", ""), {"first": 0, "t": 1, "later": 2}
    tried, confirmed = Tried("first", [None, failed], control_failed), [None, failed if counts else None]
    assert [rules.confirmed_failure(tried, index, place) for index in range(2)] == confirmed


@pytest.mark.parametrize(
    ("ran_in", "enough"), [("ab", True), ("bca", True), ("a", False), ("ac", False), ("", False)]
)
def test_a_mutant_in_a_shared_run_must_run_in_every_test_that_reaches_it(ran_in, enough):
    assert rules.still_ran(["a", "b"], list(ran_in)) is enough


def test_tests_share_files_when_two_write_the_same_one():
    writes = {"a": ["own", "log"], "b": ["log"], "c": ["x", "y"], "d": []}
    tests = {name: Observed(Case(name), writes=paths) for name, paths in writes.items()}
    assert rules.tests_sharing_files(tests) == {"a", "b"}


@pytest.mark.parametrize("matrix", [False, True])
def test_verdicts_agree_when_they_are_of_one_kind(matrix):
    kinds = [
        (Verdict.CAUGHT, Verdict.TIMEOUT),
        (Verdict.MISSED, Verdict.UNREACHED),
        (Verdict.BROKEN, Verdict.UNDECIDED, Verdict.IGNORED),
    ]
    agreeing = {
        (a, b) for a in Verdict for b in Verdict if rules.agree(Outcome(a), Outcome(b), matrix=matrix)
    }
    assert agreeing == {(a, b) for kind in kinds for a in kind for b in kind}


@pytest.mark.parametrize(
    ("ours", "fresh", "same"),
    [
        (["a", "b"], ["b", "a"], True),
        (["a[12:00]"], ["a[12:01]"], True),
        (["a[x[1]]"], ["a[y[1]]"], True),
        (["a[1]"], ["b[1]"], False),
        (["a[1]", "a[2]"], ["a[1]"], False),
        (["a"], ["a", "b"], False),
    ],
)
def test_only_a_matrix_needs_the_same_catchers(ours, fresh, same):
    ours, fresh = (
        Outcome(Verdict.CAUGHT, tuple(Failure(test, "crash") for test in tests)) for tests in (ours, fresh)
    )
    assert rules.agree(ours, fresh, matrix=True) is same
    assert rules.agree(ours, fresh, matrix=False)
