"""An error in caughtby's own code must not count as catching a mutant, nor the other way round."""

from pathlib import Path

import pytest

import caughtby
from caughtby.worker.plugins.failures import is_ours

PACKAGE = Path(caughtby.__file__).parent
TREE = "/project"
FILES = {"ours": PACKAGE / "worker/plugin.py", "project": f"{TREE}/code.py", "library": "/library/code.py"}


def raised_through(stack, kind=ValueError):
    """`stack` says whose each frame is, outermost first. One with a star takes *args."""
    call = None
    for owner in reversed(stack.split()):
        text = f"def f({'*args' if '*' in owner else ''}): {'call()' if call else 'raise kind'}"
        exec(compile(text, FILES[owner.rstrip("*")], "exec"), names := {"call": call, "kind": kind})
        call = names["f"]
    with pytest.raises(kind) as caught:
        call()
    return caught.value


@pytest.mark.parametrize(
    ("stack", "in_test", "in_hook"),
    [
        ("ours", True, True),
        ("project ours", True, True),
        ("ours project", False, False),
        ("project ours*", False, False),
        ("ours*", False, True),
        ("library", False, False),
        ("ours library library", False, True),
        ("ours library library library", False, False),
        ("project ours library", False, False),
    ],
)
def test_the_innermost_frames_say_whose_error_it_is(stack, in_test, in_hook):
    error = raised_through(stack)
    assert (is_ours(error, TREE, in_hook=False), is_ours(error, TREE, in_hook=True)) == (in_test, in_hook)


@pytest.mark.parametrize("kind", [RecursionError, MemoryError])
def test_running_out_of_room_in_our_code_is_the_mutants_doing(kind):
    assert not is_ours(raised_through("project ours", kind), TREE, in_hook=False)


def test_an_error_that_was_never_raised_is_not_ours():
    assert not is_ours(ValueError(), TREE, in_hook=False)


def test_a_group_is_judged_by_its_first_error():
    ours, theirs = raised_through("ours"), raised_through("project")
    assert is_ours(ExceptionGroup("", [ExceptionGroup("", [ours]), theirs]), TREE, in_hook=False)
    assert not is_ours(ExceptionGroup("", [theirs, ours]), TREE, in_hook=False)


def test_nothing_is_ours_when_caughtby_is_the_project():
    assert not is_ours(raised_through("ours"), str(PACKAGE.parent), in_hook=False)
