"""From two versions of the source to mutants, with no git and no run."""

import ast
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.model.mutant import SourceFile
from caughtby.mutants.fix import WHOLE_PREFIX, code
from caughtby.mutants.fix.plan import Plan
from caughtby.mutants.fix.undone import mutants_of
from caughtby.mutants.fix.versions import pair_up, words_in


def plan_of(old, new, tests=""):
    def files(texts):
        texts = {"a.py": texts} if isinstance(texts, str) else texts
        return {path: SourceFile(path, text) for path, text in texts.items()}

    return Plan(pair_up(files(old), files(new)), words_in(tests))


def hunks(old, new, tests=""):
    return [m for m in mutants_of(plan_of(old, new, tests)) if not m.id.startswith(WHOLE_PREFIX)]


def undone(old, new, tests=""):
    """For each hunk, the one file as it is with that undone."""
    return [edit.mutated for mutant in hunks(old, new, tests) for [edit] in [mutant.edits]]


def files_undone(old, new, tests=""):
    return [{edit.file.path: edit.mutated for edit in mutant.edits} for mutant in hunks(old, new, tests)]


def edited(text, *pairs):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert text.count(old) == 1
        text = text.replace(old, new)
    return text


def run(text):
    exec(text, names := {})
    return names


TWO = "def f(x):\n    y = x + 1\n    z = y * 2\n    return z - 3\n\n\ndef g(x):\n    return x / 2\n"


def test_each_hunk_is_undone_alone_and_all_of_them_together():
    new = edited(TWO, "+ 1", "+ 4", "- 3", "- 5", "/ 2", "/ 6")
    whole, *each = mutants_of(plan_of(TWO, new))
    assert whole.edits[0].mutated == TWO
    assert [(mutant.title, mutant.edits[0].mutated) for mutant in each] == [
        ("a.py:2 in f", edited(new, "+ 4", "+ 1")),
        ("a.py:4 in f", edited(new, "- 5", "- 3")),
        ("a.py:8 in g", edited(new, "/ 6", "/ 2")),
    ]


@pytest.mark.parametrize(
    "new",
    [
        edited(TWO, "x + 1", "x + 1  # one more", "def g", "# Halves.\ndef g"),
        edited(TWO, "def f(x):\n", 'def f(\n    x,\n):\n    """Works it out."""\n'),
        edited(TWO, "z - 3", "(\n        z\n        - 3\n    )"),
        TWO.replace("    ", "\t").rstrip(),
    ],
)
def test_comments_docstrings_and_layout_make_no_hunk(new):
    assert hunks(TWO, new) == []
    assert len(hunks(TWO, edited(new, "/ 2", "/ 6"))) == 1


def test_a_new_import_goes_with_the_hunk_that_needs_it():
    new = "import math\n" + edited(TWO, "x / 2", "math.ceil(x / 2)")
    [hunk] = hunks(TWO, new)
    assert (hunk.title, hunk.edits[0].mutated) == ("a.py:9 in g, with line 1", TWO)


def test_hunks_that_share_an_import_are_still_judged_apart():
    new = "import math\n" + edited(TWO, "x / 2", "math.ceil(x)", "x + 1", "math.floor(x)")
    assert undone(TWO, new) == [edited(new, "math.floor(x)", "x + 1"), edited(new, "math.ceil(x)", "x / 2")]
    assert mutants_of(plan_of(TWO, new))[0].edits[0].mutated == TWO


def test_old_code_gets_its_import_back_and_new_code_keeps_its_own():
    old = "from math import floor\n" + edited(TWO, "x + 1", "floor(x)")
    new = "from math import ceil\n" + edited(TWO, "x + 1", "ceil(x)", "x / 2", "ceil(x / 2)")
    first, second = map(run, undone(old, new))
    assert (first["f"](2.5), first["g"](3)) == (1, 2)
    assert (second["f"](2.5), second["g"](3)) == (3, 1.5)


def test_an_import_that_unchanged_code_lacked_is_the_fix():
    old = edited(TWO, "x / 2", "math.ceil(x)")
    plan = plan_of(old, "import math\n" + edited(old, "+ 1", "+ 4"))
    assert [mutant.title for mutant in mutants_of(plan)[1:]] == ["a.py:1", "a.py:3 in f"]
    assert plan.needs.shared_names() == set()
    assert plan_of(old, "import math\n" + edited(old, "ceil", "floor")).needs.shared_names() == set()


CLASS = dedent("""\
    class Till:
        def __init__(self):
            self.sum = 0

        def add(self, n):
            self.sum += n

        def clear(self):
            self.sum = 0
    """)


@pytest.mark.parametrize(
    ("old", "changes"),
    [
        (TWO, ["y = x", "w = x", "y * 2", "w * 2"]),
        (TWO, ["    y = x", "    least = 0\n    y = x", "z - 3", "max(z - 3, least)"]),
        (TWO, ["z - 3\n", "low(z)\n\n\ndef low(z):\n    return z\n"]),
        (TWO, ["z - 3\n", "odd(z)\n\ndef odd(z):\n    even(z)\n\ndef even(z):\n    odd(z)\n"]),
        ("def f():\n    import os\n    os.sync()\n", ["    import os\n", "", "def f", "import os\ndef f"]),
        (TWO, ["def f(x)", "def f(x, by=3)", "- 3", "- by"]),
        (edited(TWO, "x / 2", "f(x)"), ["def f", "def first", "return f(", "return first("]),
        (
            CLASS,
            ["def __init__(self):\n", "def __init__(self):\n        self.tax = 2\n", "+= n", "+= self.tax"],
        ),
        (CLASS, ["+= n\n", "+= self.net(n)\n\n    def net(self, n):\n        return n\n"]),
        (TWO, ["    y = x + 1\n", "    try:\n        y = x + 1\n\n    except TypeError:\n        y = 0\n"]),
        ("x = max(\n    1,\n    2,\n)\n", ["max(", "abs(max(", "\n)", "\n))"]),
        ("def f():\n    a()\n    b()\n    c()\n", ["    a()\n", "", "    c()\n", "    c()\n    a()\n"]),
        (
            "import json\n",
            ["import json\n", "try:\n    import ujson as json\nexcept ImportError:\n    json = 0\n"],
        ),
    ],
)
def test_hunks_that_make_sense_only_together_are_one(old, changes):
    assert undone(old, edited(old, *changes)) == [old]


def test_a_new_variable_may_have_the_name_of_its_function():
    new = edited(TWO, "y = x + 1", "f = 5\n    y = x + 4", "z - 3", "z - f")
    assert undone(TWO, new) == [TWO, edited(new, "z - f", "z - 3")]


def test_a_later_assignment_to_a_new_attribute_is_a_hunk_of_its_own():
    new = edited(
        CLASS, "(self):\n        self.sum = 0\n\n", "(self):\n        self.sum = 0\n        self.n = 0\n\n"
    )
    new = edited(new, "+= n\n", "+= n\n        self.n += 1\n") + "        self.n = 0\n"
    assert undone(CLASS, new) == [
        edited(new, "        self.n += 1\n", ""),
        new.removesuffix("        self.n = 0\n"),
    ]


def test_a_call_is_never_left_with_parameters_that_it_does_not_fit():
    old = edited(TWO, "x / 2", "f(x)")
    new = edited(old, "def f(x)", "def f(x, by)", "- 3", "- by", "return f(x)", "return f(x, 5)")
    assert undone(old, new) == [edited(new, "- by", "- 3"), old]
    assert plan_of(old, new).needs.shared_names() == {"f", "by"}


def test_what_the_tests_use_stays_when_its_user_is_undone():
    new = (
        edited(TWO, "def f(x)", "def f(x, by=3)", "z - 3", "low(z - by)") + "\n\ndef low(z):\n    return z\n"
    )
    assert undone(TWO, new, "from a import f, low") == [edited(new, "low(z - by)", "z - 3")]


def test_new_code_that_only_tests_use_is_emptied():
    new = TWO + "\n\ndef h(x):\n    return 7\n\n\nLIMIT = 3\n"
    assert undone(TWO, new) == [
        edited(new, "\n\ndef h(x):\n    return 7\n", ""),
        edited(new, "\n\nLIMIT = 3\n", ""),
    ]
    function, constant = map(run, undone(TWO, new, "from a import h, LIMIT"))
    assert (function["h"](1), function["LIMIT"]) == (None, 3)
    assert (constant["h"](1), constant["LIMIT"]) == (7, None)


def test_a_renamed_function_keeps_the_name_that_the_tests_import():
    [names] = map(run, undone(TWO, edited(TWO, "def g", "def half"), "from a import half"))
    assert names["half"] is names["g"]


HELPER = "def low(z):\n    return z\n"
USES_HELPER = "from b import low\n" + edited(TWO, "z - 3", "low(z)")


def test_a_new_or_deleted_file_goes_with_the_hunk_that_imports_it():
    with_helper = {"a.py": USES_HELPER, "b.py": HELPER}
    assert files_undone(TWO, with_helper) == [{"a.py": TWO, "b.py": ""}]
    assert files_undone(with_helper, TWO) == [with_helper]
    assert files_undone(TWO, with_helper, "import b") == [{"a.py": TWO}]


def test_a_new_file_that_only_tests_use_is_emptied():
    [files] = files_undone(TWO, {"a.py": TWO, "b.py": HELPER, "empty.py": ""}, "from b import low")
    assert run(files["b.py"])["low"](1) is None


def test_only_the_edits_in_a_renamed_file_are_hunks():
    old = {"a.py": TWO, "main.py": "import a\nfrom a import f\n\nprint(a.g(1))\n"}
    new = {"p/b.py": TWO, "main.py": "import p.b\nfrom p.b import f\n\nprint(b.g(1))\n"}
    assert hunks(old, new) == []
    kept = "from c import one, two\nfrom d import three\n"
    sorted_anew = {"z.py": TWO, "main.py": f"{kept}from z import f\n"}
    assert hunks({"a.py": TWO, "main.py": f"from a import f\n{kept}"}, sorted_anew) == []
    assert files_undone(old, new | {"p/b.py": edited(TWO, "/ 2", "/ 6")}) == [{"p/b.py": TWO}]


def test_old_code_finds_a_renamed_file_under_its_old_name():
    old = {"a.py": TWO, "main.py": "import a\n\nprint(a.g(1))\n"}
    [files] = files_undone(old, {"b.py": TWO, "main.py": "import b\n\nprint(b.g(2))\n"})
    assert files == {"a.py": TWO, "main.py": "import a\nimport b\n\nprint(a.g(1))\n"}


def test_a_last_line_with_no_line_break_stays_so():
    old = TWO.rstrip()
    assert undone(old, edited(old, "+ 1", "+ 4")) == undone(old, edited(old, "/ 2", "/ 6")) == [old]


def test_a_file_that_did_not_compile_is_one_hunk():
    old = edited(TWO, "def g(x):", "def g(x)")
    assert undone(old, edited(TWO, "+ 1", "+ 4")) == [old]


def test_old_code_that_todays_encoding_cannot_hold_is_broken():
    old, new = SourceFile("a.py", "x = '€'\n"), SourceFile("a.py", "x = 'E'\n", "latin-1")
    [mutant] = mutants_of(Plan(pair_up({"a.py": old}, {"a.py": new}), ()))
    assert "cannot be written in latin-1" in mutant.broken


def test_an_id_changes_with_its_hunk_and_with_nothing_else():
    new = edited(TWO, "/ 2", "/ 6")
    [hunk] = hunks(TWO, new)
    assert hunk.id == "fix:a.py:g:2f3bd4"  # users store it
    busier = "# Sums.\n\n" + edited(new, "+ 1", "+ 4", "x / 6", "(x/6)  # sixths")
    assert hunks(TWO, busier)[1].id == hunk.id
    assert hunks(TWO, edited(TWO, "/ 2", "/ 7"))[0].id != hunk.id


def test_equal_hunks_have_different_ids():
    old = "def f():\n    a(1)\n    b()\n    a(1)\n"
    assert len({hunk.id for hunk in hunks(old, old.replace("1", "2"))}) == 2


@pytest.mark.parametrize("heading", ["", "class Big:\n"])
def test_the_code_that_is_compiled_grows_in_step_with_the_fix(heading, monkeypatch):
    def compiled(count):
        old = "".join(f"def f{n}(x):\n    y = x + {n}\n    return y\n\n" for n in range(count))
        old = heading + "".join("    " * bool(heading) + line for line in old.splitlines(keepends=True))
        sizes = []
        monkeypatch.setattr(code, "parse", lambda text: sizes.append(len(text)) or ast.parse(text))
        assert len(hunks(old, "import math\n" + old.replace("x +", "math.pi +"))) == count
        return sum(sizes)

    assert compiled(200) < 11 * compiled(20)


# A function is a few steps. Each changes `x`, and some need a definition at the top of the file.
STEPS = {
    "x += 1": "",
    "x *= 2": "",
    "x = (\n        x - 7\n    )": "",
    "if x > 3:\n        x -= 2\n\n        x *= 3": "",
    "try:\n        x //= x - 1\n    except ZeroDivisionError:\n        x = 9": "",
    "x = math.isqrt(abs(x))": "import math\n",
    "x = neg(x)": "from operator import neg\n",
    "x = twice(x)": "def twice(x):\n    return 2 * x\n",
    "x += LIMIT": "LIMIT = 11\n",
}
runs = st.lists(st.sampled_from(list(STEPS)), max_size=4, unique=True)
bodies = runs | runs.map(lambda steps: ["kept = x * 5", "x += 4", *steps, "x += kept"])
programs = st.lists(st.tuples(bodies, bodies), min_size=1, max_size=4)


def program(functions):
    needed = [need for step, need in STEPS.items() if any(step in steps for steps in functions)]
    return "".join(needed) + "".join(
        f"\n\ndef f{n}(x):\n" + "".join(f"    {step}\n" for step in (*steps, "return x"))
        for n, steps in enumerate(functions)
    )


def trees(text):
    return {
        node.name: ast.dump(node) for node in ast.parse(text).body if getattr(node, "name", "")[:1] == "f"
    }


@settings(max_examples=100)
@given(programs)
def test_every_mutant_runs_and_undoes_a_part_of_one_function(functions):
    old, new = map(program, zip(*functions, strict=True))
    mutants, today = mutants_of(plan_of(old, new)), trees(new)
    assert len({mutant.id for mutant in mutants}) == len(mutants)
    whole = mutants[0].edits[0].mutated if mutants else new
    assert trees(whole) == trees(old)
    assert sorted(map(ast.dump, ast.parse(whole).body)) == sorted(map(ast.dump, ast.parse(old).body))

    touched = set()
    for text in undone(old, new):
        names = run(text)
        assert all(isinstance(names[name](x), int) for name in today for x in (1, 5))
        [function] = [name for name, tree in trees(text).items() if tree != today[name]]
        touched.add(function)
    assert touched == {name for name, tree in trees(old).items() if tree != today[name]}


@settings(max_examples=50)
@given(programs)
def test_ids_survive_comments_and_other_functions(functions):
    old, new = map(program, zip(*functions, strict=True))
    other = "\n\ndef other():\n    return {}\n"
    busier = hunks(old + other.format(1), "# A comment.\n" + new + other.format(2))
    assert [hunk.id for hunk in busier[:-1]] == [hunk.id for hunk in hunks(old, new)]
