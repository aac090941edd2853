"""What each kind of evidence proves."""

from errno import ENOSPC

import pytest

from caughtby.engine.messages import Ending, Failed, Selection
from caughtby.engine.verdict import rules
from caughtby.model.outcome import Failure, Outcome, Verdict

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


def test_a_test_matters_unless_it_was_watched_in_its_only_process_and_nothing_differed():
    assert rules.tests_that_matter(range(5), watched=[1, 2, 3, 4, 9], differs=[2], spawning={3}) == (0, 2, 3)


@pytest.mark.parametrize(
    ("selection", "tests"),
    [
        (Selection(), [1, 3, 4]),
        (Selection(most=2), [1, 3]),
        (Selection(span="between"), [1, 2, 3, 4]),
        (Selection(span="between", most=2), [1, 2, 3]),
        (Selection(span="rest"), [1, 2, 3, 4, 5, 6]),
        (Selection(only=0), [0]),
        (Selection(only=5), [5]),
    ],
)
def test_which_tests_a_fork_runs(selection, tests):
    assert list(rules.tests_to_run(selection, [1, 3, 4], 7)) == tests


def fails(at, *, repeated=True, trouble=""):
    return Ending(Failed("t", "assertion", "", repeated=repeated), at, trouble)


PASSES, TROUBLE, BRIEF = Ending(), Ending(trouble="ours"), Selection(is_brief=True)


@pytest.mark.parametrize(
    ("selection", "ending", "control", "step"),
    [
        (Selection(), PASSES, PASSES, "passed"),
        (Selection(most=2, is_brief=True), PASSES, PASSES, Selection(most=2)),
        (Selection(), TROUBLE, PASSES, "doubt"),
        (Selection(), fails(1, trouble="ours"), PASSES, "doubt"),
        (Selection(), fails(1, repeated=False), PASSES, "doubt"),
        (Selection(), Ending(Failed("t", "crash", str(OSError(ENOSPC, "")), True), 1), PASSES, "doubt"),
        (Selection(), fails(1), TROUBLE, "doubt"),
        (Selection(), fails(1), PASSES, "caught"),
        (Selection(), fails(3), PASSES, "caught"),
        (Selection(), fails(1), fails(2), "caught"),
        (Selection(), fails(2), fails(2), "control failed"),
        (Selection(), fails(2), fails(1), "control failed"),
        (Selection(), fails(5), PASSES, Selection(only=5)),
        (Selection(), fails(5), fails(5), Selection(span="between")),
        (BRIEF, fails(5), fails(3), Selection(span="between", is_brief=True)),
        (BRIEF, fails(2), PASSES, "caught"),
        (BRIEF, fails(3), PASSES, Selection(only=3, is_brief=True)),
        (Selection(span="between"), fails(5), PASSES, "caught"),
        (Selection(span="between"), fails(5), fails(5), "control failed"),
        (Selection(only=0), fails(0), PASSES, "caught"),
        (Selection(only=0), PASSES, PASSES, "doubt"),
        (Selection(only=5, is_brief=True), PASSES, PASSES, "doubt"),
    ],
)
def test_what_a_fork_proves(selection, ending, control, step):
    """The mutant is reached by tests 1, 2, 3 and 5, of which 2 is a property test."""
    tests = rules.tests_to_run(selection, [1, 2, 3, 5], 7)
    assert rules.step_after(selection, tests, ending, control, generated={2}) == step


@pytest.mark.parametrize(
    ("again", "same"),
    [
        ([("t", "KeyError: b: 2")], True),
        ([("t", "NameError: a: 1")], False),
        ([("other", "KeyError: a: 1")], False),
        ([("t", "KeyError: a: 1"), ("", "OSError")], False),
        ([], False),
    ],
)
def test_a_second_opinion_must_be_the_same_error_in_the_same_test(again, same):
    failures = [Failed(test, "crash", message) for test, message in again]
    assert rules.is_same_failure(Failed("t", "crash", "KeyError: a: 1"), failures) is same


@pytest.mark.parametrize(
    ("ran_in", "enough"), [([1, 2], True), ([2, 3, 1], True), ([1], False), ([1, 3], False), ([], False)]
)
def test_a_swapped_mutant_must_run_in_every_test_that_reaches_it(ran_in, enough):
    assert rules.still_ran([1, 2], ran_in) is enough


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
