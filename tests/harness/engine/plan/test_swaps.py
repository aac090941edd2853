"""Swaps, held against plain Python on the edited text."""

import marshal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.engine.messages import HITS
from caughtby.engine.plan.probes import ProbedFile
from caughtby.engine.plan.swaps import entry_of_patched_function, swap_for
from caughtby.model.mutant import Edit, SourceFile, apply_edits
from caughtby.worker.plugins.recompile import recompile

pytestmark = pytest.mark.versions


def load(code):
    names = {"__file__": __file__, "__name__": "program", HITS: {}}
    exec(code, names)
    return names


def swap_in(function, probed, edits):
    swaps = [swap_for(probed, edit)[0] for edit in edits]
    place = swaps[0].functions[0]
    function.__code__ = recompile(probed.file.text, swaps, {place: function.__code__})[place]
    for swap in swaps:
        if swap.defaults:
            function.__defaults__ = tuple(marshal.loads(swap.defaults).values())
    return swaps


@settings(max_examples=60)
@given(st.integers(0, 20), st.data())
def test_swaps_do_what_the_edits_do_and_mark_the_statements_that_run(programs, x, data):
    text = data.draw(programs)
    file = SourceFile("program.py", text)
    places = [(at, at + 1) for at, character in enumerate(text) if character == "7" and text[at - 2] != "f"]
    places += [(at, at + len("super().f(7)")) for at in range(len(text)) if text.startswith("super()", at)]
    chosen = data.draw(st.lists(st.sampled_from(places), min_size=1, max_size=3, unique=True))
    edits = [(*place, "8" if text[place[0] - 1] == "=" else "(\n8)") for place in chosen]
    live = load(compile(text, "program.py", "exec"))
    swaps = swap_in(live["C"].f, ProbedFile(file, 0, ""), [Edit(file, *edit) for edit in edits])
    edited = load(ProbedFile(SourceFile("program.py", apply_edits(text, edits)), 0, "").code)
    assert live["C"]().f(x) == edited["C"]().f(x)
    assert live[HITS].keys() == edited[HITS].keys() & {swap.probe for swap in swaps}


def test_a_closure_that_is_already_made_gets_the_edit_though_that_drops_its_variable():
    text = "def f(x):\n    def g():\n        return x\n    return g\n"
    file, start = SourceFile("program.py", text), text.index("return x") + 7
    closure = load(compile(text, "program.py", "exec"))["f"](1)
    swap, _ = swap_for(ProbedFile(file, 0, ""), Edit(file, start, start + 1, "5"))
    closure.__code__ = recompile(text, [swap], {("g", 2): closure.__code__})["g", 2]
    assert closure() == 5


@pytest.mark.parametrize("new", ["return n", "yield n is 1", "yield ("])
def test_code_of_another_kind_or_that_does_not_compile_cleanly_is_refused(new):
    text = "def f(n):\n    yield n\n"
    file, start = SourceFile("program.py", text), text.index("yield")
    function = load(compile(text, "program.py", "exec"))["f"]
    with pytest.raises(ValueError, match=r"kind|compile"):
        swap_in(function, ProbedFile(file, 0, ""), [Edit(file, start, len(text) - 1, new)])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def f(n)", "def f(m, n)"),
        ("def f(n)", "@staticmethod\ndef f(n)"),
        ('"""Doc."""', '"""Other."""'),
        ("yield n\n", "yield n\nLIMIT = 3\n"),
        ("yield n\n", "yield n"),
        ("yield n", "yield n is 1"),
    ],
)
def test_an_edit_that_reaches_beyond_the_body_may_act_on_import(old, new):
    text = 'def f(n):\n    """Doc."""\n    yield n\nLIMIT = 2\n'
    file, start = SourceFile("program.py", text), text.index(old)
    edit = Edit(file, start, start + len(old), new)
    assert entry_of_patched_function(ProbedFile(file, 0, ""), edit) is None


def test_an_edit_to_a_function_that_the_compiler_drops_as_dead_code_changes_nothing():
    text = "def f(x):\n    raise NotImplementedError\n    def g(y):\n        return y + 2\n    return g\n"
    file, start = SourceFile("program.py", text), text.index("2")
    function = load(compile(text, "program.py", "exec"))["f"]
    swap_in(function, ProbedFile(file, 0, ""), [Edit(file, start, start + 1, "3")])
    with pytest.raises(NotImplementedError):
        function(1)
