"""Mutants that are listed but not run, as a test for one would pin nothing that anybody relies on."""

import builtins

import libcst as cst

from caughtby.mutants.automatic.syntax import NodeChange, Site, Tree, is_name, last_name
from caughtby.mutants.automatic.wording import changes_only_wording

_CASES = ("string.lower", "string.upper")
_UTF8 = ("utf-8", "utf8")
_CODECS = {*_UTF8, "ascii", "us-ascii", "latin-1", "latin1", "iso-8859-1", "utf-8-sig", "utf-16", "idna"}
_CACHES = ("cache", "lru_cache")


def _old(tree: Tree, change: NodeChange) -> str:
    return tree.text[change.start : change.end].strip(", \n")


def _argument(tree: Tree, change: NodeChange) -> cst.Arg | None:
    """The argument that the change drops, or puts None in place of."""
    is_removal = change.operator == "argument.removal"
    return tree.item_at(change.site.node.args, change.start).node if is_removal else None


def _call_around(site: Site) -> str:
    """The name of the function that takes the node as an argument."""
    return last_name(site.parent.parent.node) if type(site.parent.node) is cst.Arg else ""


def one_false_value_for_another(tree: Tree, change: NodeChange) -> bool:
    swaps = (("False", "None"), ("None", '""'))
    return (
        change.operator in ("assignment", "argument.removal") and (_old(tree, change), change.text) in swaps
    )


def same_codec(tree: Tree, change: NodeChange) -> bool:
    if argument := _argument(tree, change):
        call = change.site.node
        is_default = tree.source(argument.value).strip("'\"").lower() in _UTF8 and len(call.args) == 1
        return is_default and not change.text and last_name(call) in ("encode", "decode")
    return change.operator in _CASES and _old(tree, change).strip("'\"").lower() in _CODECS


def default_of_get(tree: Tree, change: NodeChange) -> bool:
    argument, call = _argument(tree, change), change.site.node
    is_none = argument is not None and is_name(argument.value, "None") and argument is not call.args[0]
    return is_none and last_name(call) == "get"


def more_letters_to_strip(tree: Tree, change: NodeChange) -> bool:
    return change.operator == "string.wrap" and _call_around(change.site) in ("strip", "lstrip", "rstrip")


def name_in_an_error(tree: Tree, change: NodeChange) -> bool:
    """As in `raise KeyError(key)`."""
    call = change.site
    if not _argument(tree, change) or type(call.parent.node) is not cst.Raise or len(call.node.args) > 1:
        return False
    kind = getattr(builtins, last_name(call.node), None)
    return isinstance(kind, type) and issubclass(kind, (LookupError, AttributeError, TypeError, ValueError))


def tuning(tree: Tree, change: NodeChange) -> bool:
    arguments = [_argument(tree, change), *(outer.node for outer in change.site.lineage())]
    if any(isinstance(each, cst.Arg) and is_name(each.keyword, "stacklevel") for each in arguments):
        return True
    match tree.statement(change).node:
        case cst.Decorator(decorator=decorator):
            return last_name(decorator) in _CACHES
        case cst.Assign(targets=[first, *_]):
            return is_name(first.target, "__lazy_modules__")
    return False


def python_version(tree: Tree, change: NodeChange) -> bool:
    """One run of the tests has one Python, so it cannot tell where the line between two versions lies."""
    comparisons = (outer.node for outer in change.site.lineage() if type(outer.node) is cst.Comparison)
    return any(tree.source(each.left).startswith("sys.version_info") for each in comparisons)


_FILTERS = {
    changes_only_wording: "changes only the wording of a message",
    name_in_an_error: "changes only the wording of a message",
    one_false_value_for_another: "puts one false value for another",
    same_codec: "names the same codec",
    default_of_get: "drops an argument that is the default",
    more_letters_to_strip: "only adds X to the characters to strip",
    tuning: "changes only a cache's size, what is imported lazily, or the line that a warning names",
    python_version: "changes only which versions of Python take a branch",
}


def why_ignored(tree: Tree, change: NodeChange) -> str:
    return next((reason for applies, reason in _FILTERS.items() if applies(tree, change)), "")
