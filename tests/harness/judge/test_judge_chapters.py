from msgspec.structs import replace

from caughtby.judge import chapters
from caughtby.judge.claims import judge_check
from caughtby.judge.evidence import Rules, Scope, Shard
from caughtby.model.outcome import Case, Disagreement, Outcome, Verdict
from tests.harness.results import MISSED, caught, evidence, named

SCOPE = Scope(command="check", chapters=("one", "two"))
ADD = "test_a.py::test_add"


def chapter(folder, *rows, tests=(ADD,), run=None):
    """Its pytest settings are its own, so its node ids are those of every other chapter too."""
    cases = [Case(test, path=f"{folder}/{test.partition('::')[0]}") for test in tests]
    return evidence("check", cases, rows, run=run)


def judged(**parts):
    return judge_check(chapters.join(SCOPE, parts, None), Rules())


def test_a_claim_is_not_proved_or_answered_by_another_chapters_test():
    result = judged(
        one=chapter("one", (named("s1", "test_add"), caught(ADD)), (named("s2", "test_sub"), caught(ADD))),
        two=chapter(
            "two",
            (named("s1", "test_add"), caught("test_a.py::test_sub")),
            tests=(ADD, "test_a.py::test_sub"),
        ),
    )
    assert [(problem.mutant, problem.message) for problem in result.problems] == [
        ("one/s2", "it claims one/test_sub, but no test of this run has that name."),
        ("two/s1", "false claim: two/test_a.py::test_add does not catch it."),
    ]
    assert result.summary == "FAILED: 2 chapters, 3 of 3 mutants caught; 2 problems."


def test_claims_are_spelt_in_full_with_their_cases_and_places():
    tests = (f"{ADD}[1]", f"{ADD}[2]", "test_a.py::test_twin", "test_b.py::test_twin")
    claims = ("test_add", ADD, "test_add[2]", "test_twin", "x/test_c.py::test_gone")
    mutant = named("s1", *claims, comments=(("test_add", "test_a.py:3"),))
    [joined] = chapters.join(SCOPE, {"one": chapter("one", (mutant, MISSED), tests=tests)}, None).mutants
    assert joined.claims == (f"one/{ADD}", f"one/{ADD}[2]", "test_twin", "x/test_c.py::test_gone")
    assert joined.comments == ((f"one/{ADD}", "test_a.py:3"),)


def test_all_that_a_run_says_of_tests_and_mutants_is_renamed():
    stray, audit = "conftest.py::stray", Disagreement("s1", MISSED, MISSED)
    part = chapter(
        "one", (named("s1"), caught(ADD, stray)), run={"flaky": (ADD, stray), "disagreements": (audit,)}
    )
    joined = chapters.join(SCOPE, {"one": part}, Shard(1, 2))
    [run] = joined.runs
    assert run.outcomes == {"one/s1": caught(f"one/{ADD}", stray)}
    assert (run.flaky, run.disagreements) == ((f"one/{ADD}", stray), (replace(audit, mutant="one/s1"),))
    assert (joined.scope, joined.shard) == (SCOPE, Shard(1, 2))


def test_a_test_without_a_file_keeps_its_id():
    part = evidence("check", [Case("plugin::item")], [(named("s1"), MISSED)])
    assert chapters.join(SCOPE, {"one": part}, None).runs[0].tests == (Case("plugin::item"),)


def test_a_chapter_that_did_not_run_has_no_catch_and_no_claim():
    mutants = [named("a", "test_add"), named("b", broken="no fit"), named("c", ignored="not Python")]
    part = chapters.not_run(replace(SCOPE, seeds=(0, 1)), mutants, "Its tests fail.")
    assert (part.runs[0], part.scope.seeds) == (part.runs[1], (0, 1))
    assert part.runs[0].notes == ("Its tests fail.",)
    assert part.runs[0].outcomes["a"].verdict is Verdict.UNDECIDED
    assert part.runs[0].outcomes["b"] == Outcome(Verdict.BROKEN, detail="no fit")
    assert part.runs[0].outcomes["c"] == Outcome(Verdict.IGNORED, detail="not Python")
    assert [mutant.claims for mutant in part.mutants] == [(), (), ()]
    assert chapters.not_run(SCOPE, mutants, "").runs[0].notes == ()


def test_a_method_keeps_its_class():
    part = chapter("one", (named("s1"), MISSED), tests=("test_a.py::TestA::test_a",))
    assert chapters.join(SCOPE, {"one": part}, None).runs[0].tests[0].id == "one/test_a.py::TestA::test_a"
