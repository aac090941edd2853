"""The operators on statements and conditions, the choice of operators, and code that is left out."""

from textwrap import indent

import pytest

from caughtby.model.errors import UsageError
from caughtby.model.mutant import SourceFile
from caughtby.mutants.automatic.generate import generate
from caughtby.mutants.automatic.selection import select
from caughtby.project.operators import ALL, parse_operators
from caughtby.project.settings import Settings
from caughtby.project.store import Store

TORCH = {"torch.clone", "torch.detach", "torch.device", "torch.dtype", "torch.in_place", "torch.mode"}


def records(text, operators="default"):
    return select(SourceFile("m.py", text), parse_operators(operators)).records


def in_function(body):
    return f"async def f(a):\n    global g\n{indent(body, '    ')}\n"


@pytest.mark.parametrize(
    ("operator", "body", "expected"),
    [
        ("statement.delete", "a.close()", ["pass"]),
        ("statement.delete", "await a", ["pass"]),
        ("statement.delete", "raise Error(\n    a\n)  # why", ["pass  # why"]),
        ("statement.delete", "a.b = a[0] = g; b = g", ["pass; b = g"]),
        ("statement.delete", "a[0] += g", ["pass"]),
        ("statement.delete", "del a[g]", ["pass"]),
        ("statement.delete", "b = a.b = g", []),
        ("statement.delete", "a.b: int", []),
        ("condition", "if(a): g()", ["if True: g()", "if False: g()"]),
        ("condition", "while a: g()", ["while False: g()"]),
        ("condition", "for b in a, g: b()", ["for b in (): b()"]),
        ("condition", "[b for b in a if b]", ["[b for b in a if True]", "[b for b in a if False]"]),
        ("condition", "if b := a: b()", []),
        ("condition", "if __name__ == '__main__': g()", []),
        ("return", "return a, g", ["return None"]),
        ("return", "return(a)", ["return None"]),
        ("return", "return False", []),
        ("statement.fail", "import b", ["raise AssertionError"]),
        ("statement.fail", "log.info('a')", ["raise AssertionError"]),
        ("statement.fail", "return a", []),
    ],
)
def test_flow_operator(operator, body, expected):
    text = in_function(body)
    found = [each for each in records(text) if each.operator == operator]
    assert [text[: each.start] + each.text + text[each.end :] for each in found] == [
        *map(in_function, expected)
    ]


@pytest.mark.parametrize(
    "statement",
    [
        *("pass", "return", "return None", "raise", "raise Error('no')", "import b", "from b import c"),
        *("yield", "yield a", "assert a", "assert a, 'no'", "del a", "a", "b: int = a", "b = None", "len(a)"),
        *("logger.debug('a %s', a)", "warnings.warn('old', stacklevel=2)", "break", "continue", "b = False"),
    ],
)
def test_every_statement_in_a_branch_has_a_mutant_that_counts(statement):
    text = in_function(f"while a:\n    if g:\n        {statement}\n    g()")
    assert [each for each in records(text) if each.first_line == 5 and not each.ignored]


@pytest.mark.parametrize(
    "text",
    [
        "import a\nclass A:\n    pass",
        "def f():\n    'Doc.'\n    raise NotImplementedError",
        "def f(): ...",
        "def f():\n    pass",
    ],
)
def test_declarations_and_empty_functions_have_none(text):
    assert records(text) == []


def test_a_mutant_keeps_its_id_whatever_else_is_chosen():
    text = in_function("if a is None:\n    raise Error(1)\nreturn a - g")
    everything = {(each.id, each.start, each.text) for each in records(text, "all")}
    for operators in ("default", "mutmut", "condition", "-number", "truthiness,return"):
        assert set() < {(each.id, each.start, each.text) for each in records(text, operators)} < everything


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ("all", ALL),
        ("", ALL - TORCH - {"truthiness"}),
        ("+truthiness", ALL - TORCH),
        ("+torch", ALL - {"truthiness"}),
        ("torch", TORCH),
        ("detach,torch.mode", {"detach", "torch.mode"}),
        ("all - truthiness", ALL - {"truthiness"}),
        ("number, statement", {"number", "statement.delete", "statement.fail"}),
        ("string,-string.method,-string.upper", {"string.wrap", "string.lower"}),
        ("flow -statement +axis", {"condition", "return", "axis"}),
    ],
)
def test_a_choice_of_operators(choice, expected):
    assert parse_operators(choice) == (expected, set())


@pytest.mark.parametrize(
    ("choice", "message"), [("strin", "no operator 'strin'.*string.wrap"), ("-all", "none")]
)
def test_a_bad_choice_is_refused(choice, message):
    with pytest.raises(UsageError, match=message):
        parse_operators(choice)


def test_mutmuts_operators_are_all_named():
    from mutmut.mutation.mutators import mutation_operators

    assert parse_operators("mutmut").stock == {name for _, name, _ in mutation_operators}


def mutants_of(project, generated=None, source=("pkg",), **settings):
    with Store(project.root, enabled=False) as store:
        return generate(Settings(root=project.root, source=source, **settings), store, generated)


@pytest.mark.parametrize(
    ("head", "is_left_out"),
    [
        ("# Generated by Django 5.2 on 2026-01-01\n", True),
        ("# file generated by setuptools-scm\n# don't change\n", True),
        (
            "# -*- coding: utf-8 -*-\r\n\r\n# Generated by the protocol buffer compiler.  DO NOT EDIT!\r\n",
            True,
        ),
        ("# This file is automatically generated from a.json\n", True),
        ("# @generated\n", True),
        ("class Migration(migrations.Migration):\n    pass\n", True),
        ("down_revision: str | None = None\n", True),
        ("# Checks the ids generated by the server.\n", False),
        ("import a\n# Generated by hand below.\n", False),
    ],
)
def test_generated_files_are_left_out_unless_named(project, head, is_left_out):
    project.write({"pkg/a.py": f"{head}LIMIT = 7\n".encode()})
    assert bool(mutants_of(project, generated := [])) != is_left_out
    assert generated == (["pkg/a.py"] if is_left_out else [])
    assert mutants_of(project, source=("pkg", "pkg/a.py"))


CLASS = """
class A:
    def __repr__(self):
        def inner():
            return 1
        return 2

    def run(self):
        audit.note(
            3,
        )
        return 4
"""


@pytest.mark.parametrize(
    ("settings", "left"),
    [
        ({"exclude_functions": ("__repr__",)}, "34"),
        ({"exclude_functions": ("A.r*", "inner")}, "2"),
        ({"exclude_functions": ("A",)}, ""),
        ({"exclude_functions": ("ru",)}, "1234"),
        ({"exclude_lines": (r"audit\.", "return [12]")}, "4"),
        ({"exclude_lines": ("3,",)}, "124"),
    ],
)
def test_code_is_excluded_by_function_and_by_line(project, settings, left):
    found = mutants_of(project.write({"pkg/a.py": CLASS}), operators="number", **settings)
    assert "".join(mutant.title[0] for mutant in found) == left


@pytest.mark.parametrize(
    ("code", "ignored"),
    [
        ("a = False", {"False -> None"}),
        ("a = None", {'None -> ""'}),
        ("a = f(False, b)", {"False -> None"}),
        ("a = b.decode('utf-8')", {"'utf-8' -> 'UTF-8'"}),
        ("a = open(b, encoding='utf-8')", {"'utf-8' -> 'UTF-8'"}),
        ("a = b.get(c, None)", {"drop None"}),
        ("a = b.pop(c, None)", set()),
        ("a = b.rstrip('/')", {"'/' -> 'XX/XX'"}),
        ("raise KeyError(a)", {"a -> None"}),
        ("a = b and sys.version_info[0] > c", {"0 -> 1", "> -> >="}),
        ("__lazy_modules__ = a", {"a -> None"}),
        ("raise SystemExit(a)", set()),
        ("warn(a, stacklevel=2)", {"2 -> 3", "2 -> None", "drop stacklevel=2"}),
        ("@lru_cache(maxsize=8)\ndef f(): pass", {"8 -> 9", "8 -> None"}),
    ],
)
def test_noise_is_listed_as_ignored_and_the_rest_still_counts(code, ignored):
    assert {each.title for each in records(code) if each.ignored} == ignored
