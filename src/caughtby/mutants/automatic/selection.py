"""From all the changes that the operators offer for a file to its mutants."""

from caughtby.model.mutant import SourceFile
from caughtby.mutants.automatic.adapter import Mutation, Pragmas, mutations
from caughtby.mutants.automatic.ids import Namer
from caughtby.mutants.automatic.junk import Junk
from caughtby.mutants.automatic.numeric import numeric_changes
from caughtby.mutants.automatic.records import FileMutants, Record
from caughtby.mutants.automatic.same_code import Compiler
from caughtby.mutants.automatic.syntax import NodeChange, Tree, reading
from caughtby.mutants.automatic.wording import changes_only_wording

WORDING = "changes only the wording of a message"
_TITLE_PART = 30


def select(file: SourceFile, *, stock_only: bool) -> FileMutants:
    with reading(file) as tree:
        namer, junk, compiler = Namer(tree), Junk(tree), Compiler(tree)
        pragmas = Pragmas(tree)
        found = FileMutants([], [])
        for change, allowed, stock_name in _offered(tree, pragmas):
            mutant_id = namer.id_of(change)
            by_default = allowed and not pragmas.whole_file and not junk.holds(change)
            if stock_name or by_default:
                found.ids.append(mutant_id)
            if not (stock_name if stock_only else by_default):
                continue
            broken, repeats = compiler.examine(change)
            if stock_only:
                found.records.append(_record(tree, mutant_id, change, broken=broken))
            elif not broken and not repeats:
                ignored = WORDING if changes_only_wording(tree, change) else ""
                found.records.append(_record(tree, mutant_id, change, ignored=ignored))
    found.records.sort(key=lambda record: record.start)
    return found


def _offered(tree: Tree, pragmas: Pragmas) -> list[Mutation]:
    """mutmut's come first, so that of two with the same code, its one stays."""
    ours = [
        Mutation(change, pragmas.allow(change.site) and not pragmas.touch(change.start, change.end), "")
        for change in numeric_changes(tree)
    ]
    return [*mutations(tree, pragmas), *ours]


def _record(tree: Tree, mutant_id: str, change: NodeChange, *, broken: str = "", ignored: str = "") -> Record:
    operator, _, start, end, text = change
    old, new = _brief(tree.text[start:end]), _brief(text)
    title = f"{old} -> {new}" if old and new else f"drop {old}" if old else f"add {new}"
    lines = tree.lines(change.site)
    return Record(mutant_id, operator, title, start, end, text, lines[0], lines[-1], broken, ignored)


def _brief(code: str) -> str:
    code = " ".join(code.split()).strip(", ")
    return code if len(code) <= _TITLE_PART else f"{code[: _TITLE_PART - 3]}..."
