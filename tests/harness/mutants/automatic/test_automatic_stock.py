"""`--operators mutmut` against mutmut itself."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mutmut import configuration
from mutmut.mutation.file_mutation import mutate_file_contents

from caughtby.model.mutant import SourceFile
from caughtby.mutants.automatic.adapter import stock_names
from caughtby.mutants.automatic.selection import select
from caughtby.project.operators import parse_operators

pytestmark = pytest.mark.versions

OPERATORS = r'''
def numbers(a=1, b=2.5, c=-1, d=(3), e="s", *, f=True, g=abs(-4)):
    "a docstring in single quotes"
    return 0x1F, 1e999, 2j, 1_000, 1e300, -a, +b, ~c, not d, not(e), (not (f)), not -g, - -a, not not a

def strings(s):
    """Left alone."""
    t = "Mixed\N{EM DASH}\n" 'lower' r"\Raw" f"{s + 1}{s!r:>{2}}"
    u = b"\xffB", "", "ǁé"
    return s.lower().strip("x").split(",", 1), s.rsplit(maxsplit=2), s.split(), (s).find("a"), t, u

async def calls(f, *args, **options):
    x: int = await f(1, None, *args, key=deepcopy(f), **options)
    y: list[1]
    z = w = None
    f(each for each in args)
    f(
        1,  # one
        (2),
        [3, 4],
    )
    return dict(a=1, b=2), dict(x, c=3), len(f(1)), isinstance(x, 2), lambda: None, lambda q=1, r=[2]: q

def operators(a, b):
    a += 1; b//=2; a **= b; a @= b; a ^= b
    c = a+b - a*b / a//b % a**b << a >> b & a | b ^ a @ b
    d = a < b <= c > a >= b == c != a
    e = (a is b, a is  not b, a in b, a not in b, a and b or
         c)
    return (a if b or c else d), (a if (b) else e), a if not b else 1, \
        2

def loops(xs):
    for x in xs:
        if x: continue
        try:
            yield x + 1
        except ValueError :
            break
    while True: break
    y = yield

def matching(x):
    match x:
        # a comment
        case -1 | 3 + 2j:
            return 1

        case {"Key": [True, *rest]} if rest > 0: return 2
        case _:
            return 3'''

PLACES = """
import typing as t, asyncio
from typing import Protocol as P
LIMIT = 1 + 2

@cache
def decorated(): return 1

def outer():
    @cache(1)
    def hidden(): return 1
    def seen(): return 2
    class Local(enum.Enum):
        A = 1
        def __init__(self): self.a = 1

if LIMIT:
    def conditional(): return 1

@dataclass(frozen=True)
class Kept:
\tsize: int = 1
\tdef method(self): return 1
\t@staticmethod
\tdef static(): return 1
\t@classmethod
\tdef of_class(cls): return 1
\t@classmethod
\t@cache
\tdef twice(cls): return 1
\t@property
\tdef value(self): return 1
\tdef __new__(cls): return 1
\tdef __setattr__(self, k, v): return 1
\tclass Nested:
\t\tdef method(self): return 1

class One(P[T]):
    def method(self): return 1
class Two(t.Protocol):
    def method(self): return 1
class Three(asyncio.Protocol):
    def method(self): return 1
class Colour(IntEnum):
    def __init__(self): self.a = 1
    def other(self): return 1
\x0c
def last(): return 1
"""

PRAGMAS = """
def lines(a):
    a = a + 1  # pragma: no mutate
    b = f(
        1,  # pragma: no mutate
        2,
        a.lower(3,  # pragma: no mutate
          4),
    )
    c = (a
        + 1  # pragma: no mutate
        + 2)
    d = f(1,
          2,
          3)  # pragma: no mutate
    if a > 1:  # pragma: no mutate
        return 1
    elif a > 2:  # pragma: no mutate block
        return 2
    else:
        return 3
    # pragma: no mutate start
    a = 4
    # pragma: no mutate end
    match a:
        case 1:  # pragma: no mutate block
            return 5
        case 2:
            return 6
    # pragma: no mutate block
    return 7

def whole(a=1):  # pragma: no mutate block
    return 1

class Whole:  # pragma: no mutate block
    def method(self): return 1
"""


@pytest.fixture(scope="module", autouse=True)
def default_mutmut_settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mutmut")
    (folder / "src").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        configuration.reset_config()
        configuration.config()
    yield
    configuration.reset_config()


def functions(code):
    for statement in ast.parse(code).body:
        for node in statement.body if isinstance(statement, ast.ClassDef) else [statement]:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                yield node


def shape(function):
    return [ast.dump(part) for part in (function.args, *function.body)]


def assert_same_as_mutmut(text):
    file = SourceFile("m.py", text)
    theirs = mutate_file_contents(file.path, text)
    names, records = stock_names(file), select(file, parse_operators("mutmut")).records
    assert sorted(names[record.id] for record in records) == sorted(theirs.mutant_names)
    expected = {function.name: shape(function) for function in functions(theirs.code)}
    original = list(functions(text))
    for record in records:
        mutated = functions(text[: record.start] + record.text + text[record.end :])
        for before, after in zip(original, mutated, strict=True):
            holds_it = before.lineno <= record.first_line <= before.end_lineno
            assert shape(after) == (expected[names[record.id]] if holds_it else shape(before)), record
        assert not record.ignored
    return len(records)


@pytest.mark.parametrize("text", [OPERATORS, PLACES, PRAGMAS], ids=["operators", "places", "pragmas"])
def test_each_mutant_is_the_one_mutmut_gives_that_name(text):
    assert assert_same_as_mutmut(text) > 5


FORMS = [
    *("{} + {}", "({}) * {}", "({} <\n {})", "(not {} and {})", "f({}, k={})", "({}).find({})"),
    *("({} if {} else 0)", "(lambda: {} or {})", "[{},  # pragma: no mutate\n {}]", "f(\n{},\n{})"),
]
expressions = st.recursive(
    st.sampled_from(["a", "1", "(2.0)", "'Ab'", "None", "True", "-a", "~a"]),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=6,
)


@settings(max_examples=30)
@given(expressions)
def test_any_expression_gets_the_mutants_of_mutmut(expression):
    assert_same_as_mutmut(f"def f(a):\n    b = {expression}\n")


def test_a_mutant_that_does_not_compile_is_broken_and_none_is_dropped():
    text = "def f(x):\n    match x:\n        case {1: a, 2: b}: return g(x, x)\n"
    records = select(SourceFile("m.py", text), parse_operators("mutmut")).records
    assert [record.title for record in records if record.broken] == ["1 -> 2"]
    assert [record.title for record in records].count("drop x") == 2


def test_the_users_mutmut_settings_do_not_matter_and_nothing_is_written(project):
    project.write(
        {"pyproject.toml": "[tool.mutmut]\ndo_not_mutate_patterns = ['.']\ndisable_mutation_types = ['?']\n"}
    )
    script = (
        "from caughtby.mutants.automatic.adapter import SourceFile, stock_names;"
        r"print(*stock_names(SourceFile('m.py', 'def f():\n 1\n 2  # pragma: no mutate')).values())"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=project.root, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("x_f__mutmut_1\n", "")
    assert [path.name for path in Path(project.root).iterdir()] == ["pyproject.toml"]
