"""The plugins of `explain` and `learn`, on new syntax and each pytest."""

import pytest

pytestmark = pytest.mark.versions

SETTINGS = '[tool.caughtby]\nsource = ["lib.py"]\ntests = ["tests"]\njobs = 1\n'
HEADER = """\
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from collections.abc import Sequence
"""
REST = HEADER + "def rest(xs: Sequence[int]) -> Sequence[int]:\n    return xs[1:]\n"


def prepare(project, source, tests, old, new):
    project.write({"pyproject.toml": SETTINGS, "lib.py": source, "tests/test_lib.py": tests})
    return project.patch("m01-mistake", "lib.py", old, new, "Title: Slips\nPitfall: 1")


def proposed_test(project):
    done = project.run("explain", "m01", "--budget=20")
    assert "failed on the mutant:\n\n" in done.stdout, done.stdout + done.stderr
    return done.stdout.partition("failed on the mutant:\n\n")[2]


def diagnosis(project, work):
    done = project.write({"work/lib.py": work}).run("learn", "check", "work")
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stdout


def test_explain_reads_annotations_that_only_a_type_checker_can(project):
    source = REST + "class Pile:\n    def __init__(self, xs: Sequence[int]):\n        self.top = xs[0]\n"
    tests = "from lib import rest\ndef test_it():\n    assert rest([]) == []\n"
    assert "Pile([" in proposed_test(prepare(project, source, tests, "xs[0]", "xs[1]"))


def test_explain_copies_a_lambda_and_knows_a_deliberate_error(project):
    source = "def check(f, n):\n    if f(n) > 9:\n        raise ValueError('big')\n"
    tests = (
        "from lib import check\ndef test_it():\n    a, b = lambda n: -n, lambda n: 2 * n\n    check(b, 4)\n"
    )
    test = proposed_test(prepare(project, source, tests, "'big'", "'huge'"))
    assert "lambda n: 2 * n" in test and '== "big"' in test


def test_learn_names_a_mistake_in_a_property_test_of_an_annotated_function(project):
    tests = """
        from hypothesis import given, strategies as st
        from lib import rest

        @given(st.lists(st.integers(), min_size=1))
        def test_it(xs):
            assert [xs[0], *rest(xs)] == xs
    """
    prepare(project, REST, tests, "xs[1:]", "xs[:-1]")
    assert "behaves like m01" in diagnosis(project, REST.replace("xs[1:]", "xs[: len(xs) - 1]"))


def test_explain_passes_and_compares_templates(project):
    source = 'def doubled(template):\n    return t"{template.values[0] * 2}"\n'
    tests = 'from lib import doubled\ndef test_it():\n    assert doubled(t"a{3}")\n'
    test = proposed_test(prepare(project, source, tests, "* 2", "* 3"))
    assert "Interpolation(" in test and ".values ==" in test


def test_learn_tells_templates_apart(project):
    source = 'def doubled(n):\n    return t"{n * 2}"\n'
    tests = "from lib import doubled\ndef test_it():\n    assert doubled(5).values == (10,)\n"
    prepare(project, source, tests, "* 2", "* 3")
    assert "behaves like m01" in diagnosis(project, source.replace("n * 2", "3 * n"))
    assert "behaves like" not in diagnosis(project, source.replace("n * 2", "4 * n"))


def test_explain_copies_a_function_whose_lazy_import_has_not_run(project):
    source = "def apply(f, n):\n    return f(n) if n > 5 else 0\n"
    tests = """
        lazy from math import isqrt
        lazy from lib import apply

        def root(n):
            return isqrt(n)

        def test_it():
            assert apply(root, 1) == 0
    """
    assert "from math import isqrt" in proposed_test(prepare(project, source, tests, "> 5", "> 6"))


@pytest.mark.parametrize(
    "command", [("explain", "m01"), ("learn", "check", "work")], ids=lambda args: args[0]
)
def test_a_missing_private_api_is_refused_by_name(project, command):
    tests = "from lib import rest\ndef test_it():\n    assert rest([1]) == []\n"
    prepare(project, REST, tests, "xs[1:]", "xs[2:]" if command[0] == "explain" else "xs[:]")
    project.write({"work/lib.py": REST.replace("xs[1:]", "xs")})
    # As if this Python had renamed the instruction.
    project.write({"other_python.py": "import dis\ndis.opname[dis.opmap['RAISE_VARARGS']] = 'THROW'\n"})
    done = project.run(*command, "--", "-p", "other_python")
    assert done.returncode == 3, done.stdout + done.stderr
    assert "does not work with the installed versions" in done.stderr and "RAISE_VARARGS" in done.stderr
