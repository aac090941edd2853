"""Where a hunk lands in a text that has changed since, and what is said when it lands nowhere."""

import pytest

from caughtby.model.mutant import SourceFile
from caughtby.mutants.named import BrokenPatch
from caughtby.mutants.named.anchor import Target
from caughtby.mutants.named.course import SOLUTION_MARKER
from caughtby.mutants.named.diff import Hunk


def hunk(*lines, start=99):
    return Hunk(start, tuple((line[0], f"{line[1:]}\n") for line in lines))


def applied(text, *hunks, hidden=None, **options):
    return Target(SourceFile("f.py", text), hidden).apply(hunks, **options)


@pytest.mark.parametrize(
    ("text", "lines", "expected"),
    [
        ("a  # one\nb\na  # two\nb\n", (" a  # two", "-b"), "a  # one\nb\na  # two\n"),
        ("a\nb\na\n\nb\n", (" a", " ", "-b"), "a\nb\na\n\n"),
        ("a\nb\n", ("+new", " a", " b"), "new\na\nb\n"),
        ("# 1\n# 2\n# 3\na  # new\n", ("-# 1", "-# 2", "-# 3", " a"), "a  # new\n"),
        ("a  # new\n# 1\n# 2\n# 3\n", (" a", "-# 1", "-# 2", "-# 3"), "a  # new\n"),
        ("a\n# new\n# 1\nb\n", (" a", "-# 1", " b"), "a\n# new\nb\n"),
        ("a\n# other\nb\n", (" a", "-# 1", "-b"), "a\n# other\n"),
        ("a\n# 1\nb\n", (" a", "-# 1", "-# 1", " b"), "a\nb\n"),
        ("a\n# 1\n", ("-# 1", "-a", "+b"), "b\n# 1\n"),
        ("a\n", ("-a", "+b", " # 1"), "b\n"),
    ],
    ids=[
        *("a_comment_tells_twins_apart", "a_blank_line_tells_twins_apart", "addition_before_the_context"),
        *("comments_above", "comments_below", "comment_after_a_new_one", "comment_that_was_reworded"),
        *("one_of_two_comments_has_gone", "comment_that_moved_to_the_end", "comment_at_the_end_has_gone"),
    ],
)
def test_a_hunk_lands_by_its_text(text, lines, expected):
    assert applied(text, hunk(*lines)) == expected


def test_a_hidden_line_does_not_spoil_an_exact_fit():
    text = "a  # one\nb\na  # two\n# SOLUTION-BEGIN\nb\n"
    assert applied(text, hunk(" a  # two", "-b"), hidden=SOLUTION_MARKER) == text.removesuffix("b\n")


def test_line_numbers_settle_a_tie_only_when_trusted():
    assert applied("a\na\n", hunk("-a", "+b", start=1), trust_numbers=True) == "a\nb\n"
    assert applied("a\na\n", hunk("+b", start=1), trust_numbers=True) == "a\nb\na\n"
    with pytest.raises(BrokenPatch, match=r"two places in f.py, at line 1 and at line 2\. Make"):
        applied("a\na\na\n", hunk("-a", "+b", start=1))


@pytest.mark.parametrize(
    ("text", "lines", "nearest"),
    [
        ("x = f(1)\ny = 2\n", ("-x = f(0)",), "1:\n  patch has: x = f(0)\n  line 1 has: x = f(1)"),
        ("y = 2\nz = 3\n", (" gone()", "-y = 2"), "1:\n  patch has: gone()\n  line 2 has: z = 3"),
        (
            "end()\nother\na = 1\nb = f(1, 2)\nc = 3\nd = 5\nend(1)\n",
            (" a = 1", " b = f(2, 2)", "-c = 3", " d = 4", " end(1)"),
            "3:\n  patch has: b = f(2, 2)\n  line 4 has: b = f(1, 2)\n"
            "  patch has: d = 4\n  line 6 has: d = 5",
        ),
        (
            "a = 1\nb = 2\nlast(0)\nother\nother\nlast()\n",
            (" a = 1", "-b = 2", " last()"),
            "1:\n  patch has: last()\n  line 3 has: last(0)",
        ),
    ],
    ids=["first_line", "before_the_first_line", "two_differences", "most_lines_count_for_more_than_the_last"],
)
def test_the_nearest_place_is_shown(text, lines, nearest):
    with pytest.raises(BrokenPatch) as raised:
        applied(text, hunk(*lines))
    start = "It does not apply to f.py. Run `caughtby refresh`. The nearest place is f.py:"
    assert str(raised.value) == start + nearest


@pytest.mark.parametrize(("text", "line"), [("a\n", "-# gone"), ("# only this\n", "-a")])
def test_without_code_on_both_sides_there_is_no_nearest_place(text, line):
    with pytest.raises(BrokenPatch, match=r"Run `caughtby refresh`\.$"):
        applied(text, hunk(line))


def test_windows_hold_every_change_and_narrow_from_three_lines_of_context():
    windows = hunk(*[" a"] * 5, "-b", " c", "+d", *[" e"] * 5).windows()
    assert set(windows) == {(first, last) for first in range(2, 6) for last in range(8, 12)}
    widths = [last - first for first, last in windows]
    assert widths == sorted(widths, reverse=True)
    assert hunk(" a", " b", " c").windows() == [(0, 3)]
