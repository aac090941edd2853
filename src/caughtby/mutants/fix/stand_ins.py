"""What takes the place of a new name that the tests import, once the hunk that defines it is undone.

Without it they would fail on the import, whether or not they check anything.
"""

import ast
from collections.abc import Set

from caughtby.mutants.fix.code import Function, names_defined, tree_of
from caughtby.mutants.fix.hunks import FixHunk


def stand_ins(hunk: FixHunk, names: Set[str]) -> str:
    """A renamed definition keeps both its names. A new function does nothing, and anything else is None."""
    before, after = hunk.section.old_node, hunk.section.new_node
    if before and after and not isinstance(after, ast.Import | ast.ImportFrom):
        renames = zip(names_defined(before), names_defined(after), strict=False)
        if aliases := [f"{new} = {old}\n" for old, new in renames if new in names and new != old]:
            return "".join(aliases)
    if not (tree := tree_of(hunk.section_with([]))):
        return ""
    if hunk.file.old.exists:  # a new file stays whole, as its definitions may need each other
        tree.body = [node for node in tree.body if not names.isdisjoint(names_defined(node))]
    functions = [node for node in ast.walk(tree) if isinstance(node, Function)]
    for function in functions:
        function.body = [ast.Pass()]
    kept = tree.body if functions else []
    missing = set(names).difference(*map(names_defined, kept))
    lines = [*map(ast.unparse, kept), *(f"{name} = None" for name in sorted(missing))]
    return "".join(f"{line}\n" for line in lines)
