"""Code whose mutants no test could sensibly catch: one filter for each kind."""

from collections.abc import Callable
from typing import Any

import libcst as cst

from caughtby.mutants.automatic.places import is_plain_query, typing_spellings
from caughtby.mutants.automatic.syntax import NodeChange, Site, Tree, is_name, last_name

_METADATA = {
    f"__{name}__"
    for name in (
        *("author", "author_email", "authors", "contact", "copyright", "credits", "date", "description"),
        *("doc", "docformat", "email", "homepage", "licence", "license", "maintainer", "revision", "status"),
        *("summary", "title", "uri", "url", "version", "version_info", "version_tuple"),
    )
}
_TYPE_MAKERS = {"TypeVar", "TypeVarTuple", "ParamSpec", "NewType", "TypeAliasType"}
_GENERICS = {
    *("Annotated", "AsyncIterator", "Awaitable", "Callable", "Collection", "Dict", "FrozenSet", "Generator"),
    *("Iterable", "Iterator", "List", "Literal", "Mapping", "MutableMapping", "Optional", "Sequence", "Set"),
    *("Tuple", "Type", "Union", "dict", "frozenset", "list", "set", "tuple", "type"),
}


def _target(node: Any) -> str:
    target = node.targets[0].target if isinstance(node, cst.Assign) else node.target
    return target.value if isinstance(target, cst.Name) else ""


def _is_text(node: object) -> bool:
    return isinstance(node, cst.SimpleString | cst.ConcatenatedString)


def docstring(site: Site) -> bool:
    return _is_text(site.node.value)


def export_list(site: Site) -> bool:
    match site.node:
        case cst.Expr(value=value):
            call = value.func if isinstance(value, cst.Call) else None
            return isinstance(call, cst.Attribute) and is_name(call.value, "__all__")
    return _target(site.node) == "__all__"


def metadata(site: Site) -> bool:
    return _target(site.node) in _METADATA


def type_checking_block(site: Site) -> bool:
    owner = site.parent.node
    return isinstance(owner, cst.If) and last_name(owner.test) == "TYPE_CHECKING"


def type_declaration(site: Site) -> bool:
    node = site.node
    if isinstance(node, cst.AnnAssign) and last_name(node.annotation.annotation) == "TypeAlias":
        return True
    if isinstance(node.value, cst.Call):
        return last_name(node.value) in _TYPE_MAKERS
    if _target(node) == "TYPE_CHECKING":
        return True
    # In a function, `list[0]` is more likely an item of a list than a type.
    return _is_generic(node.value) and not any(
        type(outer.node) is cst.FunctionDef for outer in site.lineage()
    )


def _is_generic(node: object) -> bool:
    if isinstance(node, cst.BinaryOperation) and isinstance(node.operator, cst.BitOr):
        return _is_generic(node.left) or _is_generic(node.right) or is_name(node.right, "None")
    if not isinstance(node, cst.Subscript) or last_name(node) not in _GENERICS:
        return False
    return isinstance(node.value, cst.Name) or last_name(node)[0].isupper()


def annotation(site: Site) -> bool:
    return True


def overload_stub(site: Site) -> bool:
    return any(last_name(each.decorator) == "overload" for each in site.node.decorators)


def protocol_stub(site: Site) -> bool:
    owner = site.parent.parent.node
    if not isinstance(owner, cst.ClassDef) or all(
        last_name(base.value) != "Protocol" for base in owner.bases
    ):
        return False
    return all(map(_does_nothing, site.node.body.body))


def _does_nothing(node: cst.CSTNode) -> bool:
    match node:
        case cst.SimpleStatementLine(body=body):
            return all(map(_does_nothing, body))
        case cst.Expr(value=value):
            return _is_text(value) or isinstance(value, cst.Ellipsis)
        case cst.Raise(exc=error):
            return last_name(error) == "NotImplementedError"
    return isinstance(node, cst.Pass)


def empty_function(site: Site) -> bool:
    """A hook or an abstract method, which is there to be replaced."""
    return type(site.parent.node) is cst.FunctionDef and all(map(_does_nothing, site.node.body))


_ASSIGNED = (export_list, metadata, type_declaration)
_FILTERS: dict[type, tuple[Callable[[Site], bool], ...]] = {
    cst.Expr: (docstring, export_list),
    cst.Assign: _ASSIGNED,
    cst.AnnAssign: _ASSIGNED,
    cst.AugAssign: (export_list, metadata),
    cst.IndentedBlock: (type_checking_block, empty_function),
    cst.SimpleStatementSuite: (type_checking_block, empty_function),
    cst.Annotation: (annotation,),
    cst.TypeAlias: (annotation,),
    cst.TypeParameters: (annotation,),
    cst.FunctionDef: (overload_stub, protocol_stub),
}


class Junk:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._covered = tree.covered(_is_junk)
        self._casts = _typing_casts(tree) if "cast" in tree.text else set()

    def holds(self, change: NodeChange) -> bool:
        site = change.site
        spoils_a_query = change.operator == "argument.removal" and is_plain_query(site.node)
        return bool(self._covered[site.index]) or spoils_a_query or self._is_cast_type(change)

    def _is_cast_type(self, change: NodeChange) -> bool:
        """`typing.cast` never looks at its first argument."""
        for outer in change.site.lineage() if self._casts else ():
            call = outer.node
            if type(call) is cst.Call and len(call.args) == 2 and self._tree.source(call.func) in self._casts:
                start, end = self._tree.span(self._tree.site(call.args[0]))
                if start <= change.start and change.end <= end:
                    return True
        return False


def _is_junk(site: Site) -> bool:
    filters = _FILTERS.get(type(site.node))
    return filters is not None and any(applies(site) for applies in filters)


def _typing_casts(tree: Tree) -> set[str]:
    """How the file spells `typing.cast`; other libraries have a `cast` that does use its argument."""
    return {name for site in tree.sites for name in typing_spellings(site, "cast")}
