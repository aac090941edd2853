"""Mutants that are listed but not run, as a test for one would pin nothing that anybody relies on."""

from caughtby.mutants.automatic.syntax import NodeChange, Tree
from caughtby.mutants.automatic.wording import changes_only_wording

_FILTERS = {
    "changes only the wording of a message": changes_only_wording,
}


def why_ignored(tree: Tree, change: NodeChange) -> str:
    return next((reason for reason, applies in _FILTERS.items() if applies(tree, change)), "")
