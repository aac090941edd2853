"""Swaps, held against plain Python on the edited text."""

import marshal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.engine.plan.probes import ProbedFile
from caughtby.engine.plan.swaps import prepare_swap
from caughtby.model.mutant import Edit, SourceFile

pytestmark = pytest.mark.versions


def load(code):
    names = {"__file__": __file__, "__name__": "program"}
    exec(code, names)
    return names


@settings(max_examples=60)
@given(st.integers(0, 20), st.data())
def test_a_swap_does_what_the_edit_does(programs, x, data):
    text = data.draw(programs)
    file = SourceFile("program.py", text)
    places = [(at, at + 1) for at, character in enumerate(text) if character == "7"]
    places += [(at, at + len("super().f(7)")) for at in range(len(text)) if text.startswith("super()", at)]
    edit = Edit(file, *data.draw(st.sampled_from(places)), "8")
    [swap] = prepare_swap(ProbedFile(file, 0, ""), edit, within_statement=True).swaps
    live = load(compile(text, "program.py", "exec"))["C"]
    if swap.code:
        live.f.__code__ = marshal.loads(swap.code)
    else:
        live.f.__defaults__ = tuple(marshal.loads(swap.defaults).values())
    assert live().f(x) == load(compile(edit.mutated, "program.py", "exec"))["C"]().f(x)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("yield n", "return n"),
        ("def f(n)", "def f(m, n)"),
        ("def f(n)", "@staticmethod\ndef f(n)"),
        ('"""Doc."""', '"""Other."""'),
        ("yield n\n", "yield n\nLIMIT = 3\n"),
        ("yield n\n", "yield n"),
        ("yield n", "yield n is 1"),
    ],
)
def test_an_edit_that_reaches_beyond_the_body_is_not_swapped(old, new):
    text = 'def f(n):\n    """Doc."""\n    yield n\nLIMIT = 2\n'
    file, start = SourceFile("program.py", text), text.index(old)
    assert (
        prepare_swap(
            ProbedFile(file, 0, ""), Edit(file, start, start + len(old), new), within_statement=False
        )
        is None
    )


@pytest.mark.versions
def test_a_function_that_the_compiler_drops_as_dead_code_raises_nothing():
    text = "def f(x):\n    raise NotImplementedError\n    def g(y):\n        return y + 2\n    return g\n"
    file, start = SourceFile("program.py", text), text.index("2")
    probed = ProbedFile(file, 0, "")
    swappable = prepare_swap(probed, Edit(file, start, start + 1, "3"), within_statement=True)
    assert bool(swappable) == (("g", 3) in probed.codes)
