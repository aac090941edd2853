import pytest
from hypothesis import given
from hypothesis import strategies as st

from caughtby.errors import Exit
from caughtby.judge.insights import small_cover
from caughtby.judge.suite import function_id, functions
from caughtby.outcome import Disagreement, Outcome, Verdict
from tests.harness.results import MISSED, UNREACHED, case, caught, checked, every_verdict, named, node

ODD = "tests/[x] y/test_odd.py::TestOdd::test_odd[a::b|c [d]]"
SUITE = [case("test_add", "unit"), case("test_law", "property"), case(ODD), case(ODD.replace("[d]", "e"))]


def kinds(result):
    return [problem.kind for problem in result.problems]


def test_proved_claims_pass():
    result = checked(SUITE, (named("m", "test_add", "test_law"), caught("test_add", "test_law")))
    assert (result.exit_code, result.summary) == (Exit.OK, "OK: 1 of 1 mutant caught, 2 claims proved.")


def test_each_way_to_fail_names_its_mutant():
    result = every_verdict()
    assert result.exit_code == Exit.GATE_FAILED
    assert [(problem.mutant, problem.kind) for problem in result.problems] == [
        ("s02-crash", "false claim"),
        ("s04-missed", "missed"),
        ("s05-unreached", "unreached"),
        ("s06-broken", "broken"),
        ("s07-undecided", "undecided"),
    ]


@pytest.mark.parametrize(
    "claim",
    [
        ODD,
        "test_odd",
        "test_odd[a::b|c [d]]",
        "TestOdd::test_odd",
        "TestOdd::test_odd[a::b|c [d]]",
        "test_odd.py::TestOdd::test_odd",
        "tests/[x] y/test_odd.py::TestOdd::test_odd",
    ],
)
def test_every_spelling_of_a_claim(claim):
    assert kinds(checked(SUITE, (named("m", claim), caught(ODD)))) == []
    assert kinds(checked(SUITE, (named("m", claim), caught("test_add")))) == ["false claim"]


def test_a_claim_on_one_case_is_not_proved_by_another():
    result = checked(SUITE, (named("m", "test_odd[a::b|c e]"), caught(ODD)))
    assert kinds(result) == ["false claim"]
    assert result.entries[0].claims == {function_id(ODD): False}


@pytest.mark.parametrize("claim", ["test_ad", "add", "b|c [d]]", "TestOdd", "test_add[1]", "Other::test_odd"])
def test_a_part_of_a_name_names_no_test(claim):
    assert kinds(checked(SUITE, (named("m", claim), caught("test_add", ODD)))) == ["unknown test"]


def test_a_misspelt_claim_gets_a_suggestion():
    [problem] = checked(SUITE, (named("m", "test_lwa"), caught("test_law"))).problems
    assert problem.remedy == "Did you mean test_law? Correct the claim in mutants/m.patch."


def test_a_shared_name_is_proved_by_either_test_but_a_node_id_only_by_its_own():
    one, two = "a/test_x.py::test_same", "b/test_x.py::test_same"
    result = checked(
        [case(one), case(two)], (named("m", "test_same"), caught(two)), (named("n", one), caught(two))
    )
    assert [entry.claims for entry in result.entries] == [{two: True}, {one: False}]
    assert [test.name for test in result.tests] == [one, two]


def test_a_false_claim_says_when_the_test_is_skipped_or_flaky():
    tests = [*SUITE, case("test_off", skipped=True)]
    row = (named("m", "test_off", "test_law"), caught("test_add"))
    result = checked(tests, row, run={"flaky": (node("test_law"),)})
    assert [problem.message for problem in result.problems] == [
        "false claim: test_off is skipped.",
        "false claim: test_law is flaky.",
    ]
    assert node("test_law") in result.notes[0]


def test_claims_of_a_survivor_are_false_and_those_of_a_broken_patch_untried():
    assert kinds(checked(SUITE, (named("m", "test_add"), UNREACHED))) == ["unreached", "false claim"]
    assert kinds(checked(SUITE, (named("m", "test_add"), Outcome(Verdict.BROKEN)))) == ["broken"]


@pytest.mark.parametrize(("catcher", "expected"), [("test_law", []), ("test_add", ["missing kind"])])
def test_one_catcher_of_any_required_kind_is_enough(catcher, expected):
    assert (
        kinds(checked(SUITE, (named("m"), caught(catcher)), require_kinds=("golden", "Property"))) == expected
    )


def test_a_kind_on_one_case_does_not_spread_to_the_others():
    tests = [case("test_a[1]", "golden"), case("test_a[2]")]
    assert kinds(checked(tests, (named("m"), caught("test_a[2]")), require_kinds=("golden",))) == [
        "missing kind"
    ]


def test_a_claim_that_holds_on_some_seeds_fails():
    both, one = caught("test_add", "test_law"), caught("test_add")
    result = checked(SUITE, (named("m", "test_law", "test_add"), both, one, both))
    [problem] = result.problems
    assert problem.message.endswith(
        "test_law does not catch it. This happens on 1 of 3 seeds, first with --seed 1."
    )
    assert {test: catch.seeds for test, catch in result.entries[0].catches.items()} == {
        node("test_add"): 3,
        node("test_law"): 2,
    }


def test_a_mutant_missed_on_a_later_seed_fails():
    result = checked(SUITE, (named("m"), caught("test_law"), MISSED))
    assert kinds(result) == ["missed"]
    assert result.summary == "FAILED: 0 of 1 mutant caught, 1 missed; 1 problem on 2 seeds."


def test_an_unclaimed_lucky_catch_passes_but_stays_out_of_the_smallest_set():
    result = checked(SUITE, (named("m"), caught("test_add", "test_law"), caught("test_law")))
    assert (kinds(result), result.insights.smallest_set) == ([], (node("test_law"),))


def test_an_audit_disagreement_fails_the_gate():
    found = Disagreement("m", caught("test_add"), MISSED)
    result = checked(SUITE, (named("m"), caught("test_add")), run={"audited": 4, "disagreements": (found,)})
    assert kinds(result) == ["audit"]
    assert result.notes == ("Audit: 4 mutants re-judged by a fresh pytest, 1 disagreement.",)


def test_only_skipped_mutants_cannot_be_judged():
    assert checked(SUITE, (named("m"), Outcome(Verdict.IGNORED))).exit_code == Exit.CANNOT_JUDGE


def test_insights():
    rows = [
        (named("a"), caught("test_add", ODD)),
        (named("b"), caught("test_add", ODD)),
        (named("c"), caught("test_add", ODD.replace("[d]", "e"))),
        (named("d"), caught("test_add")),
        (named("e"), MISSED),
        (named("f"), MISSED),
    ]
    found = checked([*SUITE, case("test_off", skipped=True)], *rows).insights
    assert found.single_catchers == {"d": node("test_add")}
    assert found.alike == (("a", "b"),)
    assert found.idle_tests == (node("test_law"),)
    assert found.smallest_set == (node("test_add"),)
    assert checked(SUITE, *rows, partial=True).insights.idle_tests == ()


@given(st.dictionaries(st.sampled_from("abcdefgh"), st.sets(st.sampled_from("0123456789"))))
def test_the_small_cover_catches_all_and_has_no_spare_test(catches):
    def caught_by(tests):
        return set().union(*(catches[test] for test in tests))

    cover = small_cover(catches)
    assert caught_by(cover) == caught_by(catches)
    assert all(caught_by(set(cover) - {test}) != caught_by(cover) for test in cover)


@given(st.permutations(SUITE))
def test_the_order_of_tests_is_not_the_order_they_ran_in(shuffled):
    assert [test.name for test in functions(shuffled)] == ["test_add", "test_law", "test_odd"]
