"""Probes, held against plain Python."""

import builtins
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.engine.messages import HITS
from caughtby.engine.plan.probes import ProbedFile
from caughtby.model.mutant import SourceFile

pytestmark = pytest.mark.versions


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
@given(st.integers(0, 20), st.data())
def test_probes_change_nothing_and_mark_the_statements_that_ran(programs, marks, x, data):
    text = data.draw(programs)
    probed = ProbedFile(SourceFile("program.py", text), 0, "")
    plain, ours = load(compile(text, "program.py", "exec")), load(probed.code)
    marks.clear()
    assert ours["C"]().f(x) == plain["C"]().f(x)
    assert (ours["__doc__"], ours["C"].f.__doc__) == ("Doc.", "Doc of f.")
    assert ours.keys() == plain.keys()
    inside = [statement for statement in probed.statements if statement.node.lineno > 8]
    traced = lines_run(plain["C"]().f, x) & {statement.node.lineno for statement in inside}
    assert {statement.node.lineno for statement in inside if statement.probe in marks} == traced


def probe(text, table=""):
    return ProbedFile(SourceFile("program.py", text), 0, table)


def marked(probed, marks):
    return [probed.file.text[found.start : found.end] for found in probed.statements if found.probe in marks]


def test_the_body_of_a_lambda_is_marked_when_it_is_called(marks):
    probed = probe("f = 'é' and (lambda a: lambda b: a * b)\n")
    f = load(probed.code)["f"]
    marks.clear()
    inner = f(0)
    assert marked(probed, marks) == ["lambda b: a * b"]
    marks.clear()
    assert inner(0.5) == 0
    assert marked(probed, marks) == ["a * b"]


CLASS = """
looked_up = []
class Names(dict):
    def __getitem__(self, name):
        looked_up.append(name)
        return super().__getitem__(name)
class Meta(type):
    def __prepare__(name, bases):
        return Names()
class C(metaclass=Meta):
    a = 1
    if a:
        b = 2
    class Inner(metaclass=Meta):
        c = 3
    g = lambda self: 4
    def f(self):
        return 5
"""


def test_a_metaclass_sees_no_probe_in_a_class_body(marks):
    plain, ours = load(CLASS), load(probe(CLASS).code)
    assert "a" in ours["looked_up"]
    assert ours["looked_up"] == plain["looked_up"]
    assert vars(ours["C"]).keys() == vars(plain["C"]).keys()


def test_a_class_body_shares_the_probe_of_its_class_but_its_functions_have_their_own(marks):
    probed = probe(CLASS)
    places = [CLASS.index(text) for text in ("class C", "a = 1", "b = 2", "c = 3", "def f")]
    assert len({probed.enclosing(at, at + 1).probe for at in places}) == 1
    instance = load(probed.code)["C"]()
    marks.clear()
    assert (instance.g(), instance.f()) == (4, 5)
    assert marked(probed, marks) == ["4", "return 5"]


@pytest.mark.parametrize("has_table", [True, False])
def test_the_first_module_opens_the_table_under_an_import_hook_that_reads_the_importers_name(
    tmp_path, monkeypatch, has_table
):
    table, importers, plain_import = tmp_path / "hits", [], builtins.__import__
    if has_table:
        table.write_bytes(bytes(4))

    def hook(name, globals, *rest):
        importers.append(globals["__name__"])
        return plain_import(name, globals, *rest)

    code = probe("import sys\nif not sys:\n    pass\n", str(table)).code
    monkeypatch.setattr(builtins, HITS, None, raising=False)  # so that it is put back afterwards
    delattr(builtins, HITS)
    with monkeypatch.context() as patch:
        patch.setattr(builtins, "__import__", hook)
        load(code)
    assert importers.count("program") == 1
    if has_table:
        assert list(table.read_bytes()) == [1, 1, 1, 0]
    else:
        assert getattr(builtins, HITS) == {0: 1, 1: 1, 2: 1}
