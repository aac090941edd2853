import ast
import subprocess
import sys

import pytest

from caughtby.model.mutant import SourceFile
from caughtby.mutants.named import BrokenPatch
from caughtby.mutants.named.anchor import Target
from caughtby.mutants.named.diff import Hunk, parse_diff
from caughtby.mutants.named.edits import edit_between
from caughtby.mutants.named.reanchor import Reanchor
from caughtby.mutants.named.reformat import apply_reformatted
from caughtby.mutants.named.write import render_diff

UNTIDY = """\
import math
LIMITS={'low':.5,'high':1E3,'mask':0XFF}
def price(amount,rate=1.,*,currency='eur',rounding='half-even',minimum_charge=0,maximum_charge=None):
  '''The price.

  With tax.  '''
  if amount<LIMITS['low'] or amount>LIMITS['high'] or currency not in ('eur','usd','gbp','chf','sek'):
    raise ValueError('it\\'s out '
                     'of range')
  total=max(amount*rate,
            minimum_charge)
  fee = total*0.02 + \\
        0.3
  if (currency==u'usd'): fee+=1;total-=1
  return (
    math.floor(total+fee)
  )
"""


def formatted(text):
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def carried(old, mutated, today, path="f.py"):
    diff = render_diff(edit_between(SourceFile("f.py", old), mutated), "f.py")
    return Reanchor()(Target(SourceFile(path, today)), parse_diff(diff)[0][0].hunks)


@pytest.mark.parametrize(
    "changes",
    [
        {":.5": ":.25"},
        {"rate=1.": "rate=2."},
        {"amount<L": "amount<=L"},
        {",'sek'": ""},
        {"ValueError": "KeyError"},
        {"'of range'": "'of reach'"},
        {"            minimum_charge)": "            0)"},
        {"max(": "min("},
        {"total*0.02 + \\\n        0.3": "total*(0.02 + \\\n        0.3)"},
        {"        0.3": "        -0.3"},
        {";total-=1": ""},
        {"  if (currency==u'usd'): fee+=1;total-=1\n": ""},
        {"  return (": "  if fee:\n    fee=0\n  return ("},
        {"floor(total+fee)": "floor(total)+fee"},
        {"0XFF": "0XFE", "floor": "ceil"},
    ],
    ids=str,
)
def test_the_mutant_is_the_same_after_a_formatter(changes):
    mutated = UNTIDY
    for old, new in changes.items():
        assert mutated.count(old) == 1
        mutated = mutated.replace(old, new)
    result = carried(UNTIDY, mutated, formatted(UNTIDY))
    assert ast.dump(ast.parse(result)) == ast.dump(ast.parse(formatted(mutated)))


@pytest.mark.parametrize(
    ("old", "today"),
    [
        ("x=a<b\n", "x = a < b\n"),
        ("x=(a<b)\n", "x = a < b\n"),
        ("x=f(.5,1E3,0XF,u'a',a<b)\n", 'x = f(\n    0.5,\n    1000.0,\n    0xF,\n    "a",\n    a < b,\n)\n'),
        ("x=(a<b or\n  c)\n", "x = a < b or c\n"),
        ("x=a<b or c\n", "x = (\n    a < b\n    or c\n)\n"),
        ("x=('',a<b)\n", 'x = ("", a < b)\n'),
        (
            "def f():\n  '''One.\n  Two. '''\n  return a<b\n",
            'def f():\n    """One.\n    Two."""\n    return a < b\n',
        ),
        ("if c:\n\n\tif d:\n\t\tX=a<b\n", "if c:\n    if d:\n        X = a < b\n"),
        ("if c:\n    if d:\n        x=a<b\n", "if c:\n\tif d:\n\t\tx = a < b\n"),
    ],
)
def test_the_carried_patch_changes_only_what_the_mistake_changes(old, today):
    assert carried(old, old.replace("<", "<="), today) == today.replace("<", "<=")


def test_hunks_that_touch_are_both_carried_and_hunks_that_overlap_are_not():
    def hunk(old, new):
        return Hunk(0, (("-", f"{old}\n"), ("+", f"{new}\n")))

    file = SourceFile("f.py", "a = 1\nb = 2\n")
    assert apply_reformatted(file, [hunk("a=1", "a=0"), hunk("b=2", "b=0")]) == "a = 0\nb = 0\n"
    assert apply_reformatted(file, [hunk("a=1", "a=0"), hunk("a=1", "a=9")]) is None


@pytest.mark.parametrize(
    ("mutated", "today", "path"),
    [
        ("a=0\n", "a = 1\n)\n", "f.py"),
        ("a=\n", "a = 1\n", "f.py"),
        ("a=0\n", "a = 1\n", "f.txt"),
        ("a=0\n", "a = 1.5\n", "f.py"),
    ],
    ids=["source_does_not_parse", "mutant_does_not_parse", "not_python", "another_number"],
)
def test_what_is_not_carried(mutated, today, path):
    with pytest.raises(BrokenPatch, match="does not apply"):
        carried("a=1\n", mutated, today, path)


def test_a_comment_is_no_neighbour_to_go_by():
    with pytest.raises(BrokenPatch, match="does not apply"):
        carried("a = 1\n# c\nb = 2\n", "a = 1\n# c\nb = 0\n", "z = 9\n# c\nb = 2\n")


def test_brackets_that_change_the_meaning_are_not_formatting():
    with pytest.raises(BrokenPatch, match="does not apply"):
        carried("x = 1\ny = a*b+c\n", "x = 1\ny = a*b-c\n", "x = 1\ny = a * (b + c)\n")


def test_a_patch_is_carried_past_a_change_beside_it():
    old = "a = 1\nb = 2\nc = 3\nd = 4\n"
    assert carried(old, old.replace("2", "0"), old.replace("3", "9")) == "a = 1\nb = 0\nc = 9\nd = 4\n"


def test_a_patch_is_not_moved_to_a_twin_of_its_line():
    with pytest.raises(BrokenPatch, match="nearest place"):
        carried("def f():\n    return 1\n", "def f():\n    return 0\n", "def g():\n    return 1\n")


@pytest.mark.parametrize(
    ("today", "how"),
    [
        ("# new\na = 1\nb = 2\nc = 3\n", ""),
        ("a=1\nb=2\nc=3\n", "in the new formatting"),
        ("a = 1\nb = 2\nc = 9\n", "though the code around it changed: read it over"),
    ],
)
def test_refresh_learns_what_it_took(today, how):
    old, reanchor = "a = 1\nb = 2\nc = 3\n", Reanchor()
    diff = render_diff(edit_between(SourceFile("f.py", old), old.replace("2", "0")), "f.py")
    assert reanchor(Target(SourceFile("f.py", today)), parse_diff(diff)[0][0].hunks) == today.replace(
        "2", "0"
    )
    assert reanchor.how == how


def test_an_added_line_needs_both_its_neighbours():
    old = "a = 1\nb = 2\nc = 3\nd = 4\n"
    mutated = old.replace("c =", "x = 0\nc =")
    assert carried(old, mutated, old.replace("4", "9")) == mutated.replace("4", "9")
    with pytest.raises(BrokenPatch, match="Make the edit again"):
        carried(old, mutated, old.replace("3", "9"))


def test_after_a_formatter_a_patch_that_fits_twice_is_not_carried():
    with pytest.raises(BrokenPatch, match="does not apply"):
        carried("a=1\nb=2\n", "a=1\nb=0\n", "a = 1\nb = 2\n" * 2)
