"""A learner's loop over a tiny chapter, from the command line."""

import pytest

REFERENCE = '''\
def _step(rng, i):
    return rng.below(i + 1)


def shuffled(items, rng):
    """Fisher-Yates, from the end."""
    items = list(items)
    for i in reversed(range(1, len(items))):
        j = _step(rng, i)
        items[i], items[j] = items[j], items[i]
    return items


def share(total, part):
    """Rounds half to even."""
    return round(total * part)
'''
TESTS = '''\
import pytest
from hypothesis import example, given, strategies as st
from cards.deck import share, shuffled


@pytest.mark.unit
def test_draws(rng):
    """One draw for each swap."""
    assert shuffled("aaaa", rng) == list("aaaa")
    assert rng.asked == [4, 3, 2]


@given(st.integers(0, 40), st.sampled_from([0.1, 0.25, 0.5]))
@example(10, 0.25)
def test_share_is_nearest(total, part):
    assert share(total, part) == round(total * part)
'''
CONFTEST = """\
import pytest

class Rng:
    def __init__(self):
        self.asked = []

    def below(self, n):
        self.asked.append(n)
        return 0

@pytest.fixture
def rng():
    return Rng()
"""
SOLUTION = """\
from cards.mine import nearest

def shuffled(items, rng):
    left, done = [*items], []
    while len(left) > 1:
        at = rng.below(len(left))
        left[at], left[-1] = left[-1], left[at]
        done.insert(0, left.pop())
    return left + done

def share(total, part):
    return nearest(part * total)
"""
OWN_TESTS = """\
from cards.deck import shuffled

def test_mine(rng):
    shuffled("abc", rng)
    assert rng.asked == [3, 2]
"""


@pytest.fixture
def chapter(project):
    settings = '[tool.caughtby]\nsource = ["cards"]\ntests = ["tests"]\n'
    project.write({"cards/deck.py": REFERENCE, "tests/test_deck.py": TESTS, "tests/conftest.py": CONFTEST})
    project.write({"pyproject.toml": settings + '[tool.pytest.ini_options]\nmarkers = ["unit"]\n'})
    for name, old, new, headers in [
        ("s01-below-i", "(i + 1)", "(i)", "Title: Draws too low\nPitfall: 1\nCaught-by: test_draws"),
        (
            "s02-forwards",
            "reversed(range(1, len(items)))",
            "range(1, len(items))",
            "Title: Upwards\nPitfall: 1",
        ),
        (
            "s03-half-up",
            "round(total * part)",
            "int(total * part + 0.5)",
            "Title: Rounds half up\nPitfall: 2\nSymptom: one too many\nCaught-by: test_share_is_nearest",
        ),
    ]:
        project.patch(name, "cards/deck.py", old, new, headers)
    return project


def solve(project, *changes):
    text = SOLUTION
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return project.write({"work/cards/deck.py": text, "work/cards/mine.py": "nearest = round\n"})


def learn(project, *args, code):
    done = project.run("learn", *args)
    assert done.returncode == code, done.stdout + done.stderr
    return " ".join((done.stdout + done.stderr).split())


def test_start_writes_stubs_that_fail_and_never_overwrites(chapter):
    learn(chapter, "start", "work", code=0)
    mine = chapter.root / "work/cards/deck.py"
    assert "Fisher-Yates" in mine.read_text() and "_step" not in mine.read_text()
    said = learn(chapter, "check", "work", code=1)
    assert "Not written yet: shuffled in cards/deck.py, share in cards/deck.py" in said
    assert "pitfall" not in said

    mine.write_text("my work")
    assert "Kept work/cards/deck.py" in learn(chapter, "start", "work", code=0)
    assert mine.read_text() == "my work"


def test_tests_are_listed_with_kind_purpose_and_pitfall(chapter):
    said = learn(chapter, "tests", code=0)
    assert "unit test_draws One draw for each swap. (pitfall 1)" in said
    assert "property test_share_is_nearest share is nearest (pitfall 2)" in said


def test_a_solution_passes_however_it_is_saved_and_earns_the_diff(chapter):
    solve(chapter).write({"work/cards/deck.py": ("\ufeff" + SOLUTION.replace("\n", "\r\n")).encode()})
    assert "OK: 2 of 2 tests passed." in learn(chapter, "check", "work", code=0)
    said = learn(chapter, "diff", "work", code=0)
    assert "+def _step(rng, i):" in said and "-from cards.mine import nearest" in said
    assert (chapter.root / "cards/deck.py").read_text() == REFERENCE


def test_the_reference_stays_hidden_while_tests_fail(chapter):
    solve(chapter, ("part * total", "part"))
    assert "_step" not in learn(chapter, "diff", "work", code=1)


def test_mistakes_are_told_apart_by_their_draws_alone(chapter):
    """s01 and s02 fail the same test and return the same list."""
    solve(
        chapter,
        ("below(len(left))", "below(len(left) - 1)"),
        ("nearest(part * total)", "int(part * total + .5)"),
    )
    said = learn(chapter, "check", "work", code=1)
    assert "This behaves like s01, draws too low (pitfall 1)." in said
    assert "This behaves like s03, rounds half up (pitfall 2). Symptom: one too many" in said
    assert "s02" not in said and "No known" not in said


def test_a_near_miss_gets_no_name(chapter):
    solve(chapter, ("nearest(part * total)", "-int(-part * total // 1)"))
    said = learn(chapter, "check", "work", code=1)
    assert "No known pitfall matches. share(" in said and "behaves like" not in said


@pytest.mark.parametrize("end", ["while True: pass", "import os; os._exit(0)"])
def test_code_that_never_returns_fails_and_the_rest_is_still_judged(chapter, end):
    solve(chapter, ("left, done = [*items], []", end), ("nearest(part * total)", "int(part * total + .5)"))
    said = learn(chapter, "check", "work", "--timeout", "0.5", "--show", "number", code=1)
    assert "FAILED tests/test_deck.py::test_draws" in said and "0 of 2 tests passed, 2 failed" in said
    assert "This behaves like pitfall 2." in said and "half" not in said


def test_code_that_cannot_be_imported_fails_with_the_cause(chapter):
    solve(chapter, ("cards.mine", "cards.lost"))
    assert "No module named 'cards.lost'" in learn(chapter, "check", "work", code=1)
    solve(chapter, ("done = [*items], []", "done = ["))
    assert "work/cards/deck.py does not compile (line 4" in learn(chapter, "check", "work", code=1)


@pytest.mark.parametrize(
    ("args", "complaint"),
    [
        (("check", "empty"), "empty has no cards/deck.py"),
        (("check", "."), "holds the reference itself"),
        (("start", "cards/mine"), "holds the reference itself"),
        (("start", "work", "--only", "hand.py"), "must name one file of the chapter: cards/deck.py"),
        (("grade", "lost.py"), "lost.py is no Python file or folder"),
        (("grade", "tests", "--threshold", "nan"), "give a percentage"),
    ],
)
def test_bad_usage_is_refused(chapter, args, complaint):
    assert complaint in learn(chapter, *args, code=2)


def test_grade_holds_tests_from_anywhere_to_the_threshold_and_the_required(chapter):
    chapter.write({"../handed in/mine.py": OWN_TESTS})
    grade = "grade", "../handed in/mine.py"
    said = learn(chapter, *grade, code=1)
    assert "Missed: s03, rounds half up" in said and "catch 2 of 3 mistakes (66.6%); 100% is needed" in said
    learn(chapter, *grade, "--threshold", "60", code=0)
    said = learn(chapter, *grade, "--threshold", "60", "--require", "s03", "--show", "number", code=1)
    assert "Missed (required): pitfall 2." in said
    assert not any(word in said for word in ("s03", "half", "too many"))


@pytest.mark.parametrize(
    "tests", [OWN_TESTS.replace("[3, 2]", "[2, 1]"), "from tests.test_deck import *\n", "x = 1\n"]
)
def test_tests_that_fail_on_the_reference_or_borrow_the_chapters_get_no_grade(chapter, tests):
    chapter.write({"mine/test_mine.py": tests})
    assert "must run and pass on the reference" in learn(chapter, "grade", "mine", code=3)


@pytest.fixture
def course(project):
    heading = "# mid\tunit\ttier\toperator\tline\trequired\tpublic\tprivate\n"
    for name, module, function in [("L1", "first", "twice"), ("L2", "second", "four_times")]:
        body = "2 * x" if name == "L1" else "2 * twice(x)"
        top = "from school.first import twice\n" * (name == "L2") + f"def {function}(x):\n"
        unit = f"python/school/{module}.py"
        project.write({f"ref/{unit}": f"{top}    return {body}\n"})
        project.patch(f"{name}/s01", f"ref/{unit}", "2 *", "2 +").patch(
            f"{name}/s02", f"ref/{unit}", "2 *", "-2 *"
        )
        project.write(
            {
                f"ref/{unit}": f"{top}    # SOLUTION-BEGIN {name}\n    return {body}\n    # SOLUTION-END\n",
                f"mutants/{name}/manifest.tsv": f"{heading}s01\t{unit}\t-\tpitfall-3\t2\ty\thint\tadds\n"
                f"s02\t{unit}\t-\tpitfall-4\t2\tn\t\tnegates\n",
                f"tests/{name}/test_it.py": f"from school.{module} import {function}\n"
                f"def test_it():\n    # KIND: smoke\n    # CATCHES: s01, s02\n"
                f"    assert {function}(5) == {10 if name == 'L1' else 20}\n",
            }
        )
    return project.write({"pyproject.toml": '[tool.caughtby]\nsource = ["ref"]\n'})


def test_a_chapter_of_a_course_lends_the_others_and_keeps_private_text_back(course):
    assert "--chapter L1" in learn(course, "start", "work", code=2)
    assert "learn check work --chapter l2" in learn(course, "start", "work", "--chapter", "l2", code=0)
    [mine] = (course.root / "work").rglob("*.py")
    assert "smoke test_it" in learn(course, "tests", "--chapter", "L2", code=0)

    mine.write_text(mine.read_text().replace("raise NotImplementedError", "return x + x + 2"))
    said = learn(course, "check", "work", "--chapter", "L2", code=1)
    assert "This behaves like s01, hint (pitfall 3)." in said and "adds" not in said
    assert "s01, adds" in learn(course, "check", "work", "--chapter", "L2", "--show", "title", code=1)


@pytest.mark.parametrize(
    ("check", "code", "missed"),
    [
        ("twice(0) == 0", 0, "Missed: s02 (pitfall 4)."),
        ("twice(2) == 4", 1, "Missed (required): s01, hint"),
    ],
)
def test_the_manifest_says_which_mutants_are_required(course, check, code, missed):
    course.write({"test_mine.py": f"from school.first import twice\ndef test_mine():\n    assert {check}\n"})
    assert missed in learn(course, "grade", "test_mine.py", "--chapter", "L1", code=code)
