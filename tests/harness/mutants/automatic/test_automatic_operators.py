"""What the default operator set makes, leaves out and ignores."""

import ast
import math
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.model.errors import UsageError
from caughtby.model.mutant import SourceFile
from caughtby.mutants.automatic.selection import select
from caughtby.project.operators import parse_operators

pytestmark = pytest.mark.versions


def mutants(text, *, stock_only=False, encoding="utf-8"):
    """Each record with its mutated text."""
    records = select(
        SourceFile("m.py", text, encoding), parse_operators("mutmut" if stock_only else "all,-flow")
    ).records
    return [(each, text[: each.start] + each.text + text[each.end :]) for each in records]


def made(text, operator=None):
    return [code for record, code in mutants(text) if operator in (None, record.operator)]


def titles(text):
    return [record.title for record, _ in mutants(dedent(text))]


@pytest.mark.parametrize(
    ("operator", "code", "expected"),
    [
        (
            "rounding",
            "round(a * b)",
            ["int((a * b) // 1)", "int(-(-(a * b) // 1))", "int(((a * b) + 0.5) // 1)"],
        ),
        ("rounding", "math.ceil(a)", ["round(a)", "math.floor(a)", "math.floor(a + 0.5)"]),
        ("rounding", "np.floor(a)", ["np.round(a)", "np.ceil(a)", "np.floor(a + 0.5)"]),
        ("rounding", "a.round() ** b", ["(a // 1) ** b", "(-(-a // 1)) ** b", "((a + 0.5) // 1) ** b"]),
        ("rounding", "round(a, 2)", []),
        ("precision", "a.astype(np.float32)", ["a.astype(np.float64)"]),
        ("precision", "f('float64')", ["f('float32')"]),
        ("precision", "a.float() + float(b) + c.float", ["a.double() + float(b) + c.float"]),
        ("axis", "a.sum(dim=-1)", ["a.sum(dim=0)"]),
        ("axis", "a.sum(axis=k)", ["a.sum(axis=0)", "a.sum(axis=-1)"]),
        ("clamp", "max(0, min(a, b - c)) * d", ["min(a, b - c) * d", "max(0, a) * d", "max(0, (b - c)) * d"]),
        ("clamp", "a.clamp(min=0).b", ["a.b"]),
        ("clamp", "torch.clamp_min(a + b, 0)", ["(a + b)"]),
        ("min_max", "min(a) + b.argmax()", ["max(a) + b.argmax()", "min(a) + b.argmin()"]),
        ("any_all", "any(a) or b.all()", ["all(a) or b.all()", "any(a) or b.any()"]),
        ("truthiness", "a is None or b is not None", ["not a or b is not None", "a is None or bool(b)"]),
        ("operand_swap", "a - b - c", ["c - (a - b)", "b - a - c"]),
        ("operand_swap", "a * b / c", ["c / (a * b)"]),
        ("operand_swap", "(a + b) @ c", ["c @ (a + b)"]),
        ("operand_swap", "x if(a)-b else y", ["x if b-(a) else y"]),
        ("transpose", "a.T + b.transpose(0, 1)", ["a + b.transpose(0, 1)", "a.T + b"]),
        ("transpose", "np.transpose(a)", ["a"]),
        ("transpose", "a.T = self.T", []),
        ("detach", "(a + b).detach().c", ["(a + b).c"]),
    ],
)
def test_numeric_operator(operator, code, expected):
    assert made(code, operator) == expected


@pytest.mark.parametrize("call", ["round(x)", "math.floor(x)", "math.ceil(x)"])
def test_rounding_offers_each_other_mode(call):
    values = [-1.5, -0.2, 0.5, 1.5, 2.5, 2.7]
    modes = [round, math.floor, math.ceil, lambda x: math.floor(x + 0.5)]
    got = [[eval(code, {"math": math, "x": x}) for x in values] for code in [call, *made(call, "rounding")]]
    assert sorted(got) == sorted([mode(x) for x in values] for mode in modes)


arithmetic = st.recursive(
    st.sampled_from(["a", "b", "c", "-d"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{} {} {}", "({}{}{})"]),
        inner,
        st.sampled_from(["+", "-", "*", "/", "@", "%", "**", "<<"]),
        inner,
    ),
    max_leaves=6,
)


@settings(max_examples=60)
@given(arithmetic)
def test_swapping_operands_swaps_exactly_those(code):
    tree, expected = ast.parse(code), set()
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub | ast.Div | ast.MatMult):
            node.left, node.right = node.right, node.left
            expected.add(ast.dump(tree))
            node.left, node.right = node.right, node.left
    assert {ast.dump(ast.parse(each)) for each in made(code, "operand_swap")} == expected - {ast.dump(tree)}


@pytest.mark.parametrize(
    "text",
    [
        "LIMIT = 7",
        "@property\ndef f(self): return 7",
        "@cache(size=7)\ndef f(): pass",
        "@dataclass\nclass A:\n    size: int = 7",
        "class A:\n    class B:\n        def f(self): return 7",
        "class A:\n    def __new__(cls): return 7",
        "def f(a=(7,)): pass",
        "def f(a): return len(a[7:])",
        "from typing import Protocol\nclass A(Protocol):\n    def f(self): return 7",
        "if TYPE_CHECKING:\n    pass\nelse:\n    f(7)",
        "__slots__ = f(7)",
    ],
)
def test_places_that_mutmut_skips(text):
    assert made(text, "number") == [text.replace("7", "8")]
    assert mutants(text, stock_only=True) == []


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        "'a docstring'\ndef f():\n    'another'",
        "__all__ = ['a']\n__all__ += ['b']\n__all__.append('c')",
        "__version__: str = '1.0'\n__author__ = 'A'",
        "if typing.TYPE_CHECKING:\n    a = 1",
        "T = TypeVar('T', bound=int)\nA: TypeAlias = 'B'\nC = Callable[['D'], None]\nE = int | None",
        "@overload\ndef f(a=1): ...",
        "class A(Protocol):\n    def f(self, a=1):\n        '''Doc.'''\n        ...",
        "def f(a: Literal[1]) -> 'B':\n    b: Literal[2]",
    ],
)
def test_junk_is_left_out(text):
    assert made(text) == []


def test_only_the_cast_of_typing_ignores_its_type():
    assert "'A' -> None" not in titles("from typing import cast\ncast('A', b)")
    assert "'A' -> None" in titles("from ctypes import cast\ncast('A', b)")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("f(a, a)", ["a -> None", "drop a", "a -> None"]),
        ("f(*[2 ** 2])", ["2 -> 3", "2 -> 3"]),
        ("return_(*[1 + 2])", ["1 -> 2", "+ -> -"]),
        ("a[1e300]", []),
        ("a[not b in c]", ["drop not"]),
        ("while 1: f()", []),
        ("def f():\n    return\n    g(1)", []),
        ("def f():\n    return\n    a = yield", ["yield -> None"]),
        ("def f(a):\n    for b in a:\n        if b: break", []),
        ("def f(a):\n    for b in a:\n        if b: break\n    g()", ["break -> return"]),
        ("for b in a: break", []),
        ("a[1]\na[1]", ["1 -> 2", "1 -> 2"]),
    ],
)
def test_same_code_and_code_that_does_not_compile_are_dropped(text, expected):
    assert titles(text) == expected


def test_equal_neighbours_in_a_long_call_are_dropped_once():
    assert titles(f"f(a, a, b, {'c' * 400}, a)").count("drop a") == 2


def test_a_long_table_and_a_long_function_lose_no_mutant():
    assert len(made(f"TABLE = [{'7, ' * 2000}]", "number")) == 2000
    assert len(made("def f(a):\n" + "    for b in a:\n        if b: break\n" * 200 + "    g()")) == 200


def test_a_mutant_that_the_encoding_cannot_hold_is_not_run():
    text = "def f(): return 'ÿ'"
    assert [each.operator for each, _ in mutants(text, encoding="latin-1")] == ["string.wrap"]
    assert [bool(each.broken) for each, _ in mutants(text, stock_only=True, encoding="latin-1")] == [0, 1]


@pytest.mark.parametrize(
    ("text", "still_run"),
    [
        ("raise ValueError('Too big')", []),
        ("raise ValueError(f'{n + 1} is ' 'too big')", []),
        ("raise ValueError('Bad %s' % n)", ["% -> /"]),
        ("raise ValueError('Bad {}'.format(n))", []),
        ("raise ValueError('Bad ' + ','.join(n))", ["+ -> -", "n -> None"]),
        ("message = 'Too big'\nraise ValueError(message)", []),
        ("raise KeyError(key)", []),
        ("raise Missing(key)", ["key -> None"]),
        ("raise Exit(2)", ["2 -> None", "2 -> 3"]),
        ("assert a > b, 'Too small'", ["> -> >="]),
        ("self._log.info('Got %s', n)", []),
        ("logging.getLogger().debug('Got %s', pop(a))", ["a -> None"]),
        ("warnings.warn('Old', Kind)", ["drop 'Old'", "drop Kind", "Kind -> None"]),
        ("dialog.error('')", ["'' -> None", "'' -> 'XXXX'"]),
    ],
)
def test_wording_is_ignored(text, still_run):
    found = [record for record, _ in mutants(text)]
    assert found
    assert [record.title for record in found if not record.ignored] == still_run


@pytest.mark.parametrize(
    "text",
    [
        "A = min(a - b, 1)  # pragma: no mutate",
        "# pragma: no mutate start\nA = round(a)\n# pragma: no mutate end",
        "# pragma: no mutate block\n@cache(1)\ndef f(a): return a.T",
        "@cache(1)\ndef f(a):  # pragma: no mutate block\n    return any(a)",
        "@cache(1)  # pragma: no mutate\ndef f(a): pass",
        "class A:  # pragma: no mutate block\n    b = c is None",
        "(a\n  .detach()  # pragma: no mutate\n)",
    ],
)
def test_pragmas_hold_for_every_operator(text):
    assert made(text) == []
    assert made(text.replace("no mutate", "no cover")) != []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = 1\ndef f(:", "m.py:2 is not valid Python"),
        ("return 1", "m.py:1 is not valid Python"),
        ("a = '\0'", "is not valid Python"),
        ("# pragma: no mutate start\na = 1", "m.py:1. Correct the pragma"),
        ("a = b" + " + b" * 600, "more than 500 levels"),
        ("a = b" + " + b" * 50_000, "more than 500 levels"),
        ("a = b" + " or b" * 50_000, "more than 500 levels"),
        ("a = " + "-" * 50_000 + "b", "more than 500 levels"),
    ],
    ids=range(8),
)
def test_bad_source_is_refused_clearly(text, message):
    with pytest.raises(UsageError, match=message):
        made(text)


def test_the_compilers_warnings_are_not_shown(recwarn):
    assert made("a = b is 1, '\\d'")
    assert not recwarn.list
