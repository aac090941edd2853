"""Automatic mutants on each Python: the same for the same code, and right for new syntax."""

from hashlib import blake2b

import pytest

from caughtby.commands.learn.stubs import stub
from caughtby.model.errors import UsageError
from caughtby.model.mutant import SourceFile
from caughtby.mutants.automatic.selection import select
from caughtby.project.operators import parse_operators

pytestmark = pytest.mark.versions

SOURCE = """\
LIMIT: int = 255
class Box:
    size: float = 0.0
    def take(self, xs: list[int], n=1) -> list[int]:
        if not n in xs and all(x > 0 for x in xs):
            return xs[1:] + xs[:-1:2]
        try:
            return [f"{x + 1:>{n}}" for x in xs if x not in {1, 2}]
        except (KeyError, IndexError):
            return self.grid[1:2, ..., 0]
    async def wait(self, kind):
        match kind:
            case -1 | "a": return await self.next(kind, kind)
            case _: return lambda: not kind is None
        return 7
"""


def records(text, *, stock_only=False):
    return select(SourceFile("m.py", text), parse_operators("mutmut" if stock_only else "all,-flow")).records


def titles(text, **options):
    return [record.title for record in records(text, **options)]


def test_the_same_code_has_the_same_mutants_and_ids():
    ids = [record.id for record in records(SOURCE)]
    assert (len(ids), blake2b(" ".join(ids).encode(), digest_size=8).hexdigest()) == (35, "912736872216fbff")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("xs[1:]", ["1 -> 2"]),
        ("xs[1:1:1]", ["1 -> 2"] * 3),
        ("xs[1:, 0, :1]", ["1 -> 2", "0 -> 1", "1 -> 2"]),
        ("xs[1e300:]", []),  # adding one gives the same float
    ],
)
def test_constant_slices_are_told_apart_by_their_bounds(code, expected):
    assert titles(f"def f(xs):\n    return {code}\n") == expected


def test_a_double_negation_repeats_dropping_the_not():
    assert titles("if not a in b: f()") == ["drop not"]
    assert titles("if not a in b in c: f()") == ["drop not", "in -> not in", "in -> not in"]


def test_the_fields_of_a_template_are_mutated():
    assert titles('f(*t"a {b + 1}")') == ["+ -> -", "1 -> 2"]


def test_a_template_in_a_log_call_is_wording():
    assert [bool(record.ignored) for record in records('log.info(t"{b + 1}")')] == [True] * 3


def test_handlers_need_no_parentheses():
    text = "def f():\n    try: g()\n    except A, B: return 1\n"
    assert titles(text) == ["1 -> 2"]
    assert stub(SourceFile("m.py", text)) == "def f():\n    raise NotImplementedError\n"


@pytest.mark.parametrize(
    "read", [records, lambda text: stub(SourceFile("m.py", text))], ids=["score", "learn"]
)
def test_templates_side_by_side_are_refused_with_their_line(read):
    with pytest.raises(UsageError, match=r"cannot read m\.py: line 2 has t-strings side by side"):
        read('a = t"a" + t"b"\nb = (t"a"  # one\n     t"b")\n')


@pytest.mark.parametrize(
    "code", ["lazy from typing import cast\ncast('A', x)", "lazy import typing\ntyping.cast('A', x)"]
)
def test_a_lazy_import_is_read_like_any_other(code):
    assert titles(code) == titles(code.removeprefix("lazy "))
    assert titles("lazy from a.T import b") == []


def test_a_lazy_protocol_is_mutated_as_stock_mutmut_does():
    text = "lazy from typing import Protocol\nclass A(Protocol):\n    def f(self): return 1\n"
    assert titles(text, stock_only=True) == ["1 -> 2"]


def test_comprehensions_may_unpack():
    assert titles("f(*[*a[1:] for a in b], **{**a[2] for a in b})")[-1] == "2 -> 3"
