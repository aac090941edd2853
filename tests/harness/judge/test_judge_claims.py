import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from caughtby.judge.claims import judge_check
from caughtby.judge.evidence import Rules, Shard
from caughtby.judge.insights import small_cover
from caughtby.judge.suite import function_id, functions
from caughtby.model.errors import Exit
from caughtby.model.outcome import Case, Disagreement, Failure, Outcome, Verdict
from tests.harness.results import (
    MISSED,
    UNREACHED,
    case,
    caught,
    checked,
    every_verdict,
    evidence,
    named,
    node,
)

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
    assert [*map(str, result.problems)] == [
        "m: false claim: test_off is skipped. Let it run, or correct the claim in mutants/m.patch.",
        "m: false claim: test_law is flaky. Make it reliable, or correct the claim in mutants/m.patch.",
    ]
    assert node("test_law") in result.notes[0]


def test_one_flaky_case_makes_a_test_flaky_but_one_skipped_case_does_not_make_it_skipped():
    tests = [case("test_a[1]", skipped=True), case("test_a[2]"), case("test_b")]
    result = checked(tests, (named("m", "test_a"), caught("test_b")), run={"flaky": (node("test_a[2]"),)})
    assert result.problems[0].message == "false claim: test_a is flaky."
    assert result.insights.idle_tests == (node("test_a"),)


@pytest.mark.parametrize("claim", ["test_law", "test_other_thing"])
def test_a_claim_made_in_a_comment_is_corrected_there(claim):
    mutant = named("m", claim, comments=((claim, "test_calc.py:7"),))
    [problem] = checked(SUITE, (mutant, caught("test_add"))).problems
    assert problem.remedy.lower().removeprefix("strengthen the test, or ") == (
        "correct the claim in test_calc.py:7."
    )


def test_a_true_claim_on_one_case_does_not_hide_a_false_one_on_another():
    claims = ("test_odd[a::b|c e]", "test_odd[a::b|c [d]]")
    assert checked(SUITE, (named("m", *claims), caught(ODD))).entries[0].claims == {function_id(ODD): False}


def test_a_claim_may_name_the_file_from_the_projects_root():
    inner = Case("test_x.py::test_a", path="sub/test_x.py")
    assert kinds(checked([inner], (named("m", "sub/test_x.py::test_a"), caught(inner.id)))) == []


def test_claims_of_a_survivor_are_false_and_those_of_a_broken_patch_untried():
    assert kinds(checked(SUITE, (named("m", "test_add"), UNREACHED))) == ["unreached", "false claim"]
    broken = checked(SUITE, (named("m", "test_add", broken="no fit"), Outcome(Verdict.BROKEN)))
    assert [problem.message for problem in broken.problems] == ["broken: no fit."]
    assert broken.entries[0].claims == {}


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
    result = checked(SUITE, (named("m"), Outcome(Verdict.IGNORED)))
    assert result.exit_code == Exit.CANNOT_JUDGE
    assert [*map(str, result.problems_by_mutant()[""])] == ["Every mutant was skipped. Add one that can run."]


def test_a_shard_or_a_change_may_hold_nothing():
    shard = replace(evidence("check", SUITE, [], chapters=("a",)), shard=Shard(2, 3))
    assert judge_check(shard, Rules()).summary == "OK: shard 2/3: 0 chapters, 0 of 0 mutants caught."
    assert judge_check(shard, Rules()).insights.idle_tests == ()
    unchanged = judge_check(evidence("check", [], [], since="main"), Rules())
    assert (unchanged.exit_code, unchanged.summary) == (Exit.OK, "OK: no chapter has changed since main.")


def test_a_chapter_counts_once_whatever_its_folders():
    rows = [(named(id), caught("test_add")) for id in ("one/a/m", "one/b/m")]
    changed = evidence("check", SUITE, rows, since="main", chapters=("one",))
    assert judge_check(changed, Rules()).summary == "OK: 1 chapter, 2 of 2 mutants caught."


@pytest.mark.parametrize(("count", "end"), [(20, "."), (21, "; and so for 1 more test.")])
def test_only_twenty_unclaimed_catchers_are_listed(count, end):
    names = [f"test_{number:02}" for number in range(count)]
    [note] = checked([*map(case, names)], (named("m"), caught(*names)), full_claims=True).notes
    assert note.endswith(f"test_19 catches m{end}")


def test_a_name_that_is_only_somewhat_like_a_tests_gets_no_hint():
    [problem] = checked([case("test_add")], (named("m", "test_sum"), caught("test_add"))).problems
    assert problem.remedy == "Correct the claim in mutants/m.patch."


def test_the_four_kinds_come_first_and_one_generated_case_is_enough():
    tests = [case(f"test_{kind}", kind) for kind in ("smoke", "golden", "boundary", "property", "unit")]
    assert [test.kind for test in functions(tests)] == ["unit", "property", "boundary", "golden", "other"]
    assert functions([case("test_a[1]"), case("test_a[2]", generated=True)])[0].generated


def test_a_test_whose_whole_id_is_the_end_of_anothers_goes_by_that_id():
    tests = [case("test_a.py::test_a"), case("more/test_a.py::test_a")]
    assert [test.name for test in functions(tests)] == ["more/test_a.py::test_a", "test_a.py::test_a"]


def test_a_method_can_be_claimed_by_its_path_from_the_project():
    test = Case("test_a.py::TestA::test_a", path="tests/test_a.py")
    assert not checked([test], (named("m", "tests/test_a.py::TestA::test_a"), caught(test.id))).problems


def test_a_required_marker_is_a_kind_of_its_own():
    tests = [case("test_a"), case("test_b", "Smoke")]
    result = checked(tests, (named("m"), caught("test_b")), require_kinds=("SMOKE",))
    assert [(test.name, test.kind) for test in result.tests] == [("test_b", "smoke"), ("test_a", "other")]


def test_a_test_whose_cases_fail_in_several_ways_shows_the_most_telling():
    def how(*ways):
        failures = tuple(Failure(node(f"test_add[{way}]"), way) for way in ways)
        [entry] = checked(SUITE, (named("m"), Outcome(Verdict.CAUGHT, failures))).entries
        return entry.catches[node("test_add")].how

    assert (how("timeout", "assertion", "crash"), how("timeout", "crash")) == ("assertion", "crash")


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
    partial = checked(SUITE, *rows, partial=True).insights
    assert (partial.idle_tests, partial.smallest_set) == ((), ())


@pytest.mark.parametrize(
    ("catches", "cover"),
    [
        ({"a": "1234", "b": "125", "c": "346", "d": "5", "e": "6"}, "bc"),  # the first choice turns out spare
        ({"a": "25", "b": "28", "c": "26", "d": "56"}, "bd"),  # b is needed, and then d is enough
        (  # either of a and b is spare, but not both
            dict(zip("abcdefghij", ["1234x", "5678x", "12p", "34q", "56r", "78s", *"pqrs"], strict=True)),
            "bcdef",
        ),
        ({"a": "12", "b": "23", "c": "13", "d": "123"}, "d"),
        ({"a": "13", "b": "1", "c": "2", "d": "23", "e": "124"}, "ae"),  # only e catches 4
    ],
)
def test_the_small_cover_of_known_cases(catches, cover):
    assert small_cover({test: set(mutants) for test, mutants in catches.items()}) == tuple(cover)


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
