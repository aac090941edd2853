"""Small rewrites of an expression's text, from which our own operators are built."""

from collections.abc import Iterator

import libcst as cst

from caughtby.mutants.automatic.difference import Replacement
from caughtby.mutants.automatic.syntax import Tree, is_name

Replacements = Iterator[Replacement]

_ATOMS = (cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.BaseNumber, cst.List)


def span_of(tree: Tree, node: cst.CSTNode) -> tuple[int, int]:
    return tree.span(tree.site(node))


def as_operand(tree: Tree, node: cst.BaseExpression) -> str:
    """The node's text, fit to stand anywhere in an expression."""
    text = tree.source(node)
    return text if node.lpar or (isinstance(node, _ATOMS) and "\n" not in text) else f"({text})"


def only_receiver(tree: Tree, node: cst.BaseExpression, receiver: cst.BaseExpression) -> Replacement:
    return (_end(tree, receiver), span_of(tree, node)[1]), ""


def keyword_of(call: cst.Call, *names: str) -> cst.Arg | None:
    return next((each for each in call.args if is_name(each.keyword, *names)), None)


def after_first_argument(tree: Tree, call: cst.Call) -> int:
    """Where the second argument starts, or else the closing parenthesis."""
    return span_of(tree, call.args[1])[0] if call.args[1:] else span_of(tree, call)[1] - 1


def without_argument(tree: Tree, call: cst.Call, argument: cst.Arg) -> Replacement:
    if place := call.args.index(argument):
        return (_end(tree, call.args[place - 1].value), _end(tree, argument.value)), ""
    return (span_of(tree, argument)[0], after_first_argument(tree, call)), ""


def with_keyword(tree: Tree, call: cst.Call, name: str, value: str) -> Replacements:
    """Nothing if the call may have it already."""
    if not keyword_of(call, name) and not any(each.star for each in call.args):
        end = _end(tree, call.args[-1].value) if call.args else span_of(tree, call)[1] - 1
        yield (end, end), f"{', ' if call.args else ''}{name}={value}"


def _end(tree: Tree, node: cst.BaseExpression) -> int:
    return tree.outer_span(tree.site(node))[1]
