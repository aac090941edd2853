"""Probes and swaps, held against plain Python on generated programs."""

import builtins
import gzip
import marshal
import sys
import types

import pytest
from caughtby.engine.probes import ProbedFile
from caughtby.engine.protocol import HITS
from caughtby.engine.swaps import prepare_swap
from caughtby.engine.worker.properties import store_utf8_table
from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.model.mutant import Edit, SourceFile

SIMPLE = [
    "x += 7",
    "x = (x * 7) % 31",
    "x = sum(i + 7 for i in range(x % 3))",
    "x = len('é' * 7) + self.__hidden",
    "x -= super().f(7)",
]
HEADS = ["if x % 7:", "for _ in range(7 - x % 9):", "with open(__file__, buffering=7):"]


def indented(lines):
    return [f"    {line}" for line in lines]


def compound(blocks):
    return st.one_of(
        st.builds(lambda head, body: [head, *indented(body)], st.sampled_from(HEADS), blocks),
        st.builds(lambda a, b: ["if x > 7:", *indented(a), "elif x > 1:", *indented(b)], blocks, blocks),
        st.builds(
            lambda a, b: ["try:", *indented([*a, "1 / (x % 2)"]), "except Exception:", *indented(b)],
            blocks,
            blocks,
        ),
        st.builds(
            lambda a, b: ["match x % 7:", *indented(["case 0:", *indented(a), "case _:", *indented(b)])],
            blocks,
            blocks,
        ),
        st.lists(blocks, min_size=2, max_size=2).map(lambda parts: parts[0] + parts[1]),
    )


programs = st.recursive(st.sampled_from(SIMPLE).map(lambda line: [line]), compound, max_leaves=5).map(
    lambda body: "\n".join(
        [
            '"""Doc."""',
            "from __future__ import annotations",
            "class Base:",
            "    def f(self, x): return x",
            "class C(Base):",
            "    __hidden = 3",
            "    def f(self, x: Unknown, step=7):",
            '        """Doc of f."""',
            *indented(indented([*body, "return x + step"])),
            "",
        ]
    )
)


def load(code):
    names = {"__file__": __file__, "__name__": "program"}
    exec(code, names)
    return names


@pytest.fixture(scope="module")
def marks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builtins, HITS, table := {}, raising=False)
        yield table


def lines_run(function, argument):
    lines = set()

    def tracer(frame, event, _):
        if frame.f_code is function.__code__:
            lines.update([frame.f_lineno] * (event == "line"))
            return tracer
        return None

    before = sys.gettrace()
    sys.settrace(tracer)
    try:
        function(argument)
    finally:
        sys.settrace(before)
    return lines


@settings(max_examples=60)
@given(programs, st.integers(0, 20))
def test_probes_change_nothing_and_mark_the_statements_that_ran(marks, text, x):
    probed = ProbedFile(SourceFile("program.py", text), 0)
    plain, ours = load(compile(text, "program.py", "exec")), load(probed.code)
    marks.clear()
    assert ours["C"]().f(x) == plain["C"]().f(x)
    assert (ours["__doc__"], ours["C"].f.__doc__) == ("Doc.", "Doc of f.")
    assert ours.keys() == plain.keys()
    inside = [statement for statement in probed.statements if statement.node.lineno > 8]
    traced = lines_run(plain["C"]().f, x) & {statement.node.lineno for statement in inside}
    assert {statement.node.lineno for statement in inside if statement.probe in marks} == traced


@settings(max_examples=60)
@given(programs, st.integers(0, 20), st.data())
def test_a_swap_does_what_the_edit_does(text, x, data):
    file = SourceFile("program.py", text)
    places = [(at, at + 1) for at, character in enumerate(text) if character == "7"]
    places += [(at, at + len("super().f(7)")) for at in range(len(text)) if text.startswith("super()", at)]
    edit = Edit(file, *data.draw(st.sampled_from(places)), "8")
    [swap] = prepare_swap(ProbedFile(file, 0), edit, within_statement=True).swaps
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
        prepare_swap(ProbedFile(file, 0), Edit(file, start, start + len(old), new), within_statement=False)
        is None
    )


def test_the_stored_utf8_table_is_the_one_that_hypothesis_computes(tmp_path, monkeypatch):
    from hypothesis.internal import charmap

    store_utf8_table(tmp_path / "ours")
    [ours] = (tmp_path / "ours").rglob("*.gz")
    monkeypatch.setattr(charmap, "charmap_file", lambda name: tmp_path / f"{name}.json.gz")
    monkeypatch.setattr(
        charmap, "storage_directory", lambda _: types.SimpleNamespace(create_if_missing=int, path=tmp_path)
    )
    charmap.intervals_from_codec.__wrapped__("utf-8")
    assert gzip.decompress((tmp_path / ours.name).read_bytes()) == gzip.decompress(ours.read_bytes())
