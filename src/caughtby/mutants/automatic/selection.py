"""From all the changes that the operators offer for a file to its mutants."""

from caughtby.model.mutant import SourceFile
from caughtby.mutants.automatic.adapter import Mutation, Pragmas, mutations
from caughtby.mutants.automatic.ids import Namer
from caughtby.mutants.automatic.junk import Junk
from caughtby.mutants.automatic.noise import why_ignored
from caughtby.mutants.automatic.numeric import numeric_changes
from caughtby.mutants.automatic.records import FileMutants, Record
from caughtby.mutants.automatic.same_code import Compiler
from caughtby.mutants.automatic.statements import LAST_RESORT, last_resorts, statement_changes
from caughtby.mutants.automatic.syntax import NodeChange, Site, Tree, reading
from caughtby.mutants.automatic.torch_code import torch_changes
from caughtby.project.operators import Operators

_TITLE_PART = 30


def select(file: SourceFile, operators: Operators) -> FileMutants:
    with reading(file) as tree:
        namer, junk, compiler = Namer(tree), Junk(tree), Compiler(tree)
        pragmas = Pragmas(tree)
        found, with_a_mutant, deleted = FileMutants([], []), set[Site](), set[Site]()
        for change, allowed, stock_name in _offered(tree, pragmas):
            mutant_id = namer.id_of(change)
            is_sensible = allowed and not pragmas.whole_file and not junk.holds(change)
            if stock_name or is_sensible:
                found.ids.append(mutant_id)
            if change.operator == LAST_RESORT and change.site in with_a_mutant:
                continue
            if is_sensible and change.operator in operators.filtered:
                broken, repeats = compiler.examine(change)
                # The compiler compares expressions, so it misses a statement that two operators delete.
                if broken or repeats or (change.text == "pass" and change.site in deleted):
                    continue
                if change.text == "pass":
                    deleted.add(change.site)
                ignored = why_ignored(tree, change)
            elif stock_name and change.operator in operators.stock:
                broken, ignored = compiler.examine(change).broken, ""
            else:
                continue
            found.records.append(_record(tree, mutant_id, change, broken=broken, ignored=ignored))
            if not (broken or ignored):
                with_a_mutant.add(tree.statement(change))
    found.records.sort(key=lambda record: record.start)
    return found


def _offered(tree: Tree, pragmas: Pragmas) -> list[Mutation]:
    """A new operator goes last: of two mutants with the same code or hash, the earlier keeps its id."""
    ours = [
        Mutation(change, pragmas.allow(change.site) and not pragmas.touch(change.start, change.end), "")
        for change in (
            *numeric_changes(tree),
            *statement_changes(tree),
            *last_resorts(tree),
            *torch_changes(tree),
        )
    ]
    return [*mutations(tree, pragmas), *ours]


def _record(tree: Tree, mutant_id: str, change: NodeChange, *, broken: str, ignored: str) -> Record:
    operator, _, start, end, text = change
    old, new = _brief(tree.text[start:end]), _brief(text)
    title = f"{old} -> {new}" if old and new else f"drop {old}" if old else f"add {new}"
    lines, statement = tree.lines(change.site), tree.lines(tree.statement(change))
    return Record(
        mutant_id, operator, title, start, end, text, lines[0], lines[-1], statement[0], broken, ignored
    )


def _brief(code: str) -> str:
    code = " ".join(code.split()).strip(", ")
    return code if len(code) <= _TITLE_PART else f"{code[: _TITLE_PART - 3]}..."
