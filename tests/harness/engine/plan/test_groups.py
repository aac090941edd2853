"""Dealing mutants into shared runs, and making one set of files from each group."""

from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.engine.messages import HITS
from caughtby.engine.plan.bytecode import with_probes_at
from caughtby.engine.plan.groups import combine, deal_into_groups, probe_numbers
from caughtby.engine.plan.probes import ProbedFile
from caughtby.engine.plan.reach import Plan
from caughtby.model.mutant import Edit, Mutant, SourceFile

LINES = 20
TEXT = "".join(f"v{line:02} = 'é' * 1 + 'ü' * 2\n" for line in range(LINES))
WIDTH = len(TEXT) // LINES
FILES = [SourceFile("a.py", TEXT), SourceFile("b.py", TEXT, "latin-1", "\r\n")]
# Columns. The first two are apart, the third covers both, and the last starts where the statement does.
LEFT, RIGHT, VALUE, WHOLE = (12, 13), (22, 23), (6, 23), (0, 23)


def plan(statement, span=LEFT, text="33", *, runs=True, id=None):
    file, offset = FILES[statement // LINES], statement % LINES * WIDTH
    edit = Edit(file, offset + span[0], offset + span[1], text)
    mutant = Mutant(id=id or f"{statement} {span} {text}", edits=(edit,), operator="number")
    return Plan(mutant, ("test",) if runs else (), probe=statement, offset=offset)


@st.composite
def plans(draw):
    statements = st.integers(0, draw(st.sampled_from([2, 2 * LINES - 1, 2 * LINES - 1])))
    one = st.tuples(
        statements, st.sampled_from([LEFT, RIGHT, VALUE, WHOLE]), st.sampled_from(["3", "(\n0)", "len('ßß')"])
    )
    size, unreached = draw(st.integers(0, 60)), draw(st.sets(statements, max_size=8))
    chosen = draw(st.lists(one, min_size=size, max_size=size))
    return [plan(*parts, runs=parts[0] not in unreached, id=str(id)) for id, parts in enumerate(chosen)]


def check_deal(plans, groups):
    assert {plan for group in groups for plan in group} == set(plans)
    for plan in plans:
        own = [group for group in groups if plan in group]
        others = [[other.probe for other in group if other.tests and other is not plan] for group in own]
        if plan.is_unreached:
            assert len(own) == 1
        elif all(others):
            first, second = others
            assert set(first).isdisjoint(second)
            assert plan.probe not in first + second
    for group in groups:
        for a, b in combinations((plan.mutant.edits[0] for plan in group), 2):
            assert a.file != b.file or a.end < b.start or b.end < a.start


def check_files(group):
    files, probes = combine(group)
    numbers, texts = probe_numbers(group), {}
    for [edit] in sorted((plan.mutant.edits for plan in group), key=lambda edits: -edits[0].start):
        text = texts.get(edit.file, TEXT)
        texts[edit.file] = text[: edit.start] + edit.text + text[edit.end :]
    assert files == {file.path: file.encode(text) for file, text in texts.items()}
    expected = {}
    for file, text in texts.items():
        statements = ProbedFile(SourceFile(file.path, text), 0, "").statements
        for plan in group:
            if plan.mutant.edits[0].file == file:
                start = statements[plan.probe % LINES].start
                expected.setdefault(file.path, {})[start] = numbers[plan.mutant.id]
    assert probes == expected


@settings(max_examples=60)
@given(plans())
def test_no_mutant_can_be_hidden_by_one_other_statement(plans):
    check_deal(plans, deal_into_groups(plans))


@settings(max_examples=20)
@given(plans())
def test_a_group_gets_all_its_edits_and_a_probe_at_each_statement_that_runs(plans):
    for group in deal_into_groups(plans)[:6]:
        check_files(group)


@pytest.mark.parametrize(("each", "most"), [(1, 24), (2, 48), (3, 72)])
def test_many_mutants_share_runs(each, most):
    plans = [plan(statement, text=str(text)) for statement in range(2 * LINES) for text in range(each)]
    groups = deal_into_groups(plans)
    check_deal(plans, groups)
    assert len(groups) <= most


def test_two_mutants_of_one_statement_never_join_both_groups_of_a_third():
    plans = [plan(statement, text=str(text)) for statement in range(40) for text in range(1 + statement % 4)]
    check_deal(plans, deal_into_groups(plans))


def test_one_statement_with_many_mutants_does_not_stop_the_others_from_sharing():
    plans = [*map(plan, range(39)), *(plan(39, text=str(text)) for text in range(12))]
    groups = deal_into_groups(plans)
    check_deal(plans, groups)
    assert len(groups) < 0.75 * len(plans)


@pytest.mark.parametrize("count", [0, 1, 2, 6])
def test_a_few_mutants_get_one_run_each(count):
    plans = [plan(statement) for statement in range(count)]
    assert deal_into_groups(plans) == [[plan] for plan in plans]


def test_running_mutants_whose_edits_overlap_never_meet():
    plans = [plan(statement) for statement in range(2 * LINES)]
    plans[0] = plan(0, (0, 3 * WIDTH))
    check_deal(plans, deal_into_groups(plans))


@pytest.mark.parametrize(
    ("statement", "span", "fits"),
    [
        (0, (14, 15), True),
        (0, (10, 11), True),
        (LINES, LEFT, True),
        (0, (13, 14), False),
        (0, (11, 12), False),
        (0, VALUE, False),
    ],
)
def test_an_unreached_mutant_rides_along_unless_the_edits_touch(statement, span, fits):
    running, rider = plan(0), plan(statement, span, runs=False)
    assert deal_into_groups([rider, running]) == ([[running, rider]] if fits else [[running], [rider]])


def test_edits_in_any_order_and_in_several_files_are_combined():
    check_files(
        [
            plan(5, WHOLE, "pass"),
            plan(LINES + 3, RIGHT, "(\n0)"),
            plan(1, RIGHT, "len('ßß')", runs=False),
            plan(LINES + 1, VALUE),
            plan(1, LEFT, runs=False),
            plan(3),
        ]
    )


def test_each_statement_has_one_number():
    group = [plan(0, id="a"), plan(1, runs=False, id="b"), plan(1, runs=False, id="c")]
    assert probe_numbers(group) == {"a": 0, "b": 1, "c": 1}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
def test_the_worker_finds_each_probe_in_the_bytes_that_it_is_given(newline, encoding):
    text = "# coding: latin-1\n" * (encoding == "latin-1") + "a = 'é' * 1\nb = 'ü'; c = 2\n"
    file, group = SourceFile("a.py", text, encoding, newline), []
    for statement, old in [("a =", "* 1"), ("c =", "= 2")]:
        end = text.index(old) + len(old)
        mutant = Mutant(id=old, edits=(Edit(file, end - 1, end, "(\n3)"),))
        group.append(Plan(mutant, ("test",), offset=text.index(statement)))
    files, probes = combine(group)
    exec(with_probes_at(files["a.py"], "a.py", probes["a.py"], ""), names := {HITS: {}})
    assert (names["a"], names["c"], names[HITS]) == ("ééé", 3, {0: 1, 1: 1})
