"""Naming the pitfall in a second solution to the T5 chapter, which shares no structure with the reference."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from caughtby.commands.learn.exercise import exercise_files, start
from caughtby.project.settings import load_settings
from tests.chapter.learner import learner

SETTINGS = replace(
    load_settings({}, Path(__file__).parents[2]),
    tests=("tests/t5/test_spans.py", "tests/t5/test_buckets.py"),
    cache=False,
)
ONLY = ["spans.py", "buckets.py"]

PLANTED = {
    "s01": ("keys - queries", "queries - keys"),
    "s02": ("side = num_buckets // 2", "side = num_buckets"),
    "s03": ("_nearest(noise_density * length)", "int(np.floor(noise_density * length + 0.5))"),
    "s04": ("first - k", "first + k"),
    "s05": ("[marker, *text[start:stop]]", "text[start:stop]"),
    "s06": ("yield at + gap, at + gap + span", "yield at, at + span"),
    "s07": ("below(top + 1)", "below(top)"),
    "s08": (
        "spans, gaps = splitter.sizes(hidden), splitter.sizes(length - hidden)",
        "gaps, spans = splitter.sizes(length - hidden), splitter.sizes(hidden)",
    ),
    "s09": ("(-delta).clamp(min=0)", "delta.abs()"),
    "s10": ("min(wanted, hidden, length - hidden)", "wanted"),
}
UNRELATED = {
    # Rounding up agrees with s03 on every tie, and ties are all that s03 gets wrong.
    "rounds up": ("_nearest(noise_density * length)", "int(np.ceil(noise_density * length))"),
    "rounds down": ("_nearest(noise_density * length)", "int(noise_density * length)"),
    "sentinels skip": ("first - k", "first - 2 * k"),
    "sentinel after its span": ("[marker, *text[start:stop]]", "[*text[start:stop], marker]"),
    "shuffle stops early": ("while top > 0", "while top > 1"),
    "clamp one too low": ("hidden, length - hidden)\n\n", "hidden, max(length - hidden - 1, 1))\n\n"),
    "halves swapped": ("(delta > 0)", "(delta < 0)"),
    "logarithm to base two": ("torch.log(", "torch.log2("),
    "offset off by one": ("keys - queries", "keys - queries - 1"),
}
OTHER = {
    "no bias": ("        keys, queries =", "        raise NotImplementedError\n        keys, queries ="),
    "no span_corrupt": ("    text, first =", "    raise NotImplementedError\n    text, first ="),
    "takes float ids": ('not in "iu"', 'not in "iuf"'),
}


@pytest.fixture(scope="module")
def check():
    with learner(SETTINGS, ONLY, PLANTED | UNRELATED | OTHER) as check:
        yield check


def test_the_second_solution_passes(check):
    attempt, named, unexplained = check()
    assert attempt.complete and len(attempt.passed) > 30
    assert not named and not unexplained


@pytest.mark.parametrize("mistake", PLANTED)
def test_each_planted_mistake_gets_its_name_and_no_other(check, mistake):
    attempt, named, unexplained = check(mistake)
    assert attempt.failed
    assert (named, unexplained) == ([mistake], ())


@pytest.mark.parametrize(
    "pair",
    [("s01", "s02"), ("s03", "s09"), ("s03", "s10"), ("s04", "s05"), ("s07", "s08"), ("s04", "s10")],
    ids="+".join,
)
def test_two_mistakes_at_once(check, pair):
    _, named, unexplained = check(*pair)
    assert (sorted(named), unexplained) == (list(pair), ())


@pytest.mark.parametrize("bug", UNRELATED)
def test_an_unrelated_bug_gets_no_name(check, bug):
    attempt, named, unexplained = check(bug)
    assert attempt.failed
    assert (named, unexplained) == ([], tuple(attempt.failed))


@pytest.mark.parametrize("bug", ["halves swapped", "takes float ids"])
def test_a_known_mistake_is_named_beside_an_unknown_one(check, bug):
    _, named, unexplained = check("s03", bug)
    assert named == ["s03"]
    assert unexplained


def test_a_mistake_is_named_while_other_parts_are_stubs(check):
    attempt, named, unexplained = check("s07", "no bias", "no span_corrupt")
    assert set(attempt.waiting.values()) == {
        "T5RelativeBias.forward in impl/buckets.py",
        "span_corrupt in impl/spans.py",
    }
    assert (named, unexplained) == (["s07"], ())


def test_the_stubs_import_and_every_test_waits_for_them(check, tmp_path):
    start(SETTINGS, exercise_files(SETTINGS, ONLY), tmp_path)
    attempt, _, _ = check(folder=tmp_path)
    assert len(attempt.waiting) > 30
    assert not attempt.passed and not attempt.failed
