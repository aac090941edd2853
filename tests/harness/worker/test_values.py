"""Comparing an expression's value with a mutant's, held against evaluating both."""

from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.engine.messages import Comparison
from caughtby.engine.plan.expressions import expression_around
from caughtby.engine.plan.probes import ProbedFile
from caughtby.model.mutant import Edit, SourceFile
from caughtby.worker.tracing.values import Comparer

pytestmark = pytest.mark.versions

SHAPES = [
    *("({} and {})", "({} or {})", "({} == {})", "({} < {})", "({} in {})", "({} is {})", "({} + {})"),
    *("(not {})", "(-{})", "({} if a else {})", "{}[{}]", "{}[{}:]", "({}, {})", "{{{}, {}}}", "len({})"),
    *("str({})", "{}.upper()", "{}.get({})", "{}.field", "{}.computed", "({} < b < {})"),
]
EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b", "(1)", "'x'", "None"]),
    lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner),
    max_leaves=5,
)
calls = []


class Spy:
    """Whatever is done with it, but for reading `field`, is noted in `calls`."""

    def __init__(self):
        self.field = "x"

    def note(self, *_):
        calls.append(self)
        return 1

    __eq__ = __lt__ = __gt__ = __add__ = __radd__ = __neg__ = __bool__ = __len__ = __hash__ = note
    __getitem__ = __contains__ = __index__ = __str__ = __getattr__ = upper = get = note
    computed = property(note)


VALUES = [0, 1, True, 0.0, -0.0, "", "x", "X", None, (), ("x", 1), [1], {"x": 1}, Spy(), [Spy()], {1: Spy()}]


def differs(original, mutant, a, b, *, is_condition=False):
    hits = {}
    Comparer([Comparison(("a", "b"), original, {-1: mutant}, is_condition)], hits)(0, lambda: (a, b))
    return bool(hits)


@settings(max_examples=400)
@given(
    EXPRESSIONS, EXPRESSIONS, st.integers(0, len(VALUES) - 1), st.integers(0, len(VALUES) - 1), st.booleans()
)
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_values_that_are_called_the_same_are_and_no_other_code_ever_runs(first, second, a, b, is_condition):
    names = {"a": VALUES[a], "b": VALUES[b]}
    for mutant in (second, first):
        calls.clear()
        if not differs(first, mutant, *names.values(), is_condition=is_condition):
            values = [eval(text, names.copy()) for text in (first, mutant)]
            assert len({bool(value) if is_condition else ascii(value) for value in values}) == 1
        assert not calls


@pytest.mark.parametrize(
    ("original", "mutant", "a", "expected"),
    [
        ("a < 3", "a <= 3", 2, False),
        ("a < 3", "a <= 3", 3, True),
        ("a.upper() in ('X', 'Y')", "a.upper() in ('X', 'y')", "x", False),
        ("a.field == 'y'", "a.field == 'z'", Spy(), False),
        ("a.computed == 5", "a.computed == 6", Spy(), True),
        ("a is None and a == 1", "a is None and a == 2", Spy(), False),
        ("not (a is None and a == 1)", "not (a is None and a == 2)", Spy(), False),
        ("a.count(1) < 5", "a.count(1) < 6", SimpleNamespace(count=[1, 2, 3].pop), True),
        ("a", "None", None, False),
        ("a", "None", False, True),
        ("a", "1", True, True),
        ("a or b", "b", [1], True),
    ],
)
def test_whether_a_value_may_differ(original, mutant, a, expected):
    assert differs(original, mutant, a, [1]) is expected


@pytest.mark.parametrize(
    ("statement", "new", "expected"),
    [
        ("if a.b <7: pass", "8", ("a.b <7", "a.b <8", True)),
        ("while f(a) and b == 7: pass", "8", ("b == 7", "b == 8", False)),
        (
            "x = 'é' if a in (7, 9) else b",
            "8",
            ("'é' if a in (7, 9) else b", "'é' if a in (8, 9) else b", False),
        ),
        ("return f(key=a + 7)", "8", ("a + 7", "a + 8", False)),
        ("return f() + (a + 7)", "8", None),
        ("x = 7", "8", None),
        ("x = a ** 7", "8", None),
        ("x = a == 7", "f()", None),
        ("x = a == 7", "other", None),
        ("x = f'{a == 7}'", "8", None),
        ("x = a.__hidden == 7", "8", None),
        ("a[7] = 1", "8", None),
        ("class C: x = a == 7", "8", None),
    ],
)
def test_the_expression_around_an_edit(statement, new, expected):
    file = SourceFile("program.py", f"def function(a, b):\n    {statement}\n")
    start = file.text.index("7")
    found = expression_around(ProbedFile(file, 0, ""), Edit(file, start, start + 1, new))
    assert (found and (file.text[found[0].start : found[0].end], found[1], found[0].is_condition)) == expected
