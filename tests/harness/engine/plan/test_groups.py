"""Dealing mutants into shared runs, and making one set of files from each group."""

from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caughtby.engine.plan.groups import combine, deal_into_groups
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
    tests = (0,) if runs else ()
    return Plan(mutant, tests, tests, probe=statement)


@st.composite
def plans(draw):
    statements = st.integers(0, draw(st.sampled_from([2, 2 * LINES - 1, 2 * LINES - 1])))
    one = st.tuples(
        statements, st.sampled_from([LEFT, RIGHT, VALUE, WHOLE]), st.sampled_from(["3", "(\n0)", "len('ßß')"])
    )
    size, unreached = draw(st.integers(0, 60)), draw(st.sets(statements, max_size=8))
    chosen = draw(st.lists(one, min_size=size, max_size=size))
    return [plan(*parts, runs=parts[0] not in unreached, id=str(id)) for id, parts in enumerate(chosen)]


def deal(plans, row_cost=1):
    """Checks the rows and the columns, and gives them."""
    riders = [plan for plan in plans if plan.is_unreached]
    rows, columns = deal_into_groups([plan for plan in plans if plan.tests], riders, row_cost)
    for plan in plans:
        [row], own_columns = ([group for group in groups if plan in group] for groups in (rows, columns))
        assert len(own_columns) == (plan not in riders and len(row) > 1)
        for column in own_columns:
            first, second = ([other.probe for other in group if other is not plan] for group in (row, column))
            assert set(first).isdisjoint(second)
            assert plan.probe not in first + second
    for group in rows + columns:
        for a, b in combinations((plan.mutant.edits[0] for plan in group), 2):
            assert a.file != b.file or a.end < b.start or b.end < a.start
    return rows, columns


def check_files(group):
    texts = {}
    for [edit] in sorted((plan.mutant.edits for plan in group), key=lambda edits: -edits[0].start):
        text = texts.get(edit.file, TEXT)
        texts[edit.file] = text[: edit.start] + edit.text + text[edit.end :]
    assert combine(group) == {file.path: file.encode(text) for file, text in texts.items()}


@given(plans(), st.sampled_from([1, 3]))
def test_no_mutant_can_be_hidden_by_one_other_statement(plans, row_cost):
    deal(plans, row_cost)


@settings(max_examples=20)
@given(plans())
def test_a_group_gets_all_its_edits(plans):
    for group in deal(plans)[0]:
        check_files(group)


@pytest.mark.parametrize(("each", "most"), [(1, 13), (2, 26), (3, 39)])
def test_many_mutants_share_runs(each, most):
    plans = [plan(statement, text=str(text)) for statement in range(2 * LINES) for text in range(each)]
    assert sum(map(len, deal(plans))) <= most


def test_rows_that_cost_more_are_fewer():
    assert list(map(len, deal(list(map(plan, range(36))), row_cost=4))) == [3, 12]


def test_two_mutants_of_one_statement_never_join_both_groups_of_a_third():
    deal([plan(statement, text=str(text)) for statement in range(40) for text in range(1 + statement % 4)])


def test_one_statement_with_many_mutants_does_not_stop_the_others_from_sharing():
    plans = [*map(plan, range(39)), *(plan(39, text=str(text)) for text in range(12))]
    assert sum(map(len, deal(plans))) < 0.75 * len(plans)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_few_mutants_get_one_run_each(count):
    plans = [plan(statement) for statement in range(count)]
    assert deal(plans) == ([[plan] for plan in plans], [])


def test_running_mutants_whose_edits_overlap_never_meet():
    deal([plan(0, (0, 3 * WIDTH)), *map(plan, range(1, 2 * LINES))])


@pytest.mark.parametrize(
    ("statement", "span", "fits"),
    [
        (1, (14, 15), True),
        (1, (10, 11), True),
        (LINES, LEFT, True),
        (1, (13, 14), False),
        (1, (11, 12), False),
        (1, VALUE, False),
    ],
)
def test_an_unreached_mutant_rides_along_unless_the_edits_touch(statement, span, fits):
    first, rider = plan(1, runs=False), plan(statement, span, runs=False, id="rider")
    assert deal([first, rider]) == ([[first, rider]] if fits else [[first], [rider]], [])


def test_a_rider_keeps_out_of_the_row_of_a_mutant_that_meets_its_statement_in_a_column():
    first, second, rider = plan(0), plan(1), plan(1, RIGHT)
    rows, columns = deal_into_groups([first, second], [rider], 1)
    assert (rows, columns) == ([[first], [second], [rider]], [])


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
