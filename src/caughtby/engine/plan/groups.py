"""Deals likely survivors into groups, each of which shares one run of the whole suite.

One mutant can hide another: it undoes what the other did, or keeps the tests from looking. So the mutants are
laid out in a grid, whose rows and columns are the groups. No other statement has a mutant both in a mutant's
row and in its column.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from caughtby.engine.plan.reach import Plan
from caughtby.model.mutant import Edit, SourceFile, apply_edits

Groups = list[list[Plan]]


@dataclass(eq=False)
class _Group:
    plans: list[Plan] = field(default_factory=list)
    running: set[int] = field(default_factory=set)  # the statements whose mutants do something
    edits: dict[str, list[Edit]] = field(default_factory=lambda: defaultdict(list))
    # For a row, these are sets of columns, with a bit for each.
    taken: int = 0  # by a mutant of this row
    crossed: int = 0  # by any mutant of a statement that has one in this row

    def has_room_for(self, plan: Plan) -> bool:
        [edit] = plan.mutant.edits
        return plan.probe not in self.running and all(
            edit.end < other.start or other.end < edit.start for other in self.edits[edit.file.path]
        )

    def add(self, plan: Plan) -> None:
        self.plans.append(plan)
        self.edits[plan.mutant.edits[0].file.path].append(plan.mutant.edits[0])
        if not plan.does_nothing:
            self.running.add(plan.probe)


class _Grid:
    def __init__(self, row_cost: float) -> None:
        self.rows, self.columns, self._row_cost = list[_Group](), list[_Group](), row_cost

    def add_statement(self, plans: Sequence[Plan]) -> None:
        own_rows, own_columns, closed = list[_Group](), 0, 0
        for plan in plans:
            while not (cell := next(self._free_cells(plan, own_columns, closed), None)):
                is_wide = len(self.rows) * self._row_cost <= len(self.columns)
                needs_row = is_wide or len(self.rows) == len(own_rows)
                (self.rows if needs_row else self.columns).append(_Group())
            row, column = cell
            row.add(plan)
            self.columns[column].add(plan)
            row.taken |= 1 << column
            own_rows.append(row)
            own_columns, closed = own_columns | 1 << column, closed | row.taken
            for own in own_rows:
                own.crossed |= own_columns

    def add_rider(self, plan: Plan) -> None:
        its_columns = sum(1 << at for at, column in enumerate(self.columns) if plan.probe in column.running)
        suitable = (row for row in self.rows if not row.taken & its_columns and row.has_room_for(plan))
        if not (row := min(suitable, key=lambda row: len(row.running), default=None)):
            self.rows.append(row := _Group())
        row.add(plan)

    def _free_cells(self, plan: Plan, own_columns: int, closed: int) -> Iterator[tuple[_Group, int]]:
        """Where no other statement crosses, and from where this one would cross at no other mutant."""
        for row in self.rows:
            free = ((1 << len(self.columns)) - 1) & ~(row.crossed | closed)
            if free and not row.taken & own_columns and row.has_room_for(plan):
                columns = enumerate(self.columns)
                yield from (
                    (row, at) for at, column in columns if free >> at & 1 and column.has_room_for(plan)
                )


def deal_into_groups(plans: Sequence[Plan], riders: Sequence[Plan], row_cost: float) -> tuple[Groups, Groups]:
    """The rows and the columns. A rider cannot be hidden, so it is only in a row.

    `row_cost` is the time of a row's run over that of a column's.
    """
    by_statement = defaultdict[int, list[Plan]](list)
    for plan in plans:
        by_statement[plan.probe].append(plan)
    grid = _Grid(row_cost)
    for own in sorted(by_statement.values(), key=len, reverse=True):
        grid.add_statement(own)
    for plan in riders:
        grid.add_rider(plan)
    rows = [row.plans for row in grid.rows if row.plans]
    alone = {row[0].mutant.id for row in rows if len(row) == 1}  # that run is its own, and needs no other
    columns = ([plan for plan in column.plans if plan.mutant.id not in alone] for column in grid.columns)
    return rows, [column for column in columns if column]


def combine(plans: Sequence[Plan]) -> dict[str, bytes]:
    """The files with all the edits."""
    edits = defaultdict[SourceFile, list[tuple[int, int, str]]](list)
    for plan in plans:
        [edit] = plan.mutant.edits
        edits[edit.file].append((edit.start, edit.end, edit.text))
    return {file.path: file.encode(apply_edits(file.text, own)) for file, own in edits.items()}
