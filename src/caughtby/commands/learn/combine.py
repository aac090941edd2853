"""Several mistakes in one source."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from caughtby.model.mutant import Edit, Mutant, SourceFile
from caughtby.mutants.named.diff import split_lines
from caughtby.mutants.named.edits import edit_between


def combine(mutants: Sequence[Mutant]) -> tuple[Edit, ...] | None:
    """None if two of them change the same line."""
    changes: dict[SourceFile, list[tuple[int, int, list[str]]]] = defaultdict(list)
    for edit in (edit for mutant in mutants for edit in mutant.edits):
        new = split_lines(edit.mutated)
        steps = SequenceMatcher(None, split_lines(edit.file.text), new, autojunk=False).get_opcodes()
        changes[edit.file] += [(start, end, new[a:b]) for tag, start, end, a, b in steps if tag != "equal"]
    edits = []
    for file, found in changes.items():
        found.sort()
        if any(later[0] < earlier[1] for earlier, later in pairwise(found)):
            return None
        lines = split_lines(file.text)
        for start, end, new in reversed(found):
            lines[start:end] = new
        edits.append(edit_between(file, "".join(lines)))
    return tuple(edits)
