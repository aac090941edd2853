"""From a node and its mutated copy to the least text that must change."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from functools import cache
from itertools import compress, count
from operator import is_not, ne
from typing import Any

import libcst as cst

from caughtby.mutants.automatic.syntax import Layout, Site, Tree

Replacement = tuple[tuple[int, int], str]


def difference(tree: Tree, site: Site, new: cst.CSTNode) -> Replacement:
    """Relies on the copy sharing the parts it did not change, so it never looks into those."""
    old = site.node
    if type(new) is type(old):
        changed = [name for name in _fields(type(old)) if getattr(old, name) is not getattr(new, name)]
        if len(changed) == 1:
            return _in_field(tree, site, getattr(old, changed[0]), getattr(new, changed[0]))
    return _whole(tree, site, new) if isinstance(old, cst.BaseCompOp) else _trimmed(tree, site, new)


def lost_parts(tree: Tree, new: cst.CSTNode, among: Iterable[Site]) -> Iterator[Site]:
    """Those of `among`, the parts of a node, that its mutated copy does not share."""
    kept: set[int] = set()
    pending: list[object] = [new]
    while pending:
        part = pending.pop()
        if id(part) in tree.site_by_id:
            kept.add(id(part))
        elif isinstance(part, list | tuple):
            kept.update(map(id, part))
            pending += (item for item in part if id(item) not in tree.site_by_id)
        elif isinstance(part, cst.CSTNode):
            pending += (getattr(part, name) for name in _fields(type(part)))
    return (part for part in among if kept.isdisjoint(id(outer.node) for outer in part.lineage()))


@cache
def _fields(kind: Any) -> list[str]:
    return [field.name for field in fields(kind)]


def _in_field(tree: Tree, site: Site, old: Any, new: Any) -> Replacement:
    if isinstance(new, str):
        return tree.span(site), new
    if not isinstance(new, list | tuple):
        return _whole(tree, tree.site(old), new)
    index = next(compress(count(), map(is_not, old, new, strict=False)), len(new))
    if len(new) == len(old):
        return difference(tree, tree.site(old[index]), new[index])
    return _span_to_delete(tree, old, index), ""


def _span_to_delete(tree: Tree, items: Sequence[cst.CSTNode], index: int) -> tuple[int, int]:
    site = tree.site(items[index])
    start, end = tree.span(site)
    if isinstance(site.node, cst.MatchCase):
        return tree.text.rfind("\n", 0, start) + 1, tree.outer_span(site)[1]
    if index + 1 < len(items):
        return start, tree.span(tree.site(items[index + 1]))[0]
    return tree.span(tree.site(items[index - 1]))[1], end


def _whole(tree: Tree, site: Site, new: cst.CSTNode) -> Replacement:
    if type(new) is cst.Name and not new.lpar:
        return tree.outer_span(site), new.value
    first, last = _bounds(site)
    return (tree.offsets[first], tree.offsets[last]), "".join(_tokens(new))


def _trimmed(tree: Tree, site: Site, new: cst.CSTNode) -> Replacement:
    first, last = _bounds(site)
    before, after = tree.tokens[first:last], _tokens(new)
    head = _shared(before, after)
    tail = _shared(before[head:][::-1], after[head:][::-1])
    return (tree.offsets[first + head], tree.offsets[last - tail]), "".join(after[head : len(after) - tail])


def _shared(one: list[str], other: list[str]) -> int:
    return next(compress(count(), map(ne, one, other, strict=False)), min(len(one), len(other)))


def _bounds(site: Site) -> tuple[int, int]:
    """An expression goes with its parentheses, but an operator or statement without the spaces around it."""
    if isinstance(site.node, cst.BaseExpression):
        return site.outer_first, site.outer_last
    return site.first, site.last


def _tokens(node: cst.CSTNode) -> list[str]:
    layout = Layout(node)
    first, last = _bounds(layout.sites[0])
    return layout.tokens[first:last]
