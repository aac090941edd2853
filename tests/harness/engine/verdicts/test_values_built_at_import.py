"""A module-level value can be worked out again without a new import only if all who took it are found."""

import pytest

BUILT = "def build():\n    return 11\n\nLOW = build()  # pragma: no mutate\n"
WEAK_TEST = "import calc\n\ndef test_weak():\n    assert calc.LOW\n"

# More source, and an expression that gives 11.
TAKERS = {
    "chain_of_constants": ("NEXT = LOW\nLAST = NEXT", "calc.LAST"),
    "default_argument": ("def low(value=LOW):\n    return value", "calc.low()"),
    "class_attribute": ("class Range:\n    low = LOW", "calc.Range.low"),
    "lambda": ("low = lambda: LOW", "calc.low()"),
    "name_bound_again": ("FIRST = LOW\nLOW = 5", "calc.FIRST"),
    "container_filled_later": ("KEPT = []\nKEPT.append(LOW)", "calc.KEPT[0]"),
    "iterator_used_up": ("REST = iter([0, LOW])\nSKIPPED = next(REST)", "next(calc.REST)"),
    "global_set_by_a_call": ("def keep():\n    global KEPT\n    KEPT = LOW\nNOTHING = keep()", "calc.KEPT"),
    "name_put_together": ("", "getattr(calc, 'low'.upper())"),
    "annotation_as_text": (
        "import typing\ndef takes(value: 'typing.Literal[LOW]'): pass",
        "calc.typing.get_type_hints(calc.takes)['value'].__args__[0]",
    ),
}


def write(situation, more="", tests="", files=None, ini=""):
    unmutated = "".join(f"{line}  # pragma: no mutate\n" for line in more.splitlines())
    return situation.write(BUILT + unmutated, tests, {"test_a.py": WEAK_TEST, **(files or {})}, ini=ini)


@pytest.mark.parametrize("taker", TAKERS)
def test_value_taken_by(situation, taker):
    more, expression = TAKERS[taker]
    write(situation, more, f"def test_low():\n    assert {expression} == 11").agree(missed=())


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("front.py", "from calc import *"),
        ("front.py", "import calc\nglobals().update(vars(calc))  # pragma: no mutate"),
        ("tests/front.py", "from calc import LOW"),
    ],
    ids=["star_import", "whole_namespace", "test_helper"],
)
def test_value_copied_by_another_module(situation, path, text):
    module = path.removesuffix(".py").replace("/", ".")
    tests = f"import {module} as front\n\ndef test_low():\n    assert front.LOW == 11"
    write(situation, tests=tests, files={path: text}).agree(missed=())


def test_value_read_by_a_fixture(situation):
    conftest = "import calc, pytest\n\n@pytest.fixture\ndef low():\n    return calc.LOW\n"
    write(situation, tests="def test_low(low):\n    assert low == 11", files={"conftest.py": conftest})
    situation.agree(missed=())


def test_value_read_by_doctests(situation):
    documented = 'def documented():\n    """\n    >>> LOW\n    11\n    """\n'
    situation.write(
        "LOW = 10 + 1\nHIGH = 21\n" + documented,
        tests="",
        files={
            "test_a.py": "import calc\n\ndef test_weak():\n    assert calc.LOW != 0 != calc.HIGH\n",
            "test_guide.txt": ">>> import calc\n>>> calc.HIGH\n21\n",
        },
        ini="addopts = --doctest-modules",
    ).agree(caught={10: ["calc.documented"], 21: ["test_guide.txt"]}, missed=())


def test_builder_whose_helper_is_replaced_after_the_import(situation):
    """Running the statement again would call the stand-in, and so hide the mutant."""
    situation.write(
        "def scale(value):\n    return value\n\nLOW = scale(11)\n",
        "def test_low():\n    assert calc.LOW == 11",
        {"conftest.py": "import calc\nsetattr(calc, 'scale', lambda value: 11)\n"},
    ).agree(missed=())


def test_object_that_is_compared_by_identity(situation):
    """A value made again is another object, though the mutant leaves it equal."""
    situation.write(
        "def build():\n    return tuple(range(21))[:3]\n\nPAIR = build()\n",
        "from keeper import KEPT\n\ndef test_same():\n    assert KEPT is calc.PAIR",
        {"keeper.py": "import calc\nKEPT = calc.PAIR  # pragma: no mutate\n"},
    ).agree(caught={})
